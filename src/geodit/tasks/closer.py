"""Where to look closer. A canvas has one slot for each patch, so it can't hold a crowd of small objects."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from geodit.boxes import BBox
from geodit.settings import Settings
from geodit.tasks.merging import Sighting

QUARTER = 0.6
"""The side of each of a window's four overlapping parts, as a share of its own."""


class Closer(Settings):
    """When a window's part gets a window of its own.

    Attributes:
        classes: Those that it is done for.
        small: An object counts below this size: the root of its area, as a share of the window's side.
        score: It counts from this score, before calibration.
        crowd: How many such objects a window needs.
        fewest_pixels: The shortest side of a part, in the image's pixels.
    """

    classes: tuple[str, ...] = ()
    small: float = 0.1
    score: float = 0.3
    crowd: int = 2
    fewest_pixels: int = 80


def look_closer(
    rule: Closer, window: BBox, sightings: Sequence[Sighting], labels: frozenset[int]
) -> tuple[list[Sighting], dict[BBox, frozenset[int]]]:
    """The sightings that stand, and the parts of the window that replace the rest, each with its classes."""
    origin, sides = np.array(window[:2]), np.subtract(window[2:], window[:2])
    part = (QUARTER * sides).round()
    if part.min() < rule.fewest_pixels or not sightings:
        return [*sightings], {}
    corners = (np.array([each.bbox for each in sightings]).reshape(-1, 2, 2) - origin) / sides
    small = np.sqrt((corners[:, 1] - corners[:, 0]).prod(axis=1)) < rule.small
    quarters = [tuple(each) for each in (corners.mean(axis=1) > 0.5).tolist()]
    crowd = [
        (quarter, each.label)
        for each, quarter, is_small in zip(sightings, quarters, small, strict=True)
        if is_small and each.score >= rule.score and each.label in labels
    ]
    wanted = defaultdict(set)
    for quarter, label in crowd if len(crowd) >= rule.crowd else ():
        wanted[quarter].add(label)
    standing = [
        each
        for each, quarter, is_small in zip(sightings, quarters, small, strict=True)
        if not (is_small and each.label in wanted.get(quarter, ()))
    ]
    starts = {quarter: origin + np.multiply(quarter, sides - part) for quarter in sorted(wanted)}
    return standing, {
        tuple(np.concatenate([start, start + part]).astype(int).tolist()): frozenset(wanted[quarter])
        for quarter, start in starts.items()
    }
