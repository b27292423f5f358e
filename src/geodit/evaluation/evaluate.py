"""Run a model on examples and score it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

from geodit.datasets import Example, Task
from geodit.errors import GeoditError, NotLearnedError
from geodit.evaluation.leakage import find_leaks
from geodit.evaluation.meteor import require_meteor
from geodit.evaluation.report import Report
from geodit.evaluation.running import as_prediction, labels_of, run_models
from geodit.evaluation.scorer import score, task_of
from geodit.predict.model import Model
from geodit.predict.options import Options, resolve
from geodit.predict.reading import read_class


def evaluate(
    model: Model,
    examples: Sequence[Example],
    *,
    meteor: bool = False,
    bert: bool = False,
    resamples: int = 1000,
    **options: Unpack[Options],
) -> Report:
    """Score a model on examples of one task, with bootstrap intervals.

    Scenes are classified among the examples' own labels. What the model declines or can't read is wrong.
    """
    task, settings = task_of(examples), _settings(model, task_of(examples), options)
    if meteor:
        require_meteor()
    errors: list[GeoditError] = []
    keywords: dict[str, Any] = {"labels": labels_of(examples)} if task == "classify" else {}
    naming: list[str] = []
    truth = _in_the_models_words(model, examples, naming) if task == "detect" else examples
    if task == "detect" and model.manifest.added.classes:  # it would look for those alone
        present = {box.label for example in truth for box in example.boxes}
        keywords["classes"] = [label for label in model.manifest.classes if label in present] or None
    [results] = run_models([(model, {**options, **keywords})], examples, errors.append)
    notes = list(dict.fromkeys(map(str, errors)))
    if unanswered := results.count(None):
        notes.append(
            f"{unanswered} of {len(examples)} examples were declined or unreadable, and count as wrong"
        )
    images = [example.image for example, result in zip(examples, results, strict=True) if result]
    if leaks := find_leaks(images, model.checkpoint.seen.numpy(), options.get("bands")):
        notes.append(
            f"the model trained on {len(leaks)} of these images or copies of them, such as {leaks[0]}"
        )
    metrics = score(truth, [*map(as_prediction, results)], resamples=resamples, meteor=meteor, bert=bert)
    return Report.of(examples, model.name, metrics, notes + naming, settings)


def _settings(model: Model, task: Task, options: Options) -> dict[str, Any]:
    """Those that bear on the task."""
    defaults, settings = model.manifest.defaults, {"device": str(model.device), "precision": model.precision}
    if task == "classify":
        return settings
    if task == "caption":
        return resolve(defaults.caption, options).model_dump() | settings
    decoding = resolve(defaults.answer if task == "ask" else defaults.boxes, options)
    return decoding.model_dump() | {"min_score": model.min_score(options)} | settings


def _in_the_models_words(model: Model, examples: Sequence[Example], notes: list[str]) -> list[Example]:
    """The examples with their classes named as the model names them: DOTA's "plane" is its "airplane"."""
    names = {}
    for label in sorted({box.label for example in examples for box in example.boxes}):
        try:
            names[label] = read_class(model.checkpoint, label)
        except NotLearnedError:
            notes.append(f"the model does not know the class {label!r}, which scores 0")
        if names.setdefault(label, label) != label:
            notes.append(f"the class {label!r} is scored as {names[label]!r}")
    return [
        replace(each, boxes=tuple(replace(box, label=names[box.label]) for box in each.boxes))
        for each in examples
    ]
