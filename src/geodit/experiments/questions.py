"""Answers, and the declining of questions that can't be answered."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import cast

from geodit.datasets import Example, Task
from geodit.errors import NotLearnedError
from geodit.evaluation.bootstrap import Bootstrap, Metric
from geodit.evaluation.scorer import Prediction, score
from geodit.experiments.study import SCENE_SETS, Study, Table, predict
from geodit.predict.reading import read_class, read_question
from geodit.tasks.intents import UNKNOWN
from geodit.training.instructions import Expressions, Part, Questions, Wording

KINDS = ("theme", "presence", "count", "location")
DRAWN_TEXTS, DRAWN_QUESTIONS = 2000, 500


def questions(study: Study) -> Iterator[Table]:
    """RSIVQA as it is and in wordings kept out of training, rule-made questions, and the decline rates."""
    tasks: tuple[Task, ...] = ("caption", "classify")
    real, rng = study.read("ucm", "ask"), Random(0)
    facts = real + [each for name in SCENE_SETS.values() for task in tasks for each in study.read(name, task)]
    wording, classes = Wording(cast(Part, study.split)), study.model.manifest.learned.classes
    maker = Questions(facts, classes, wording)

    reworded = [replace(example, prompt=maker.rephrase(example, rng)) for example in real]
    made = [maker.about_image(rng) for _ in range(DRAWN_QUESTIONS)]
    [answers] = predict({"": (study.model, {})}, real + reworded + made).values()
    usual = _usual_answers(study.read("ucm", "ask", "train"))
    rows = {
        "RSIVQA": score(real, answers[: len(real)], bert=True),
        "RSIVQA, wordings kept out of training": score(reworded, answers[len(real) : -len(made)], bert=True),
        "RSIVQA, from the question alone": score(
            real, [Prediction(usual.get(each.prompt, "")) for each in real]
        ),
        "Rule-made, wordings kept out of training": score(made, answers[-len(made) :]),
    }
    columns = ("Accuracy", "Accuracy (BERT)", *(f"Accuracy: {kind}" for kind in KINDS), "Calibration error")
    yield Table(f"Questions, {study.split}", columns, dict(rows))

    table = Table("Declined, %", ("Valid", "Outside what it learned"))
    table.rows["RSIVQA's questions"] = {
        "Valid": _declined(study, "ask", [example.prompt for example in real])
    }
    readers: dict[Task, Questions | Expressions] = {"ask": maker, "ground": Expressions(classes, wording)}
    for (task, reader), title in zip(readers.items(), ("Questions", "Phrases"), strict=True):
        drawn = [reader.reading(rng) for _ in range(DRAWN_TEXTS)]
        table.rows[f"{title}, wordings and topics kept out of training"] = {
            column: _declined(study, task, [text for text, intent in drawn if (intent == UNKNOWN) == outside])
            for outside, column in enumerate(table.columns)
        }
    yield table


def _usual_answers(examples: Sequence[Example]) -> dict[str, str]:
    answers: dict[str, Counter[str]] = defaultdict(Counter)
    for example in examples:
        answers[example.prompt][example.answers[0]] += 1
    return {question: counts.most_common(1)[0][0] for question, counts in answers.items()}


def _declined(study: Study, task: Task, texts: Sequence[str]) -> Metric:
    def declines(text: str) -> bool:
        try:
            (read_question if task == "ask" else read_class)(study.model.checkpoint, text)
        except NotLearnedError:
            return True
        return False

    bootstrap = Bootstrap([Path(str(index)) for index in range(len(texts))], 1000, 0)
    return Metric.from_samples(bootstrap.mean([*map(declines, texts)]))
