"""Overlapping windows that cover an image."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

from geodit.boxes import BBox


def cover(size: tuple[int, int], sides: Sequence[int], overlap: float, smallest: int) -> Iterator[BBox]:
    """Square windows of each side, row by row, that reach the last row and column of the image.

    Args:
        size: The image's width and height.
        sides: A side longer than the image shrinks to it, but not below ``smallest``.
        overlap: The least share of a window that its neighbour repeats.
    """
    for side in sorted({min(side, max(*size, smallest)) for side in sides}):
        for y, x in product(_starts(size[1], side, overlap), _starts(size[0], side, overlap)):
            yield x, y, x + side, y + side


def _starts(length: int, side: int, overlap: float) -> list[int]:
    gaps = math.ceil(max(length - side, 0) / (side * (1 - overlap)))
    return [round(gap * (length - side) / gaps) for gap in range(gaps + 1)] if gaps else [0]
