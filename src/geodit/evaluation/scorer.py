"""Score predictions against examples, whichever model made them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from geodit.boxes import Box, iou
from geodit.datasets.example import Example, Task
from geodit.errors import DataError
from geodit.evaluation.answers import matches_exactly
from geodit.evaluation.bootstrap import Bootstrap, Floats, Metric
from geodit.evaluation.calibration import Outcomes, calibration_error
from geodit.evaluation.captions import caption_metrics
from geodit.evaluation.detection import detection_metrics, match_boxes
from geodit.evaluation.similarity import match_by_similarity

__all__ = ["Metric", "Prediction", "calibration_pairs", "sampled_scores", "score", "task_of"]

HIT_IOU = 0.5


@dataclass(frozen=True)
class Prediction:
    """A model's answer to one example, with its boxes best first. The empty one is a wrong answer."""

    text: str = ""
    boxes: tuple[Box, ...] = ()
    score: float | None = None


def score(
    examples: Sequence[Example],
    predictions: Sequence[Prediction],
    *,
    resamples: int = 1000,
    seed: int = 0,
    meteor: bool = False,
    bert: bool = False,
) -> dict[str, Metric]:
    """The metrics of the examples' task, by name.

    Args:
        examples: Examples of one task.
        predictions: One for each example.
        resamples: Bootstrap samples of the images for the 95% intervals; 0 gives no intervals.
        seed: Seeds the bootstrap.
        meteor: Add METEOR for captions.
        bert: Add accuracy by BERT similarity for questions and scenes.
    """
    samples = sampled_scores(examples, predictions, resamples, seed, meteor, bert)
    return {name: Metric.from_samples(values) for name, values in samples.items()}


def sampled_scores(
    examples: Sequence[Example],
    predictions: Sequence[Prediction],
    resamples: int = 1000,
    seed: int = 0,
    meteor: bool = False,
    bert: bool = False,
) -> dict[str, Floats]:
    """Each metric in each bootstrap sample. One seed draws the same samples, so two models' pair up."""
    task = _checked_task(examples, predictions)
    if resamples < 0 or seed < 0:
        raise DataError(f"resamples and seed can't be negative; got {resamples} and {seed}")
    bootstrap = Bootstrap([example.image for example in examples], resamples, seed)
    texts, answers = (
        [prediction.text for prediction in predictions],
        [example.answers for example in examples],
    )
    if task == "caption":
        samples = caption_metrics(texts, answers, bootstrap, meteor)
    elif task == "detect":
        samples = detection_metrics(_boxes(examples), _boxes(predictions), bootstrap)
    else:
        correct = list(map(_is_right, examples, predictions))
        samples = _accuracies("Acc@0.5" if task == "ground" else "Accuracy", correct, examples, bootstrap)
        if bert and task != "ground":
            similar = np.logical_or(correct, match_by_similarity(texts, answers)).tolist()
            samples |= _accuracies("Accuracy (BERT)", similar, examples, bootstrap)
    if task != "caption":
        outcomes = _outcomes(task, examples, predictions)
        if _are_probabilities(outcomes.scores):
            samples["Calibration error"] = calibration_error(outcomes, len(examples), bootstrap)
    return samples


def calibration_pairs(
    examples: Sequence[Example], predictions: Sequence[Prediction]
) -> tuple[Floats, NDArray[np.bool_]]:
    """Scores [N] and whether each was right [N]: one for each scored prediction, or each detected box."""
    outcomes = _outcomes(_checked_task(examples, predictions), examples, predictions)
    return outcomes.scores, outcomes.correct


def task_of(examples: Sequence[Example]) -> Task:
    """The one task that all examples have."""
    tasks = sorted({example.task for example in examples})
    if not tasks:
        raise DataError("there are no examples to score")
    if len(tasks) > 1:
        raise DataError(f"the examples mix tasks ({', '.join(tasks)}); score one task at a time")
    return tasks[0]


def _checked_task(examples: Sequence[Example], predictions: Sequence[Prediction]) -> Task:
    task = task_of(examples)
    if len(predictions) != len(examples):
        raise DataError(f"{len(predictions)} predictions for {len(examples)} examples; give one for each")
    for example in examples:
        if task != "detect" and not (example.boxes if task == "ground" else example.answers):
            raise DataError(f"{example.image}: has no reference to score against")
    return task


def _boxes(holders: Sequence[Example] | Sequence[Prediction]) -> list[tuple[Box, ...]]:
    return [holder.boxes for holder in holders]


def _is_right(example: Example, prediction: Prediction) -> bool:
    if example.task != "ground":
        return matches_exactly(prediction.text, example.answers)
    overlaps = iou([box.bbox for box in prediction.boxes[:1]], [box.bbox for box in example.boxes])
    return bool((overlaps >= HIT_IOU).any())


def _accuracies(
    name: str, correct: Sequence[bool], examples: Sequence[Example], bootstrap: Bootstrap
) -> dict[str, Floats]:
    samples = {name: bootstrap.mean(correct)}
    kinds = np.array([example.kind for example in examples])
    for kind in np.unique(kinds[kinds != ""]):
        samples[f"{name}: {kind}"] = bootstrap.ratio((kinds == kind) & correct, kinds == kind)
    return samples


def _outcomes(task: Task, examples: Sequence[Example], predictions: Sequence[Prediction]) -> Outcomes:
    if task == "detect":
        owners = [index for index, prediction in enumerate(predictions) for _ in prediction.boxes]
        scores: Sequence[float | None] = [box.score for prediction in predictions for box in prediction.boxes]
        correct = match_boxes(_boxes(examples), _boxes(predictions), [HIT_IOU])[0]
    else:
        owners = [index for index, prediction in enumerate(predictions) if prediction.score is not None]
        scores = [predictions[index].score for index in owners]
        correct = np.array([_is_right(examples[index], predictions[index]) for index in owners], dtype=bool)
    return Outcomes(np.array(scores, dtype=np.float64), correct, np.array(owners, dtype=np.int64))


def _are_probabilities(scores: Floats) -> bool:
    """Not so for logits or percentages, or for boxes without scores, which all have 1."""
    return bool(((scores >= 0) & (scores <= 1)).all() and (scores < 1).any())
