"""An open image of any kind, and the regions of it that models see."""

import math
import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from geodit.boxes import BBox, box_fault
from geodit.errors import ImageError
from geodit.imagery.failures import named
from geodit.imagery.resampling import resample
from geodit.imagery.source import Source

if TYPE_CHECKING:
    from geodit.imagery.georeference import Georeference
    from geodit.imagery.opening import Origin

Stamp = tuple[str, int, int, int]
"""A file's name, its size, and when its content and its status last changed."""


@dataclass(frozen=True)
class Tile:
    """RGB pixels [height, width, 3], and the fraction of their region that holds data."""

    pixels: NDArray[np.uint8]
    valid: float


class Scene(AbstractContextManager["Scene"]):
    """An open image, which threads may share.

    Attributes:
        origin: What opens it again.
        georeference: Where its pixels lie on the map, if that is known.
        files: All that its pixels come from; none for an image in memory.
        bands: Those that were asked for, if any.
        stretch: How its values become bytes, unless they are bytes.
        spacing: The metres across and down a pixel, to three figures; None if unknown.
        gsd: The side in metres of a square as large as a pixel.
    """

    def __init__(
        self,
        origin: "Origin",
        source: Source,
        georeference: "Georeference | None" = None,
        files: tuple[str, ...] = (),
    ) -> None:
        self.name, self.origin, self.georeference, self.files = origin.name, origin, georeference, files
        self.width, self.height = self.size = source.size
        self._source: Source | None = source
        self.bands = None if origin.bands is None else tuple(map(int, origin.bands))
        self.stretch = source.stretch
        self.gsd: float | None = None
        self.spacing: tuple[float, float] | None = None
        measured = georeference.spacing(self.size) if georeference else None
        if measured or origin.gsd:
            across, down = measured or (1, 1)
            side = math.sqrt(across * down)
            self.gsd = origin.gsd or _rounded(side)
            factor = origin.gsd / side if origin.gsd else 1
            self.spacing = _rounded(across * factor), _rounded(down * factor)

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

    def stamps(self) -> tuple[Stamp, ...]:
        """What changes whenever one of its files does."""
        stats = zip(self.files, map(os.stat, self.files), strict=True)
        return tuple((name, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for name, each in stats)

    def close(self) -> None:
        """Release the file or the memory. An image or array that was passed in is left as it is."""
        if self._source is not None:
            self._source.close()
            self._source = None

    def __exit__(self, *_: object) -> None:
        self.close()


def _rounded(metres: float) -> float:
    return float(f"{metres:.3g}")
