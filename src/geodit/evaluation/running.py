"""Models' results for examples."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from geodit.boxes import BBox
from geodit.datasets import Example
from geodit.errors import GeoditError, NotLearnedError
from geodit.evaluation.scorer import Prediction, task_of
from geodit.predict.model import Model
from geodit.predict.options import OnError
from geodit.predict.reading import tidy
from geodit.predict.results import Result
from geodit.progress import progress

Run = tuple[Model, Mapping[str, Any]]
"""A model, and the keywords of its calls."""


def run_models(
    runs: Sequence[Run], examples: Sequence[Example], on_error: OnError | None = None
) -> list[list[Result | None]]:
    """Each run's result for each example of one task.

    The runs take turns on a few images at a time, so that they share the encoder's passes. A result is None
    where the model declines, or where ``on_error`` took its image's error.
    """
    results: list[list[Result | None]] = [[None] * len(examples) for _ in runs]
    task = task_of(examples)
    for model, keywords in runs:
        if "labels" not in keywords:
            model.require(task)
    with progress(f"Running {task}", len(examples)) as advance:
        for group in _groups(examples, runs[0][0].batch_size):
            for (model, keywords), own in zip(runs, results, strict=True):
                answers = _call(model, [examples[index] for index in group], keywords, on_error)
                for index, answer in zip(group, answers, strict=True):
                    own[index] = answer
            advance(len(group))
    return results


def labels_of(examples: Sequence[Example]) -> list[str]:
    return sorted({example.answers[0] for example in examples})


def as_prediction(result: Result | None) -> Prediction:
    return Prediction() if result is None else Prediction(result.text, result.boxes, result.score)


def _call(
    model: Model, group: Sequence[Example], keywords: Mapping[str, Any], on_error: OnError | None
) -> list[Result | None]:
    first = group[0]
    if first.task in ("ask", "ground"):
        return _prompted(model, group, keywords, on_error)
    region = {"box": first.region} if first.task == "caption" and first.region else {}
    results = getattr(model, first.task)(
        [example.image for example in group], **{**keywords, **region, "on_error": on_error}
    )
    by_image = {result.image: result for result in results}
    return [by_image.get(str(example.image)) for example in group]


def _prompted(
    model: Model, group: Sequence[Example], keywords: Mapping[str, Any], on_error: OnError | None
) -> list[Result | None]:
    """The results for one image's questions or phrases. Only if it gets none is there an error to tell."""
    first, prompts = group[0], [tidy(example.prompt, "prompt") for example in group]
    if first.task == "ask" and first.region:  # no call asks about a region
        return [None] * len(group)
    errors: list[GeoditError] = []
    results = getattr(model, first.task)([first.image], prompts, **{**keywords, "on_error": errors.append})
    if not results and on_error:
        on_error(errors[-1])
    elif not results and not isinstance(errors[-1], NotLearnedError):
        raise errors[-1]
    return list(map({result.prompt: result for result in results}.get, prompts))


def _groups(examples: Sequence[Example], size: int) -> Iterator[list[int]]:
    """The indices of examples that one call can do: those of one image, or a batch of images."""
    groups: dict[tuple[Path | None, BBox | None], list[int]] = defaultdict(list)
    for index, example in enumerate(examples):
        batched = example.task in ("caption", "classify")
        groups[None if batched else example.image, example.region].append(index)
    for (image, _), group in groups.items():
        yield from [group] if image else (group[start : start + size] for start in range(0, len(group), size))
