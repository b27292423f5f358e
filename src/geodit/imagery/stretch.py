"""From a raster's own values to 8 bits."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

WHITES = (1, 255, 255 * 256, 255 * 257)
"""What white becomes when 8-bit pixels are stored in a wider type."""

HAZE = 0.75
"""The share of a band's dark level that is removed. Less leaves a blue veil; all of it distorts hues."""


@dataclass(frozen=True)
class Stretch:
    """A linear map of each band's ``black`` to ``darkest``, and of a value ``span`` above it to 255."""

    black: tuple[float, ...] = (0,)
    span: float = 255
    darkest: int = 0

    def apply(self, values: NDArray[Any]) -> NDArray[np.uint8]:
        """Bytes for finite values [bands, height, width]."""
        if values.dtype == np.uint8:
            return values
        black = np.array(self.black, dtype=np.float64)[:, None, None]
        shares = (values - black).clip(0, self.span) / self.span
        return (shares * (255 - self.darkest) + self.darkest + 0.5).astype(np.uint8)


def fit_stretch(valid: NDArray[Any]) -> Stretch:
    """The stretch for a sample [bands, pixels] of valid values. What was 8-bit is restored."""
    if valid.size == 0:
        return Stretch()
    values = valid.astype(np.float64)
    for white in WHITES:
        if values.min() >= 0 and white / 256 < values.max() <= white:
            levels = values * (255 / white)
            if np.abs(levels - levels.round()).max() < 0.001:
                return Stretch(span=white)
    dark, median, bright = np.percentile(values, (2, 50, 98), axis=1)
    black = np.minimum(dark, HAZE * dark)
    # The median stays at mid-grey or below, or open water would turn white and take its ships with it.
    span = max((bright - black).max(), 2 * (median - black).max())
    return Stretch(tuple(black.tolist()), float(span) or 1, darkest=1)  # 0 would read as no data
