"""COCO's average precision, and the rate of duplicate boxes.

COCO's own tools compare every box of an image with every other, which takes too long for a whole raster.
Here only neighbours are compared. Each image has a weight, so that one pairing serves every bootstrap sample.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from geodit.boxes import Box, intersections, iou
from geodit.errors import DataError
from geodit.evaluation.answers import normalise
from geodit.evaluation.bootstrap import Bootstrap, Floats

Scenes = Sequence[Sequence[Box]]
"""The boxes of each example."""

THRESHOLDS = np.linspace(0.5, 0.95, 10).tolist()
RECALLS = np.linspace(0, 1, 101)
DUPLICATE_SCORE = 0.5
DUPLICATE_IOU = 0.5
_STRIP = 256  # boxes

_class_of = lru_cache(4096)(normalise)


def match_boxes(truths: Scenes, found: Scenes, thresholds: Sequence[float]) -> NDArray[np.bool_]:
    """Whether each found box, example by example, claims a true one at each IoU: [thresholds, boxes]."""
    hits, start = np.zeros((len(thresholds), sum(map(len, found))), dtype=bool), 0
    for true, boxes in zip(truths, found, strict=True):
        # The best box goes first, and takes its closest free object; of equals, COCO takes the last.
        pairs = sorted(
            _overlapping(boxes, true, min(thresholds)),
            key=lambda pair: (-boxes[pair[0]].score, pair[0], -pair[2], -pair[1]),
        )
        for row, threshold in zip(hits, thresholds, strict=True):
            claims: dict[int, int] = {}
            taken: set[int] = set()
            for box, target, overlap in pairs:
                if overlap >= threshold and box not in claims and target not in taken:
                    claims[box] = target
                    taken.add(target)
            row[[start + box for box in claims]] = True
        start += len(boxes)
    return hits


def detection_metrics(truths: Scenes, found: Scenes, bootstrap: Bootstrap) -> dict[str, Floats]:
    """Every detection metric [samples]. Means are over the classes that have a true box."""
    names = {_class_of(box.label): box.label for boxes in truths for box in boxes}
    if not names:
        raise DataError("the references have no boxes, so there is no average precision")
    hits = match_boxes(truths, found, THRESHOLDS)
    (owners, labels), (true_owners, true_labels) = _flattened(found), _flattened(truths)
    ranking = np.argsort([-box.score for boxes in found for box in boxes], kind="stable")
    by_class = {}
    for label, name in sorted(names.items()):
        ranked = ranking[labels[ranking] == label]
        objects = np.bincount(true_owners[true_labels == label], minlength=len(truths))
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


def _flattened(scenes: Scenes) -> tuple[NDArray[np.int64], NDArray[np.object_]]:
    """The example and the class of each box."""
    owners = np.repeat(np.arange(len(scenes)), [len(boxes) for boxes in scenes])
    return owners, np.array([_class_of(box.label) for boxes in scenes for box in boxes], dtype=object)


def _overlapping(
    boxes: Sequence[Box], others: Sequence[Box], least: float
) -> Iterator[tuple[int, int, float]]:
    """The indices and IoU of each box and other of one class whose IoU is at least ``least``, above 0."""
    ours, theirs = (np.array([box.bbox for box in each], float).reshape(-1, 4) for each in (boxes, others))
    our_labels, their_labels = (_flattened([each])[1] for each in (boxes, others))
    leftmost_first = np.argsort(ours[:, 0])
    for start in range(0, len(ours), _STRIP):
        strip = leftmost_first[start : start + _STRIP]
        extent = (*ours[strip, :2].min(axis=0), *ours[strip, 2:].max(axis=0))
        [near] = np.nonzero(intersections(extent, theirs)[0] > 0)
        overlaps = iou(ours[strip], theirs[near])
        rows, columns = np.nonzero(overlaps >= least)
        alike = our_labels[strip[rows]] == their_labels[near[columns]]
        rows, columns = rows[alike], columns[alike]
        yield from zip(
            strip[rows].tolist(), near[columns].tolist(), overlaps[rows, columns].tolist(), strict=True
        )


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
    pairs = _overlapping(ranked, ranked, DUPLICATE_IOU)
    return len({box for box, better, overlap in pairs if better < box and overlap > DUPLICATE_IOU})
