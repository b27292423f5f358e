"""COCO's average precision, and the rate of duplicate boxes.

faster-coco-eval pairs predicted boxes with true ones. Precision is accumulated here, with a weight for
each image, so that one pairing serves every bootstrap sample.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geodit.boxes import Box, iou
from geodit.errors import DataError
from geodit.evaluation.answers import normalise
from geodit.evaluation.bootstrap import Bootstrap, Floats

Scenes = Sequence[Sequence[Box]]
"""The boxes of each example."""

THRESHOLDS = np.linspace(0.5, 0.95, 10).tolist()
RECALLS = np.linspace(0, 1, 101)
DUPLICATE_SCORE = 0.5
DUPLICATE_IOU = 0.5


def match_boxes(truths: Scenes, found: Scenes, thresholds: Sequence[float]) -> NDArray[np.bool_]:
    """Whether each found box, example by example, claims a true one at each IoU: [thresholds, boxes]."""
    from faster_coco_eval import COCO, COCOeval_faster

    hits = np.zeros((len(thresholds), sum(map(len, found))), dtype=bool)
    if not hits.size:
        return hits
    labels = sorted({normalise(box.label) for boxes in (*truths, *found) for box in boxes})
    true_set, found_set = (COCO(_as_coco(scenes, labels)) for scenes in (truths, found))
    for row, threshold in zip(hits, thresholds, strict=True):
        evaluator = COCOeval_faster(true_set, found_set, "bbox")
        evaluator.params.iouThrs = np.array([threshold])
        evaluator.params.areaRng = [[-np.inf, np.inf]]
        evaluator.params.maxDets = [hits.shape[1]]
        evaluator.evaluate()
        row[[int(pair.split("_")[0]) - 1 for pair in evaluator.eval["matched"]]] = True
    return hits


def detection_metrics(truths: Scenes, found: Scenes, bootstrap: Bootstrap) -> dict[str, Floats]:
    """Every detection metric [samples]. Means are over the classes that have a true box."""
    names = {normalise(box.label): box.label for boxes in truths for box in boxes}
    if not names:
        raise DataError("the references have no boxes, so there is no average precision")
    hits = match_boxes(truths, found, THRESHOLDS)
    owners = np.repeat(np.arange(len(found)), [len(boxes) for boxes in found])
    labels = np.array([normalise(box.label) for boxes in found for box in boxes], dtype=str)
    ranking = np.argsort([-box.score for boxes in found for box in boxes], kind="stable")
    by_class = {}
    for label, name in sorted(names.items()):
        ranked = ranking[labels[ranking] == label]
        objects = np.array([sum(normalise(box.label) == label for box in boxes) for boxes in truths])
        by_class[name] = bootstrap.apply(
            partial(_average_precision, hits[:, ranked], owners[ranked], objects)
        )
    mean = np.ma.masked_invalid(list(by_class.values())).mean(axis=0).filled(np.nan)
    sure = [[box for box in boxes if box.score >= DUPLICATE_SCORE] for boxes in found]
    duplicates = bootstrap.ratio([_count_duplicates(boxes) for boxes in sure], [len(boxes) for boxes in sure])
    return {
        "mAP@0.5": mean[:, 0],
        "mAP@0.5:0.95": mean.mean(axis=1),
        **{f"AP@0.5: {name}": precision[:, 0] for name, precision in by_class.items()},
        "Duplicates": np.nan_to_num(duplicates),
    }


def _as_coco(scenes: Scenes, labels: list[str]) -> dict[str, Any]:
    annotations: list[dict[str, Any]] = []
    for image, boxes in enumerate(scenes):
        for box in boxes:
            x1, y1, x2, y2 = map(float, box.bbox)
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image,
                    "category_id": labels.index(normalise(box.label)),
                    "bbox": [x1, y1, x2 - x1, y2 - y1],
                    "area": (x2 - x1) * (y2 - y1),
                    "score": float(box.score),
                    "iscrowd": 0,
                }
            )
    return {
        "images": [{"id": image} for image in range(len(scenes))],
        "categories": [{"id": category} for category in range(len(labels))],
        "annotations": annotations,
    }


def _average_precision(
    hits: NDArray[np.bool_], owners: NDArray[np.int64], objects: NDArray[np.int64], weights: Floats
) -> Floats:
    """One class's precision, averaged over 101 recalls: [samples, thresholds], NaN without a true box.

    Args:
        hits: [thresholds, boxes], best box first.
        owners: The example of each box.
        objects: The number of true boxes in each example.
        weights: [samples, examples].
    """
    box_weights, wanted = weights[:, owners], weights @ objects
    proposed = box_weights.cumsum(axis=1).clip(min=1)
    averages = np.zeros((len(weights), len(hits)))
    for column, hit in enumerate(hits):
        right = box_weights[:, hit].cumsum(axis=1)
        best_onwards = np.maximum.accumulate((right / proposed[:, hit])[:, ::-1], axis=1)[:, ::-1]
        recalls_reached = np.searchsorted(RECALLS, right / wanted.clip(min=1)[:, None], side="right")
        averages[:, column] = (best_onwards * np.diff(recalls_reached, prepend=0)).sum(axis=1) / len(RECALLS)
    averages[wanted == 0] = np.nan
    return averages


def _count_duplicates(boxes: Sequence[Box]) -> int:
    ranked = sorted(boxes, key=lambda box: -box.score)
    labels = np.array([normalise(box.label) for box in ranked], dtype=str)
    corners = [box.bbox for box in ranked]
    same_object = (iou(corners, corners) > DUPLICATE_IOU) & (labels[:, None] == labels)
    return int(np.tril(same_object, -1).any(axis=1).sum())
