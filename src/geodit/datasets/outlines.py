"""Upright boxes from the outlines that annotations use."""

import math
from collections.abc import Sequence

from geodit.boxes import BBox

Size = tuple[int, int]
"""An image's width and height."""


def enclosing(outline: Sequence[float]) -> BBox:
    """The box around the points x, y, x, y, ..."""
    xs, ys = outline[::2], outline[1::2]
    return min(xs), min(ys), max(xs), max(ys)


def around(x: float, y: float, width: float, height: float, radians: float = 0) -> BBox:
    """The box around a rectangle that is turned, either way, about its centre x, y."""
    cos, sin = abs(math.cos(radians)), abs(math.sin(radians))
    across, down = (width * cos + height * sin) / 2, (width * sin + height * cos) / 2
    return x - across, y - down, x + across, y + down


def scaled(bbox: BBox, size: Size) -> BBox:
    """Pixels, from fractions of the image's width and height."""
    return bbox[0] * size[0], bbox[1] * size[1], bbox[2] * size[0], bbox[3] * size[1]


def clipped(bbox: BBox, size: Size) -> BBox:
    """The part of a box that is inside the image."""
    x1, y1, x2, y2 = (float(min(max(value, 0), limit)) for value, limit in zip(bbox, size * 2, strict=True))
    return x1, y1, x2, y2


def are_fractions(values: Sequence[float]) -> bool:
    """Whether coordinates are fractions and not pixels, given that corners can lie outside the image."""
    return all(-1 <= value <= 2 for value in values)
