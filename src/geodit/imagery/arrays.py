"""NumPy arrays as stacks of bands."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geodit.boxes import BBox
from geodit.errors import ImageError
from geodit.imagery.composite import Stack, Values, evenly

MAX_BANDS = 16
"""A longer axis is taken for a side of the image."""


class Array(Stack):
    """An array [height, width], [height, width, bands] or [bands, height, width], masked or not."""

    def __init__(self, array: NDArray[Any], band_axis: int | None = None) -> None:
        if array.ndim not in (2, 3) or array.size == 0:
            raise ImageError(f"shape {array.shape} is not an image: pass HxW, HxWxC or CxHxW")
        if array.dtype.kind not in "buif":
            raise ImageError(f"holds {array.dtype}, not real numbers")
        if array.ndim == 2:
            self._bands = array[None]
        else:
            self._bands = np.moveaxis(array, band_axis or _band_axis(array.shape), 0)
        count, height, width = self._bands.shape
        self.size = (width, height)
        self.dtype = array.dtype
        self.descriptions = [""] * count
        self.tags = [""] * (count - 1) + ["alpha" if count in (2, 4) else ""]
        if count == 4 and array.dtype == np.uint8:  # RGBA and RGB with near-infrared both start so
            self.tags[:3] = ["red", "green", "blue"]

    def read(self, bands: Sequence[int], bbox: BBox, size: tuple[int, int]) -> Values:
        x1, y1, x2, y2 = bbox
        part = self._bands[:, int(y1) : int(y2), int(x1) : int(x2)]
        if part.shape[:0:-1] != size:
            part = part[:, evenly(part.shape[1], size[1])[:, None], evenly(part.shape[2], size[0])]
        return np.ma.asarray(part[[band - 1 for band in bands]])

    def close(self) -> None:
        del self._bands


def _band_axis(shape: tuple[int, ...]) -> int:
    """Whether bands come first or last: 3 or 4 is the likeliest count, then any that is small."""
    for counts in ((3, 4), range(1, MAX_BANDS + 1)):
        first, last = shape[0] in counts, shape[2] in counts
        if first != last:
            return 0 if first else 2
        if first:
            break
    raise ImageError(f"shape {shape} could be HxWxC or CxHxW: pass a PIL image, or only three of the bands")
