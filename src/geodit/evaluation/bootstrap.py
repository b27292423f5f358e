"""Confidence intervals from resampling images.

A metric is computed once for all samples, as a vector [samples]. Sample 0 is the data as they are.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

_BLOCK = 32


@dataclass(frozen=True)
class Metric:
    """A figure on the papers' scale (times 100), and its 95% interval where there is one."""

    value: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def from_samples(cls, samples: Floats) -> "Metric":
        """Summarise a metric [samples] on the scale of 1, which is NaN where a sample doesn't define it."""
        value, resampled = 100 * float(samples[0]), 100 * samples[1:]
        if np.isnan(resampled).all():
            return cls(value)
        low, high = np.nanpercentile(resampled, [2.5, 97.5]).tolist()
        return cls(value, low, high)


class Bootstrap:
    """Samples of the images, drawn with replacement. The examples of one image stay together."""

    def __init__(self, images: Sequence[Path], resamples: int, seed: int) -> None:
        """``images`` holds the image of each example."""
        names, self._image_of = np.unique([str(image) for image in images], return_inverse=True)
        count = len(names)
        rng, chances = np.random.default_rng(seed), np.full(count, 1 / count)
        self._draws = np.ones((1 + resamples, count), dtype=np.uint8)  # an image is drawn once on average
        for sample in self._draws[1:]:
            sample[:] = rng.multinomial(count, chances)

    def _blocks(self) -> Iterator[NDArray[np.uint8]]:
        return (self._draws[start : start + _BLOCK] for start in range(0, len(self._draws), _BLOCK))

    def apply(self, statistic: Callable[[Floats], Floats]) -> Floats:
        """Compute a statistic [samples, ...] from how often each example is drawn [samples, examples].

        It gets a few samples at a time, which bounds its memory.
        """
        weights = (block[:, self._image_of].astype(np.float64) for block in self._blocks())
        return np.concatenate([statistic(block) for block in weights])

    def total(self, values: ArrayLike) -> Floats:
        """Sum values [examples] or [examples, K] in each sample: [samples] or [samples, K]."""
        by_example = np.asarray(values, dtype=np.float64)
        by_image = np.zeros((self._draws.shape[1], *by_example.shape[1:]))
        np.add.at(by_image, self._image_of, by_example)
        return np.concatenate([block @ by_image for block in self._blocks()])

    def ratio(self, numerators: ArrayLike, denominators: ArrayLike) -> Floats:
        """Divide the totals of two values [examples] in each sample; 0 / 0 is NaN."""
        with np.errstate(invalid="ignore"):
            return self.total(numerators) / self.total(denominators)

    def mean(self, values: ArrayLike) -> Floats:
        """Average values [examples] in each sample."""
        return self.ratio(values, np.ones(len(self._image_of)))
