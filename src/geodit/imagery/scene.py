"""An open image of any kind, and the resampled regions that models see."""

import math
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from geodit.boxes import BBox
from geodit.errors import ImageError

Window = tuple[int, int, int, int]
"""Left, top, right and bottom, in whole pixels."""

STRIP_PIXELS = 1 << 22
"""How much of a region is held at full resolution at once."""


class Source(Protocol):
    """Where a scene's pixels come from."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""

    def crop(self, window: Window) -> Image.Image:
        """A window inside the image as 8-bit RGB, in which black stands for no data."""

    def close(self) -> None:
        """Release the file or the memory."""


@dataclass(frozen=True)
class Tile:
    """RGB pixels [height, width, 3], and the fraction of their region that holds data."""

    pixels: NDArray[np.uint8]
    valid: float


class Scene(AbstractContextManager["Scene"]):
    """An open image. ``gsd`` is in metres per pixel, or None if unknown."""

    def __init__(self, name: str, source: Source, gsd: float | None) -> None:
        self.name = name
        self.width, self.height = source.size
        self.gsd = gsd
        self._source = source

    def read(self, bbox: BBox | None, size: tuple[int, int]) -> Tile:
        """A region (None for the whole) resampled to ``size`` = (width, height); black outside the image."""
        x1, y1, x2, y2 = map(float, (0, 0, self.width, self.height) if bbox is None else bbox)
        if not (0 < x2 - x1 < math.inf and 0 < y2 - y1 < math.inf):
            raise ImageError(f"{self.name}: the box {x1:g},{y1:g},{x2:g},{y2:g} needs x1 < x2 and y1 < y2")
        pixels, valid = _resample(self._source, (x1, y1, x2, y2), size)
        return Tile(np.array(pixels), valid)

    def close(self) -> None:
        """Release the file or the memory. An image or array that was passed in is left as it is."""
        self._source.close()

    def __exit__(self, *_: object) -> None:
        self.close()


def _resample(source: Source, bbox: BBox, size: tuple[int, int]) -> tuple[Image.Image, float]:
    """Pillow's bilinear resize in its two passes, the horizontal one a strip at a time to bound memory."""
    x1, y1, x2, y2 = bbox
    left, top, right, bottom = math.floor(x1), math.floor(y1), math.ceil(x2), math.ceil(y2)
    width, height = right - left, bottom - top
    first, last = max(left, 0), min(right, source.size[0])
    rows = range(max(top, 0), min(bottom, source.size[1]) if first < last else 0, STRIP_PIXELS // width + 1)
    narrow = Image.new("RGB", (size[0], height))
    filled = 0
    for row in rows:
        strip = source.crop((first, row, last, min(row + rows.step, rows.stop)))
        filled += strip.width * strip.height - strip.convert("L").histogram()[0]
        if strip.width < width:
            strip = strip.crop((left - first, 0, right - first, strip.height))
        across = (x1 - left, 0, x2 - left, strip.height)
        narrow.paste(strip.resize((size[0], strip.height), Image.Resampling.BILINEAR, across), (0, row - top))
    down = (0, y1 - top, size[0], y2 - top)
    return narrow.resize(size, Image.Resampling.BILINEAR, down), filled / (width * height)
