"""One box for each object, from the boxes of overlapping windows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from geodit.boxes import BBox, areas, intersections, iou

EDGE = 0.015
"""A box this near to a window's edge, as a share of its side, may be cut there."""
CUT_WEIGHT = 0.5
"""What the score of a box is worth if it may be cut."""
SAME, PART = 0.45, 0.7
"""Boxes of a class are one object above this IoU, or if this much of one lies in the other."""
RIVALS = 0.7
"""The IoU above which boxes of two classes are one object."""


class Sighting(NamedTuple):
    """One window's box for an object, in the image's pixels, and whether the window's edge may cut it."""

    label: int
    bbox: BBox
    score: float
    cut: bool = False
    window: BBox | None = None


_PACKED = np.dtype([("label", "i4"), ("bbox", "f8", 4), ("score", "f8"), ("cut", "?"), ("window", "O")])
"""A sighting in 53 bytes, since a large raster has millions."""


def sight(window: BBox, size: tuple[int, int], values: NDArray[np.float32]) -> list[Sighting]:
    """The objects among a window's slots [M, 4 + C], clipped to it and to an image of ``size``."""
    values = values[values[:, 4:].max(axis=1) > 0]
    corners, chances = values[:, :4].astype(np.float64).clip(0, 1), values[:, 4:]
    inner = np.array([window[0] > 0, window[1] > 0, window[2] < size[0], window[3] < size[1]])
    cuts = ((np.abs(corners - [0, 0, 1, 1]) < EDGE) & inner).any(axis=1)
    origin, sides = np.tile(window[:2], 2), np.tile(np.subtract(window[2:], window[:2]), 2)
    bboxes = np.minimum(origin + sides * corners, np.tile(size, 2))
    scores = chances.max(axis=1) * np.where(cuts, CUT_WEIGHT, 1)
    kept = areas(bboxes) >= 1
    columns = (each[kept].tolist() for each in (chances.argmax(axis=1), bboxes, scores, cuts))
    return [
        Sighting(label, tuple(bbox), score, cut, window)
        for label, bbox, score, cut in zip(*columns, strict=True)
    ]


def merge(sightings: Iterable[Sighting]) -> list[Sighting]:
    """The objects, best first, each with its best sighting's score and window.

    Its box is the mean of the whole sightings that agree, or the hull of the cut ones if none is whole.
    """
    from scipy.spatial import KDTree  # slow to import, which captions need not wait for

    ranked = np.fromiter(sightings, _PACKED)
    ranked = ranked[np.argsort(-ranked["score"], kind="stable")]
    bboxes, labels = ranked["bbox"], ranked["label"]
    weights = np.where(ranked["cut"], 0, ranked["score"] ** 2)
    centres, sides = (bboxes[:, :2] + bboxes[:, 2:]) / 2, bboxes[:, 2:] - bboxes[:, :2]
    tree, free, objects = KDTree(centres), np.ones(len(ranked), dtype=bool), []
    for index in range(len(ranked)):
        if not free[index]:
            continue
        label, corners, score, cut, window = ranked[index].item()
        best = Sighting(label, tuple(corners.tolist()), score, False, window)
        near = np.array(tree.query_ball_point(centres[index], sides[index].max(), p=np.inf))
        near = near[free[near]]
        if len(near) == 1:
            free[index] = False
            objects.append(best)
            continue
        overlap, alike = iou(best.bbox, bboxes[near])[0], labels[near] == best.label
        shared = intersections(best.bbox, bboxes[near])[0]
        completes = cut & (shared > PART * areas(best.bbox))
        agreeing = near[alike & ((overlap > SAME) | completes)]
        free[near[(alike & (shared > PART * areas(bboxes[near]))) | (overlap > RIVALS)]] = False
        free[agreeing] = False
        if weights[agreeing].any():
            bbox = np.average(bboxes[agreeing], axis=0, weights=weights[agreeing])
        else:
            bbox = np.concatenate([bboxes[agreeing, :2].min(axis=0), bboxes[agreeing, 2:].max(axis=0)])
        objects.append(best._replace(bbox=tuple(bbox.tolist())))
    return objects
