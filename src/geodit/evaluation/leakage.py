"""Finding test images that a model has seen in training."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from geodit.imagery.fingerprint import FINGERPRINT_BYTES, fingerprint

MAX_DISTANCE = 48
"""Bits of 256 in which copies may differ. Unrelated pictures differ in about 128, and seldom in under 70."""


def find_leaks(
    test_images: Sequence[Path], known: NDArray[np.uint8], bands: Sequence[int] | None = None
) -> list[Path]:
    """The images that are copies of one with a known fingerprint [N, bytes], each listed once."""
    return [image for image in dict.fromkeys(test_images) if is_known(known, fingerprint(image, bands))]


def is_known(known: NDArray[np.uint8], mark: bytes) -> bool:
    """Whether a fingerprint is that of a copy of a known image."""
    table = np.ascontiguousarray(known).reshape(-1, FINGERPRINT_BYTES).view(np.uint64)
    bits = np.frombuffer(mark, dtype=np.uint64)
    if np.bitwise_count(bits).sum() <= MAX_DISTANCE:  # as good as blank: nothing tells it from other blanks
        return False
    return bool((np.bitwise_count(table ^ bits).sum(axis=1) <= MAX_DISTANCE).any())
