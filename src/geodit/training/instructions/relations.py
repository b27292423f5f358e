"""Which boxes of one class a spatial relation picks out.

The margins of "extreme", "size" and "corner" are those of the VHR-10 grounding expressions.
"""

from collections.abc import Sequence
from math import hypot
from typing import NamedTuple

from geodit.boxes import BBox

SIDES = ("left", "right", "top", "bottom")
CORNERS = ("top left", "top right", "bottom left", "bottom right")

LEAD = 0.05
"""How far a centre must be from the next in its order, as a share of the image's side."""

AREA_RATIO = 1.5
"""How much larger the largest box must be than the next, or the next than the smallest."""

CORNER_REACH = 0.38
"""How far from its two edges a box "in the upper left" may be. It must also be alone in its quadrant."""

MIDDLE_REACH = 0.3
"""How far from the image's centre the box "in the middle" may be."""

BORDER = 0.03
"""A centre as close as this to a half's or a quadrant's border is neither in it nor out of it."""

_RANKS = {"extreme": 0, "second": 1, "third": 2}


class Relation(NamedTuple):
    """A family of frames in ``phrases.toml``, and the side, corner or size that it is about."""

    family: str
    where: str = ""


def resolve(relation: Relation, bboxes: Sequence[BBox], size: tuple[float, float]) -> list[int] | None:
    """Indices of the boxes that the relation refers to, or None if that is open to doubt."""
    family, where = relation
    if family in ("the", "all"):
        return list(range(len(bboxes)))
    if family == "size":
        return _by_area([(x2 - x1) * (y2 - y1) for x1, y1, x2, y2 in bboxes], largest=where == "largest")
    centres = [((x1 + x2) / 2 / size[0], (y1 + y2) / 2 / size[1]) for x1, y1, x2, y2 in bboxes]
    if family == "middle":
        return _nearest_middle(centres, size)
    depths = [depth_of(x, y, where) for x, y in centres]
    if family in _RANKS:
        return _ranked(depths, _RANKS[family])
    inside = [index for index, depth in enumerate(depths) if depth < 0.5]
    if family == "corner" and inside:
        return inside if len(inside) == 1 and depths[inside[0]] < CORNER_REACH else None
    return None if any(abs(depth - 0.5) < BORDER for depth in depths) else inside


def depth_of(x: float, y: float, where: str) -> float:
    """The distance from a side, or from the farther of a corner's two sides."""
    distances = {"left": x, "right": 1 - x, "top": y, "bottom": 1 - y}
    return max(distances[side] for side in where.split())


def _ranked(values: list[float], rank: int) -> list[int] | None:
    if rank >= len(values):
        return None
    chosen = sorted(range(len(values)), key=values.__getitem__)[rank]
    return [chosen] if sum(abs(value - values[chosen]) < LEAD for value in values) == 1 else None


def _by_area(areas: list[float], largest: bool) -> list[int] | None:
    order = sorted(range(len(areas)), key=areas.__getitem__, reverse=largest)
    pair = [areas[index] for index in order[:2]]
    return order[:1] if len(pair) == 1 or max(pair) >= AREA_RATIO * min(pair) else None


def _nearest_middle(centres: list[tuple[float, float]], size: tuple[float, float]) -> list[int] | None:
    shares = [hypot(x - 0.5, y - 0.5) for x, y in centres]
    pixels = [hypot((x - 0.5) * size[0], (y - 0.5) * size[1]) for x, y in centres]
    nearest = _ranked(shares, 0)
    return nearest if nearest == [pixels.index(min(pixels))] and min(shares) < MIDDLE_REACH else None
