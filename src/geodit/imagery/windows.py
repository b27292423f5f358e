"""Overlapping windows, and cells side by side, that cover an image."""

import math

import numpy as np
from numpy.typing import NDArray

from geodit.boxes import BBox
from geodit.errors import GeoditError

Size = tuple[int, int]
Windows = NDArray[np.int64]
"""x1, y1, x2, y2 [N, 4], row by row."""

MOST_WINDOWS = 20_000_000
"""A week's work for a laptop."""
SLIVER = 0.02
"""A last row or column of cells thinner than this share of a cell joins the one before it."""


def cover(size: Size, window: Size, overlap: float, within: BBox | None = None) -> Windows:
    """Windows that reach the last row and column of an image. One that is larger than the image overhangs.

    Args:
        overlap: The least share of a window that its neighbour repeats.
        within: Only those are given that reach into this box.
    """
    spans = []
    for length, side in zip(size, window, strict=True):
        gaps = math.ceil(max(length - side, 0) / (side * (1 - overlap)))
        starts = np.linspace(0, max(length - side, 0), gaps + 1).round().astype(np.int64)
        spans.append(np.column_stack([starts, starts + side]))
    return _crossed(spans, within)


def cells(size: Size, cell: Size, within: BBox | None = None) -> Windows:
    """Cells from the top left corner. Those of the last row and column are cut to the image."""
    spans = []
    for length, side in zip(size, cell, strict=True):
        starts = np.arange(max(math.ceil(length / side - SLIVER), 1)) * side
        spans.append(np.column_stack([starts, [*starts[1:], length]]))
    return _crossed(spans, within)


def _crossed(spans: list[NDArray[np.int64]], within: BBox | None) -> Windows:
    if within:
        spans = [
            each[(each[:, 1] > within[i]) & (each[:, 0] < within[i + 2])] for i, each in enumerate(spans)
        ]
    across, down = spans
    if (count := len(across) * len(down)) > MOST_WINDOWS:
        raise GeoditError(f"this takes {count:,} windows, above the limit of {MOST_WINDOWS:,}; pass --aoi")
    across, down = np.tile(across, (len(down), 1)), np.repeat(down, len(across), axis=0)
    return np.column_stack([across[:, 0], down[:, 0], across[:, 1], down[:, 1]])
