"""An open image of any kind, and the regions of it that models see."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from geodit.boxes import BBox, box_fault
from geodit.errors import ImageError
from geodit.imagery.failures import named
from geodit.imagery.resampling import resample
from geodit.imagery.source import Source


@dataclass(frozen=True)
class Tile:
    """RGB pixels [height, width, 3], and the fraction of their region that holds data."""

    pixels: NDArray[np.uint8]
    valid: float


class Scene(AbstractContextManager["Scene"]):
    """An open image, which threads may share. ``gsd`` is in metres per pixel, or None if unknown."""

    def __init__(self, name: str, source: Source, gsd: float | None) -> None:
        self.name = name
        self.width, self.height = source.size
        self.gsd = gsd
        self._source: Source | None = source

    def read(self, bbox: BBox | None, size: tuple[int, int]) -> Tile:
        """A region (None for the whole) at ``size`` = (width, height), black where it has no data."""
        x1, y1, x2, y2 = map(float, (0, 0, self.width, self.height) if bbox is None else bbox)
        with named(self.name):
            if self._source is None:
                raise ImageError("is closed")
            if fault := box_fault((x1, y1, x2, y2)):
                raise ImageError(fault)
            if min(size) < 1:
                raise ImageError(f"can't be resampled to {size[0]} x {size[1]} pixels")
            pixels, valid = resample(self._source, (x1, y1, x2, y2), size)
        return Tile(np.array(pixels), valid)

    def close(self) -> None:
        """Release the file or the memory. An image or array that was passed in is left as it is."""
        if self._source is not None:
            self._source.close()
            self._source = None

    def __exit__(self, *_: object) -> None:
        self.close()
