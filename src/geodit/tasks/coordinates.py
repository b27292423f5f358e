"""Boxes in a text canvas, as the paper writes them. A coordinate is one token, so 8 tokens hold a box."""

from collections.abc import Sequence
from itertools import groupby
from statistics import geometric_mean

from geodit.boxes import BBox, Box, box_fault

STEPS = 100
"""Across the image, as in MMRS-1M's two decimals."""
TOKENS = tuple(f"<|at_{step}|>" for step in range(STEPS + 1))
_STEP_OF = {token: step for step, token in enumerate(TOKENS)}


def spell(boxes: Sequence[Box], size: tuple[int, int]) -> str:
    """Each label, then x1, y1, x2 and y2 of its boxes from left to right, in an image of ``size``."""
    ordered = sorted(boxes, key=lambda box: (box.label, box.bbox))
    return "".join(
        label + "".join(_tokens(box.bbox, size) for box in alike)
        for label, alike in groupby(ordered, key=lambda box: box.label)
    )


def read_boxes(pieces: Sequence[tuple[str, float]], frame: BBox) -> list[Box]:
    """The boxes in tokens with their probabilities, placed in a ``frame``. Malformed ones are left out."""
    label, boxes = "", []
    for are_coordinates, group in groupby(pieces, key=lambda piece: piece[0] in _STEP_OF):
        texts, chances = zip(*group, strict=True)
        if not are_coordinates:
            label = "".join(texts).strip()
            continue
        for start in range(0, len(texts) - 3, 4):
            x1, y1, x2, y2 = (
                frame[at % 2] + (frame[at % 2 + 2] - frame[at % 2]) * _STEP_OF[text] / STEPS
                for at, text in enumerate(texts[start : start + 4])
            )
            if not box_fault((x1, y1, x2, y2)):
                score = geometric_mean(max(chance, 1e-9) for chance in chances[start : start + 4])
                boxes.append(Box(label, (x1, y1, x2, y2), score))
    return boxes


def _tokens(bbox: BBox, size: tuple[int, int]) -> str:
    """A box that would round to nothing keeps one step."""
    x1, y1, x2, y2 = (round(STEPS * value / side) for value, side in zip(bbox, size * 2, strict=True))
    x1, y1 = (min(max(each, 0), STEPS - 1) for each in (x1, y1))
    return "".join(TOKENS[min(step, STEPS)] for step in (x1, y1, max(x2, x1 + 1), max(y2, y1 + 1)))
