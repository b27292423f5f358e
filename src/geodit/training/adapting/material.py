"""What a user asks to have learned, and the examples that come of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from PIL import Image

from geodit.boxes import BBox, Box
from geodit.datasets import Example, Task
from geodit.imagery import Scene
from geodit.imagery.area import AreaInput
from geodit.imagery.gaps import NOTICEABLE, fill_gaps

SQUARE = 0.03
"""Pixels count as square if their sides differ by no more than this share."""


@dataclass(frozen=True)
class Request:
    """The data, and how to read them. ``geodit.train`` describes each."""

    path: Path
    annotations: str | Path | None = None
    label_field: str | None = None
    aoi: AreaInput | None = None
    cell: float | None = None
    task: Task | None = None
    layout: str | None = None
    images: str | Path | None = None
    bands: Sequence[int] | None = None
    gsd: float | None = None


@dataclass(frozen=True)
class Material:
    """One task's examples.

    Attributes:
        train, val: To learn from, and held out.
        scored: What the scores are measured on, where that is not ``val`` itself.
    """

    task: Task
    train: list[Example]
    val: list[Example]
    scored: list[Example] | None = None


@dataclass
class Cutter:
    """Writes parts of scenes as plain pictures with square pixels, and knows every picture's size.

    Attributes:
        sizes: Each picture's width and height.
        gsds: Its metres per pixel, or None.
    """

    folder: Path
    sizes: dict[Path, tuple[int, int]] = field(default_factory=dict)
    gsds: dict[Path, float | None] = field(default_factory=dict)

    def adopt(self, scene: Scene, examples: Sequence[Example]) -> list[Example]:
        """A whole scene's examples, on a copy if training would otherwise see other pixels than a call."""
        first, whole = examples[0], (0, 0, *scene.size)
        gaps = _fills_gaps(scene, first) and scene.read(None, (1, 1)).valid <= 1 - NOTICEABLE
        if scene.origin.bands or gaps or (first.boxes and squaring(scene) != (1, 1)):
            path = self.cut(scene, whole, first).image
            return [_moved(example, path, whole, squaring(scene)) for example in examples]
        self.sizes[first.image], self.gsds[first.image] = scene.size, scene.gsd
        return [*examples]

    def cut(self, scene: Scene, bbox: BBox, example: Example, within: Any = None) -> Example:
        """An example of a scene, on a part of it. Its boxes move along, uncut.

        Outside the polygon ``within``, if there is one, the picture is black.
        """
        (across, down), (left, top, right, bottom) = squaring(scene), bbox
        size = max(round((right - left) * across), 1), max(round((bottom - top) * down), 1)
        pixels = scene.read(bbox, size).pixels
        if _fills_gaps(scene, example) and pixels.any():
            pixels = fill_gaps(pixels)
        if within is not None:
            xs, ys = left + (np.arange(size[0]) + 0.5) / across, top + (np.arange(size[1]) + 0.5) / down
            pixels = pixels * shapely.intersects_xy(within, xs, ys[:, None])[..., None]
        path = self.folder / f"{len(self.sizes)}.png"
        self.folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path, compress_level=1)
        self.sizes[path], self.gsds[path] = size, scene.spacing and scene.spacing[0] / across
        return _moved(example, path, bbox, (across, down))


def _fills_gaps(scene: Scene, example: Example) -> bool:
    """A call that puts a raster into words sees its gaps filled, so training must too."""
    return example.task in ("caption", "ask", "classify") and scene.georeference is not None


def _moved(example: Example, path: Path, frame: BBox, scale: tuple[float, float]) -> Example:
    def moved(bbox: BBox) -> BBox:
        x1, y1, x2, y2 = ((value - frame[at % 2]) * scale[at % 2] for at, value in enumerate(bbox))
        return x1, y1, x2, y2

    boxes = tuple(Box(box.label, moved(box.bbox)) for box in example.boxes)
    return replace(example, image=path, boxes=boxes, region=example.region and moved(example.region))


def squaring(scene: Scene) -> tuple[float, float]:
    """What widths and heights are multiplied by to make a scene's pixels square."""
    across, down = scene.spacing or (1, 1)
    return (
        (1, 1) if abs(across / down - 1) <= SQUARE else (across / min(across, down), down / min(across, down))
    )
