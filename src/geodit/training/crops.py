"""Augmented parts of training images."""

import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageEnhance

from geodit.boxes import BBox
from geodit.imagery import Scene

TURNS = 8
"""The symmetries of a square. Seen from above, each is as likely a picture as the original."""


@dataclass(frozen=True)
class Crop:
    """A part of an image file, as the encoder sees it.

    Attributes:
        image: The file.
        bbox: The part, or None for the whole.
        turn: Bit 0 mirrors x, bit 1 mirrors y, then bit 2 swaps the axes.
        tint: The seed of a change of colours, or 0 for none.
        detail: How many pixels across it is reduced to first, as if taken at a coarser resolution; 0 for all.
    """

    image: Path
    bbox: BBox | None = None
    turn: int = 0
    tint: int = 0
    detail: int = 0

    @property
    def key(self) -> tuple[object, ...]:
        """All that decides its pixels, but for the file."""
        return (self.bbox, self.turn, self.tint, *[self.detail] * bool(self.detail))

    def render(self, scene: Scene, size: int) -> NDArray[np.uint8]:
        """Pixels [size, size, 3] from the opened image."""
        pixels = scene.read(self.bbox, (self.detail or size,) * 2).pixels
        if self.detail:
            pixels = np.asarray(Image.fromarray(pixels).resize((size, size), Image.Resampling.BILINEAR))
        if self.tint:
            pixels = _tinted(pixels, random.Random(self.tint))
        pixels = pixels[:: -1 if self.turn & 2 else 1, :: -1 if self.turn & 1 else 1]
        return pixels.transpose(1, 0, 2) if self.turn & 4 else pixels


def turned(bbox: BBox, turn: int) -> BBox:
    """Where a box in the unit square lies after a crop's turn."""
    x1, y1, x2, y2 = bbox
    if turn & 1:
        x1, x2 = 1 - x2, 1 - x1
    if turn & 2:
        y1, y2 = 1 - y2, 1 - y1
    return (y1, x1, y2, x2) if turn & 4 else (x1, y1, x2, y2)


def _tinted(pixels: NDArray[np.uint8], rng: random.Random) -> NDArray[np.uint8]:
    if (
        rng.random() < 0.35
    ):  # swapping red and green turns false-colour infrared into natural colour, and back
        pixels = pixels[..., [1, 0, 2]]
    image = Image.fromarray(pixels)
    image = ImageEnhance.Color(image).enhance(rng.uniform(0.2, 1.4))
    image = ImageEnhance.Brightness(image).enhance(rng.uniform(0.7, 1.35))
    return np.asarray(ImageEnhance.Contrast(image).enhance(rng.uniform(0.7, 1.3)))
