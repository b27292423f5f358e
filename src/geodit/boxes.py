"""Labelled boxes and their geometry."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

BBox = tuple[float, float, float, float]
"""x1, y1, x2, y2 in an image's own pixels, from the top left corner of its top left pixel."""


@dataclass(frozen=True)
class Box:
    """One object: what it is, where it is, and how sure that is (1 for a reference).

    ``tile`` is the window of the image in which a model saw it.
    """

    label: str
    bbox: BBox
    score: float = 1.0
    tile: BBox | None = field(default=None, repr=False, compare=False)


def box_fault(bbox: BBox) -> str | None:
    """Why four numbers are not a box, if they aren't."""
    x1, y1, x2, y2 = bbox
    proper = 0 < x2 - x1 < np.inf and 0 < y2 - y1 < np.inf
    return None if proper else f"the box {x1:g},{y1:g},{x2:g},{y2:g} needs x1 < x2 and y1 < y2"


def areas(bboxes: ArrayLike) -> NDArray[np.float64]:
    """Areas [N] of boxes [N, 4]; an inverted box has none."""
    corners = np.asarray(bboxes, dtype=np.float64).reshape(-1, 4)
    return (corners[:, 2:] - corners[:, :2]).clip(min=0).prod(axis=1)


def intersections(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """Shared areas [N, M] of boxes [N, 4] and [M, 4]."""
    a = np.asarray(first, dtype=np.float64).reshape(-1, 1, 4)
    b = np.asarray(second, dtype=np.float64).reshape(1, -1, 4)
    return (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(min=0).prod(axis=2)


def iou(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """Intersection over union [N, M] of boxes [N, 4] and [M, 4]."""
    shared = intersections(first, second)
    return shared / (areas(first)[:, None] + areas(second) - shared).clip(min=1e-12)
