"""Windows and limits on the ground that suit a user's data."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import median

import numpy as np

from geodit.boxes import Box
from geodit.datasets import Example
from geodit.tasks.scales import Ground, Scale
from geodit.training.adapting.material import Cutter

USUAL, SMALL, LARGE = 6.0, 12.0, 2.8
"""A window is about this many usual objects wide; at most so many small ones; at least so many large ones."""
RATIO, MOST_SIZES = 1.75, 4
"""Of each window's side to the next smaller one's, where that many sizes reach the largest."""
FEWEST_PIXELS = 64
LEEWAY = 3.0
"""Imagery that is this many times coarser or wider than any that was learned from is declined."""


def windows_for(boxes: Sequence[Box], largest: float) -> tuple[int, ...]:
    """Their sides in pixels, rising, in images whose longer side is ``largest``."""
    spans = np.array([np.percentile(each, [10, 50, 90]) for each in _lengths(boxes).values()])
    finest = min(USUAL * spans[:, 1].min(), SMALL * spans[:, 0].min())
    finest, coarsest = (
        max(min(side, largest), FEWEST_PIXELS) for side in (finest, max(finest, LARGE * spans[:, 2].max()))
    )
    count = min(math.ceil(math.log(coarsest / finest, RATIO) - 0.3), MOST_SIZES - 1) + 1
    sides = np.geomspace(finest, coarsest, count) if count > 1 else [math.sqrt(finest * coarsest)]
    return tuple(round(side) for side in sides)


def ground_for_objects(examples: Sequence[Example], windows: Sequence[int], cutter: Cutter) -> Ground:
    """The same windows in metres; none unless every image's are known."""
    marked = [example for example in examples if example.boxes]
    gsds = [gsd for example in marked if (gsd := cutter.gsds[example.image])]
    if len(gsds) < len(marked):
        return Ground()
    boxes = [
        Box(box.label, (0, 0, gsd * (box.bbox[2] - box.bbox[0]), gsd * (box.bbox[3] - box.bbox[1])))
        for example, gsd in zip(marked, gsds, strict=True)
        for box in example.boxes
    ]
    sizes = {label: float(f"{median(each):.3g}") for label, each in sorted(_lengths(boxes).items())}
    usual, coarsest = median(gsds), float(f"{LEEWAY * max(gsds):.3g}")
    scales = tuple(
        Scale(window=round(side * usual, 3), classes=tuple(sizes), coarsest=coarsest) for side in windows
    )
    return Ground(sizes=sizes, fewest_pixels=min(6, min(sizes.values()) / max(gsds) / 1.5), scales=scales)


def ground_for_scenes(examples: Sequence[Example], cutter: Cutter, otherwise: Ground) -> Ground:
    """How coarse and wide a scene may be, and a map's cell. If images don't say, it is ``otherwise``."""
    known = [(gsd, max(cutter.sizes[each.image])) for each in examples if (gsd := cutter.gsds[each.image])]
    if len(known) < len(examples):
        return otherwise
    widths = [gsd * side for gsd, side in known]
    return Ground(
        coarsest_scene=float(f"{LEEWAY * max(gsd for gsd, _ in known):.3g}"),
        widest_scene=float(f"{2 * LEEWAY * max(widths):.3g}"),
        cell=float(f"{median(widths):.4g}"),
    )


def _lengths(boxes: Sequence[Box]) -> dict[str, list[float]]:
    """Each class's longer sides."""
    lengths = defaultdict(list)
    for box in boxes:
        x1, y1, x2, y2 = box.bbox
        lengths[box.label].append(max(x2 - x1, y2 - y1))
    return lengths
