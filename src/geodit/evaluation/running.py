"""Models' results for examples."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from geodit.boxes import BBox
from geodit.datasets import Example
from geodit.errors import NotLearnedError
from geodit.evaluation.scorer import Prediction, task_of
from geodit.predict.model import Model
from geodit.predict.options import Options
from geodit.predict.reading import read_class, read_question
from geodit.predict.results import Result
from geodit.progress import progress

Run = tuple[Model, Options]


def run_models(runs: Sequence[Run], examples: Sequence[Example]) -> list[list[Result | None]]:
    """Each run's result for each example of one task; None where its model declines.

    The runs take turns on a few images at a time, so that they share the encoder's passes. Scenes are
    classified among the examples' own labels.
    """
    task = task_of(examples)
    labels = sorted({example.answers[0] for example in examples}) if task == "classify" else None
    results: list[list[Result | None]] = [[None] * len(examples) for _ in runs]
    for model, _ in runs:
        model.require(task)
    with progress(f"Running {task}", len(examples)) as advance:
        for group in _groups(examples, runs[0][0].batch_size):
            for (model, options), own in zip(runs, results, strict=True):
                if taken := [index for index in group if accepts(model, examples[index])]:
                    answers = _call(model, [examples[index] for index in taken], labels, options)
                    for index, answer in zip(taken, answers, strict=True):
                        own[index] = answer
            advance(len(group))
    return results


def as_prediction(result: Result | None) -> Prediction:
    return Prediction() if result is None else Prediction(result.text, result.boxes, result.score)


def accepts(model: Model, example: Example) -> bool:
    """Whether the model would answer, rather than decline."""
    try:
        if example.task == "ask":
            read_question(model.checkpoint, example.prompt)
        elif example.task == "ground":
            read_class(model.checkpoint, example.prompt)
    except NotLearnedError:
        return False
    return not (example.task == "ask" and example.region)  # no call asks about a region


def _call(
    model: Model, group: Sequence[Example], labels: Sequence[str] | None, options: Options
) -> list[Result]:
    first, images = group[0], [example.image for example in group]
    if first.task == "caption":
        return model.caption(images, first.region, **options)
    if first.task == "classify":
        return model.classify(images, labels, **options)
    if first.task == "detect":
        return model.detect(images, **options)
    call = model.ask if first.task == "ask" else model.ground
    return call(first.image, [example.prompt for example in group], **options)


def _groups(examples: Sequence[Example], size: int) -> Iterator[list[int]]:
    """The indices of examples that one call can do: those of one image, or a batch of images."""
    groups: dict[tuple[Path | None, BBox | None], list[int]] = defaultdict(list)
    for index, example in enumerate(examples):
        groups[example.image if example.task not in ("caption", "classify") else None, example.region].append(
            index
        )
    for (image, _), group in groups.items():
        yield from [group] if image else (group[start : start + size] for start in range(0, len(group), size))
