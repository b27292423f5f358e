"""Sizes on the ground: which windows a raster's resolution calls for, and what it is too coarse for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from geodit.boxes import BBox
from geodit.settings import Settings
from geodit.tasks.closer import Closer

Share = Annotated[float, Field(gt=0, lt=1)]

SHRINKS_TO = 0.62
"""A window larger than the raster shrinks to it, but not below this share of its size on the ground."""


class Scale(Settings):
    """Windows of one size, in which some classes are looked for.

    Attributes:
        window: Their side in metres.
        coarsest: The metres per pixel above which they are not used.
    """

    window: PositiveFloat
    classes: tuple[str, ...] = Field(min_length=1)
    coarsest: PositiveFloat


class Faint(Settings):
    """Objects of few pixels. A raw score predicts a box's overlap with the truth, so theirs are low.

    Attributes:
        below: The root of their area, in the image's pixels.
        curves: By class, rising pairs of a raw score and what it becomes, joined by straight lines.
    """

    below: PositiveFloat = 36
    curves: dict[str, tuple[tuple[Share, Share], ...]] = Field(default_factory=dict)

    def raised(self, label: str, bbox: BBox, score: float) -> float:
        if label not in self.curves or (bbox[2] - bbox[0]) * (bbox[3] - bbox[1]) >= self.below**2:
            return score
        raw, raised = zip((0.0, 0.0), *self.curves[label], (1.0, 1.0), strict=True)
        return float(np.interp(score, raw, raised))


class Ground(Settings):
    """What a model knows of sizes on the ground. Without ``scales``, it measures its windows in pixels.

    Attributes:
        sizes: Each class's typical length in metres.
        fewest_pixels: A class is skipped where that length is fewer pixels than this.
        coarsest_scene: The metres per pixel above which it declines to describe a scene.
        widest_scene: The metres across above which it declines to.
        cell: The least side in metres of a map's default cell.
        faint: What the detector is less sure of than it should be.
        closer: When crowds of small objects get a closer look, whether or not the resolution is known.
    """

    sizes: dict[str, PositiveFloat] = Field(default_factory=dict)
    fewest_pixels: PositiveFloat = 12
    scales: tuple[Scale, ...] = ()
    coarsest_scene: PositiveFloat | None = None
    widest_scene: PositiveFloat | None = None
    cell: PositiveFloat | None = None
    faint: Faint = Faint()
    closer: Closer = Closer()

    def coarsest(self, label: str) -> float:
        """The metres per pixel up to which a class is looked for."""
        by_scale = max((scale.coarsest for scale in self.scales if label in scale.classes), default=0)
        return min(by_scale, self.sizes[label] / self.fewest_pixels) if label in self.sizes else by_scale


@dataclass(frozen=True)
class Sweep:
    """One pass over an image with windows of a width and height in pixels, for some classes."""

    window: tuple[int, int]
    classes: tuple[str, ...]


def sweeps_in_pixels(
    size: tuple[int, int], sides: Sequence[int], smallest: int, classes: Sequence[str]
) -> list[Sweep]:
    """For an unknown resolution, finest first. A side shrinks to the image, or to ``smallest``."""
    fitted = {min(side, max(*size, smallest)) for side in sides}
    return [Sweep((side, side), tuple(classes)) for side in sorted(fitted)]


def sweeps_on_ground(
    size: tuple[int, int], spacing: tuple[float, float], ground: Ground, classes: Sequence[str]
) -> list[Sweep]:
    """For pixels of ``spacing`` metres across and down, finest first. Windows are square on the ground."""
    extent, gsd, sweeps = max(size[0] * spacing[0], size[1] * spacing[1]), max(spacing), []
    for scale in sorted(ground.scales, key=lambda scale: scale.window):
        seen = tuple(each for each in classes if each in scale.classes and gsd <= ground.coarsest(each))
        if seen and gsd <= scale.coarsest:
            metres = min(max(extent, SHRINKS_TO * scale.window), scale.window)
            sweeps.append(Sweep((round(metres / spacing[0]), round(metres / spacing[1])), seen))
    return sweeps
