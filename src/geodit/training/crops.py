"""Augmented parts of training images."""

import io
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageEnhance, ImageFilter

from geodit.boxes import BBox
from geodit.imagery import Scene, open_scene
from geodit.training.painted import Painting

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
        painting: What is painted over the part.
    """

    image: Path
    bbox: BBox | None = None
    turn: int = 0
    tint: int = 0
    detail: int = 0
    painting: Painting | None = None

    @property
    def key(self) -> tuple[object, ...]:
        """All that decides its pixels, but for the file."""
        rare = (self.detail, self.painting and self.painting.digest)
        return (self.bbox, self.turn, self.tint, *filter(None, rare))

    def render(self, scene: Scene, size: int) -> NDArray[np.uint8]:
        """Pixels [size, size, 3] from the opened image."""
        image = Image.fromarray(scene.read(self.bbox, (size, size)).pixels)
        if self.painting:
            image = self.painting.over(image)
        if self.detail:
            image = _photographed(image, self.detail, random.Random(repr(self.key)))
        pixels = np.asarray(image.resize((size, size), Image.Resampling.BILINEAR))
        if self.tint:
            pixels = _tinted(pixels, random.Random(self.tint))
        pixels = pixels[:: -1 if self.turn & 2 else 1, :: -1 if self.turn & 1 else 1]
        return pixels.transpose(1, 0, 2) if self.turn & 4 else pixels


def render(crops: Iterable[Crop], size: int) -> Iterator[NDArray[np.uint8]]:
    """Each crop's pixels. A file is opened once for a run of its crops."""
    for image, run in groupby(crops, key=lambda crop: crop.image):
        with open_scene(image) as scene:
            yield from (crop.render(scene, size) for crop in run)


def sample_crops(crops: Sequence[Crop], most: int) -> list[Crop]:
    """The same random ones each time."""
    return random.Random(0).sample(crops, min(len(crops), most))


def turned(bbox: BBox, turn: int) -> BBox:
    """Where a box in the unit square lies after a crop's turn."""
    x1, y1, x2, y2 = bbox
    if turn & 1:
        x1, x2 = 1 - x2, 1 - x1
    if turn & 2:
        y1, y2 = 1 - y2, 1 - y1
    return (y1, x1, y2, x2) if turn & 4 else (x1, y1, x2, y2)


def _photographed(image: Image.Image, side: int, rng: random.Random) -> Image.Image:
    """An image at ``side`` pixels across, with some of a camera's blur, noise, sharpening and compression."""
    blurred = image.filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.85) * image.width / side))
    values = np.asarray(blurred.resize((side, side), Image.Resampling.BOX))
    noise = np.random.default_rng(rng.getrandbits(32)).normal(0, rng.uniform(0, 5), (side, side, 1))
    image = Image.fromarray((values + noise).clip(0, 255).astype(np.uint8))
    stored = io.BytesIO()
    image.filter(ImageFilter.UnsharpMask(1, rng.choice((0, 0, 60, 140)))).save(
        stored, "JPEG", quality=rng.randint(60, 98)
    )
    return Image.open(stored).convert("RGB")


def _tinted(pixels: NDArray[np.uint8], rng: random.Random) -> NDArray[np.uint8]:
    if (
        rng.random() < 0.35
    ):  # swapping red and green turns false-colour infrared into natural colour, and back
        pixels = pixels[..., [1, 0, 2]]
    image = Image.fromarray(pixels)
    image = ImageEnhance.Color(image).enhance(rng.uniform(0.2, 1.4))
    image = ImageEnhance.Brightness(image).enhance(rng.uniform(0.7, 1.35))
    return np.asarray(ImageEnhance.Contrast(image).enhance(rng.uniform(0.7, 1.3)))
