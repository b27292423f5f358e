"""Random windows of images with boxes."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from geodit.boxes import BBox
from geodit.datasets import Example
from geodit.imagery import open_scene
from geodit.training.crops import TURNS, Crop
from geodit.training.painted import Kind, Painting

AROUND_OBJECTS = 0.88
TINTED = 0.6
COARSEST_OBJECT = 12
"""A coarsened window leaves its median object at least this many pixels long."""
PAINTED_GSD = (0.12, 0.45, 0.35)
"""The least, most and likeliest metres per pixel of a painted window."""


def draw_windows(
    examples: Sequence[Example], count: int, sides: tuple[float, float], rng: random.Random
) -> list[tuple[Crop, Example]]:
    """Windows with sides in the given range. Most hold an object, rare classes being favoured."""
    sizes = {}
    for example in examples:
        with open_scene(example.image) as scene:
            sizes[example.image] = scene.width, scene.height
    objects = [(example, box) for example in examples for box in example.boxes]
    frequency = Counter(box.label for _, box in objects)
    # Objects that share an image share their windows, so each of a crowd is drawn less often.
    weights = [(frequency[box.label] * len(example.boxes)) ** -0.5 for example, box in objects]
    windows = []
    for _ in range(count):
        example, target = rng.choice(examples), None
        if objects and rng.random() < AROUND_OBJECTS:
            example, box = rng.choices(objects, weights)[0]
            target = box.bbox
        bbox = _place(sizes[example.image], target, sides, rng)
        tint = rng.getrandbits(31) if rng.random() < TINTED else 0
        windows.append((Crop(example.image, bbox, rng.randrange(TURNS), tint), example))
    return windows


def coarsened(crop: Crop, example: Example, rng: random.Random) -> Crop:
    """A window as a coarser sensor would have taken it."""
    assert crop.bbox is not None
    lengths = [max(x2 - x1, y2 - y1) for x1, y1, x2, y2 in (box.bbox for box in example.boxes)]
    most = max(median(lengths or [60]) / COARSEST_OBJECT, 2)
    return replace(crop, detail=max(round((crop.bbox[2] - crop.bbox[0]) / rng.uniform(2, most)), 32))


def painted(crop: Crop, kind: Kind, rng: random.Random) -> Crop:
    """A window as the background of a painting."""
    painting = Painting(kind, rng.getrandbits(31))
    return replace(crop, painting=painting, detail=round(painting.metres / rng.triangular(*PAINTED_GSD)))


def _place(
    size: tuple[int, int], target: BBox | None, sides: tuple[float, float], rng: random.Random
) -> BBox:
    """A window that holds the target, and leaves the image only where it is larger than the image."""
    longest = max(target[2] - target[0], target[3] - target[1]) if target else 0
    side = math.exp(rng.uniform(math.log(min(max(sides[0], 1.1 * longest), sides[1])), math.log(sides[1])))
    stretch = math.exp(rng.uniform(-0.12, 0.12))
    spans = []
    for axis, length in enumerate((round(side * stretch), round(side / stretch))):
        low, high = sorted((0, size[axis] - length))
        start = rng.uniform(target[axis + 2] - length, target[axis]) if target else rng.uniform(low, high)
        start = round(min(max(start, low), high))
        spans.append((start, start + length))
    (x1, x2), (y1, y2) = spans
    return x1, y1, x2, y2
