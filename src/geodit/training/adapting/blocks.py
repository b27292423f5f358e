"""Large images cut into blocks, so that whole areas can be held out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

import numpy as np
import shapely

from geodit.boxes import BBox, Box, areas, intersections
from geodit.datasets import Example
from geodit.imagery import Scene
from geodit.imagery.area import Area
from geodit.training.adapting.material import Cutter, squaring
from geodit.training.adapting.sizing import windows_for

WIDEST, NARROWEST = 3.0, 0.6
"""A block's side, in windows."""
FULLEST = 0.2
"""A block with more than this share of the objects is cut further, if it can be."""
MOST_BLOCKS = 400
PLACES = 17
"""How many places are tried for each cut."""


def cut_into_blocks(scene: Scene, example: Example, area: Area | None, cutter: Cutter) -> list[Example]:
    """The blocks that hold an example's objects, and some empty ones. No two overlap.

    Objects may be unmarked outside the ``area``. Without one, that is the marked objects' convex hull
    and a margin.
    """
    scale = np.array(squaring(scene))
    bboxes = np.array([box.bbox for box in example.boxes]).reshape(-1, 4)
    squared = [
        Box(box.label, tuple(bbox * np.tile(scale, 2)))
        for box, bbox in zip(example.boxes, bboxes, strict=True)
    ]
    window = windows_for(squared, max(scene.size * scale))[-1] / scale
    if area is None:
        hull = shapely.convex_hull(shapely.multipolygons(shapely.box(*bboxes.T)))
        shape = shapely.intersection(
            hull.buffer(window.min() / 2, join_style="mitre"), shapely.box(0, 0, *scene.size)
        )
        frame, exact = shape.bounds, shape
    else:
        frame, exact = area.bbox, area.shape
        shape = exact or shapely.box(*frame)
    rng, full, empty = Random(0), [], []
    for block in _divided(np.round(frame), bboxes, window, len(bboxes) * FULLEST):
        near = np.flatnonzero(intersections(block, bboxes)[0] > 0)
        if len(near):
            full.append((block, near))
        elif shape.covers(shapely.box(*block).buffer(-1)):
            empty.append(block)
    counts = Counter(box.label for box in example.boxes)
    rng.shuffle(full)  # of too many, those with a rare class stay
    full = sorted(full, key=lambda it: min(counts[example.boxes[i].label] for i in it[1]) > MOST_BLOCKS / 4)
    del full[MOST_BLOCKS:]
    empty = [_part(block, window, rng) for block in rng.sample(empty, min(len(empty), len(full) // 2 + 1))]
    blocks = full + [
        (block, np.array([], dtype=int)) for block in empty if scene.read(block, (32, 32)).valid > 0.5
    ]
    return [
        cutter.cut(scene, block, replace(example, boxes=tuple(example.boxes[i] for i in near)), exact)
        for block, near in blocks
    ]


def mostly_inside(example: Example, size: tuple[int, int]) -> Example:
    """With the boxes that lie at least half in its picture, cut to it."""
    bboxes = np.array([box.bbox for box in example.boxes]).reshape(-1, 4)
    kept = 2 * intersections((0, 0, *size), bboxes)[0] >= areas(bboxes)
    cut = bboxes.clip(0, size * 2).tolist()
    boxes = (
        Box(box.label, tuple(bbox)) for box, bbox, keep in zip(example.boxes, cut, kept, strict=True) if keep
    )
    return replace(example, boxes=tuple(boxes))


def _divided(block: np.ndarray, bboxes: np.ndarray, window: np.ndarray, fullest: float) -> Iterator[BBox]:
    """Halve a block again and again, each time where the fewest objects are cut."""
    bboxes = bboxes[intersections(block, bboxes)[0] > 0]
    sides = (block[2:] - block[:2]) / window
    axis = int(sides.argmax())
    if not len(bboxes) or sides[axis] < 2 * NARROWEST or (sides[axis] <= WIDEST and len(bboxes) <= fullest):
        yield tuple(block.tolist())
        return
    margin = max(NARROWEST, sides[axis] / 3) * window[axis]
    places = np.linspace(block[axis] + margin, block[axis + 2] - margin, PLACES).round()
    crossed = ((bboxes[:, axis, None] < places) & (places < bboxes[:, axis + 2, None])).sum(axis=0)
    place = places[np.lexsort((np.abs(np.arange(PLACES) - PLACES // 2), crossed))[0]]
    for edge in (axis + 2, axis):
        yield from _divided(np.where(np.arange(4) == edge, place, block), bboxes, window, fullest)


def _part(block: BBox, window: Sequence[float] | np.ndarray, rng: Random) -> BBox:
    """A random part of an empty block, which may be vast."""
    width, height = (round(min(block[at + 2] - block[at], WIDEST * window[at])) for at in (0, 1))
    x, y = round(rng.uniform(block[0], block[2] - width)), round(rng.uniform(block[1], block[3] - height))
    return x, y, x + width, y + height
