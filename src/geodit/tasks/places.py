"""Places in an image, in words."""

import re
from collections.abc import Sequence

import numpy as np

from geodit.boxes import BBox

NOWHERE = "i cannot see it"
"""RSIVQA's answer about the place of something that is not there."""

Cell = tuple[int, int]
"""A ninth of an image: x and y, each -1, 0 or 1."""

_NAMES = (
    "upper left",
    "top",
    "upper right",
    "left",
    "center",
    "right",
    "lower left",
    "bottom",
    "lower right",
)
_CELLS = {name: (index % 3 - 1, index // 3 - 1) for index, name in enumerate(_NAMES)} | {"up": (0, -1)}
_PLACE = re.compile(r"\b(?:" + "|".join(sorted(_CELLS, key=len, reverse=True)) + r")\b")


def describe_places(bboxes: Sequence[BBox], frame: BBox) -> str:
    """Which ninths of a ``frame`` hold the boxes' centres."""
    centres = np.reshape(bboxes, (-1, 2, 2)).mean(axis=1) - frame[:2]
    thirds = (3 * centres / np.subtract(frame[2:], frame[:2])).astype(int).clip(0, 2).tolist()
    names = [_NAMES[index] for index in sorted({3 * y + x for x, y in thirds})]
    if len(names) > 5:
        return "everywhere"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]])) or NOWHERE


def named_cells(text: str) -> frozenset[Cell] | None:
    """The ninths that a text lists, or None if it says anything else."""
    if re.sub(r"\band\b|[, ]", "", _PLACE.sub("", text)):
        return None
    return frozenset(_CELLS[name] for name in _PLACE.findall(text))
