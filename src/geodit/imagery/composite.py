"""A stack of bands shown as RGB: the choice of bands, their stretch and what counts as no data."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from geodit.boxes import BBox
from geodit.imagery.bands import check_bands, choose_bands
from geodit.imagery.source import Source, Window
from geodit.imagery.stretch import Stretch, fit_stretch

Values = np.ma.MaskedArray[Any, Any]
"""Stored values [bands, height, width], masked where they are declared as no data."""

SAMPLE_SIDE = 1024
"""Statistics come from an even grid of at most this many rows and columns."""


def evenly(length: int, count: int) -> NDArray[np.int64]:
    """The pixels at the centres of ``count`` equal parts of a row or column, as GDAL picks them."""
    return ((np.arange(count) + 0.5) * length / count).astype(np.int64)


class Stack(ABC):
    """Bands as they are stored, each with a colour tag and a description."""

    size: tuple[int, int]
    dtype: np.dtype[Any]
    tags: list[str]
    descriptions: list[str]
    overviews: Sequence[int] = ()

    @abstractmethod
    def read(self, bands: Sequence[int], bbox: BBox, size: tuple[int, int]) -> Values:
        """The values of ``bands`` (from 1) nearest to an even grid of ``size`` over a region."""

    @abstractmethod
    def close(self) -> None:
        """Release the file or the memory."""

    def palette(self, band: int) -> NDArray[np.uint8] | None:
        """The colours [values, 3] that a band's values stand for, if they do."""
        return None

    def sample(self, bands: Sequence[int]) -> Values:
        """Values from all over the image."""
        width, height = self.size
        return self.read(bands, (0, 0, width, height), (min(width, SAMPLE_SIDE), min(height, SAMPLE_SIDE)))


@dataclass(frozen=True)
class Composite:
    """One or three bands of a stack, in colours that are fixed for all reads."""

    stack: Stack
    size: tuple[int, int]
    bands: list[int]
    alpha: list[int]
    colours: Stretch | NDArray[np.uint8]

    @property
    def stretch(self) -> Stretch | None:
        return self.colours if isinstance(self.colours, Stretch) and self.colours != Stretch() else None

    def crop(self, window: Window) -> Image.Image:
        left, top, right, bottom = window
        (width, height), (columns, rows) = self.stack.size, self.size
        bbox = (left * width / columns, top * height / rows, right * width / columns, bottom * height / rows)
        read = self.stack.read(self.bands + self.alpha, bbox, (right - left, bottom - top))
        values, valid = _split(read, len(self.bands))
        if isinstance(self.colours, Stretch):
            shown = self.colours.apply(np.where(valid, values, 0)) * (valid & values.any(axis=0))
        else:
            shown = self.colours.T.take(values[0], axis=1, mode="clip") * valid
        return Image.merge("RGB", [Image.fromarray(band) for band in shown] * (3 // len(shown)))

    def overview(self, factor: float) -> Source:
        stored = max((level for level in self.stack.overviews if level <= factor), default=1)
        return replace(self, size=(max(self.size[0] // stored, 1), max(self.size[1] // stored, 1)))

    def close(self) -> None:
        self.stack.close()


def compose(stack: Stack, bands: Sequence[int] | None) -> Composite:
    """Show a stack in the given bands, or in natural colour."""
    alpha = _find_alpha(stack)
    if bands is None:
        chosen = choose_bands(stack.tags, stack.descriptions, alpha)
    else:
        chosen = check_bands(bands, len(stack.tags))
    masks = [] if alpha is None or alpha in chosen else [alpha]
    palette = stack.palette(chosen[0]) if len(chosen) == 1 else None
    colours = _fit(stack, chosen, masks) if palette is None else palette
    return Composite(stack, stack.size, chosen, masks, colours)


def _find_alpha(stack: Stack) -> int | None:
    """The band that is tagged as alpha and also looks like it: opaque nearly wherever it isn't clear.

    The tag alone says little, since GDAL gives it to any fourth 8-bit band, near-infrared included.
    """
    if "alpha" not in stack.tags[1:]:
        return None
    band = stack.tags.index("alpha", 1) + 1
    if any(word in stack.descriptions[band - 1].lower() for word in ("nir", "infra")):
        return None
    values = stack.sample([band]).data
    covered = values[values > 0]
    return band if 2 * np.isin(covered, (1, 255, 65535)).sum() >= covered.size else None


def _fit(stack: Stack, bands: list[int], alpha: list[int]) -> Stretch:
    if stack.dtype == np.uint8:
        return Stretch()
    sample = stack.sample(bands + alpha)
    values, valid = _split(sample, len(bands))
    complete = ~np.ma.getmaskarray(sample)[: len(bands)].any(axis=0)
    return fit_stretch(values[:, valid & complete & values.any(axis=0)])


def _split(read: Values, count: int) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The first ``count`` bands, and where [height, width] they aren't all nodata, NaN or transparent."""
    values, alpha = read.data[:count], read.data[count:]
    declared = np.asarray(np.ma.getmaskarray(read)[:count].all(axis=0))
    return values, ~declared & np.isfinite(values).all(axis=0) & (alpha > 0).all(axis=0)
