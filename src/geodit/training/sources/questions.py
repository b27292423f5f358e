"""Lessons in answering questions, and in reading them."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from random import Random
from typing import Literal

from pydantic import Field

from geodit.datasets import Example, Task
from geodit.tasks import intents, prompts
from geodit.tasks.places import Cell, named_cells
from geodit.tasks.vocabulary import normalise
from geodit.training.crops import Crop, turned
from geodit.training.instructions import Expressions, Questions, Wording
from geodit.training.lessons import TextLesson
from geodit.training.sources.base import Context, Data, DataFile, Source, TurnedData, TurnedSource

EPOCH = 10_000
"""The nominal size of a source that makes its lessons by rule."""


class AnswerData(TurnedData, DataFile):
    """Images with questions. ``rephrase`` is the share of RSIVQA's that are asked in other words."""

    lessons: Literal["answers"]
    rephrase: float = Field(0, ge=0, le=1)

    def source(self, context: Context) -> "Answers":
        return Answers(self, context)


class Answers(TurnedSource):
    """Questions about a detector's class are left out, since the detector answers them."""

    skills = ("ask",)

    def __init__(self, data: AnswerData, context: Context) -> None:
        self._questions = Questions((), context.classes, Wording(context.part))
        examples = [
            each for each in context.read(data, "ask") if self._questions.intent_of(each) == intents.LOOK
        ]
        super().__init__(data, context, examples)
        self._rephrase = data.rephrase
        rarest_first = reversed(Counter(self.texts()).most_common())
        self._places = {cells: text for text, _ in rarest_first if (cells := named_cells(text))}

    def lesson(self, index: int, rng: Random) -> TextLesson:
        example = self.examples[index]
        crop, answer = self.crop(example, rng), normalise(example.answers[0])
        if example.kind == "location":  # a place turns with its image, if the data have words for the new one
            moved = self._places.get(_turned_cells(named_cells(answer) or (), crop.turn))
            crop, answer = (crop, moved) if moved and crop.turn else (replace(crop, turn=0), answer)
        question = self._questions.rephrase(example, rng) if rng.random() < self._rephrase else example.prompt
        return TextLesson(crop, prompts.QUESTION.format(question), (answer,), self.lengths.answer, blank=0.6)

    def texts(self) -> Iterable[str]:
        return (normalise(example.answers[0]) for example in self.examples)


def _turned_cells(cells: Iterable[Cell], turn: int) -> frozenset[Cell]:
    points = (turned(((x + 1) / 2, (y + 1) / 2) * 2, turn) for x, y in cells)
    return frozenset((round(2 * x - 1), round(2 * y - 1)) for x, y, _, _ in points)


class Facts(DataFile):
    """Annotations that questions are made from."""

    tasks: tuple[Task, ...]


class RuleData(Data):
    """Text made by rule: "questions" about images, or "readings" of questions and phrases without one."""

    lessons: Literal["questions", "readings"]
    facts: tuple[Facts, ...] = Field(min_length=1)

    def source(self, context: Context) -> Source:
        examples = [
            each for facts in self.facts for task in facts.tasks for each in context.read(facts, task)
        ]
        return (MadeQuestions if self.lessons == "questions" else Readings)(examples, context)


class _RuleSource(Source):
    def __init__(self, examples: Sequence[Example], context: Context) -> None:
        self.context = context
        self.questions = Questions(examples, context.classes, Wording(context.part))

    def __len__(self) -> int:
        return EPOCH

    @abstractmethod
    def lesson(self, index: int, rng: Random) -> TextLesson: ...

    def texts(self) -> Iterable[str]:
        rng = Random(self.context.seed)
        return (self.lesson(index, rng).answers[0] for index in range(EPOCH))


class MadeQuestions(_RuleSource):
    skills = ("ask",)

    def __init__(self, examples: Sequence[Example], context: Context) -> None:
        super().__init__(examples, context)
        self.examples = [example for example in examples if example.task == "classify"]
        self.crops = [Crop(example.image) for example in self.examples]

    def lesson(self, index: int, rng: Random) -> TextLesson:
        made = self.questions.about_image(rng)
        prompt = prompts.QUESTION.format(made.prompt)
        return TextLesson(
            Crop(made.image), prompt, made.answers, self.context.model.lengths.answer, blank=0.8
        )


class Readings(_RuleSource):
    skills = ("read",)
    PHRASES = 0.4

    def __init__(self, examples: Sequence[Example], context: Context) -> None:
        super().__init__(examples, context)
        self.expressions = Expressions(context.classes, Wording(context.part))

    def lesson(self, index: int, rng: Random) -> TextLesson:
        reader, frame = (
            (self.expressions, prompts.PHRASE)
            if rng.random() < self.PHRASES
            else (self.questions, prompts.QUESTION)
        )
        text, intent = reader.reading(rng)
        return TextLesson(None, frame.format(text), (intent,), self.context.model.lengths.answer, blank=1)
