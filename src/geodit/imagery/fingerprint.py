"""A perceptual fingerprint, which copies of one picture share in all but a few bits."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.fft import dctn

from geodit.imagery.opening import open_scene

FINGERPRINT_BYTES = 32
_THUMBNAIL = (64, 64)
_FREQUENCIES = 16  # along each side, one bit for each pair
_ROUNDING_NOISE = 1e-5


def fingerprint(image: Path, bands: Sequence[int] | None = None) -> bytes:
    """The signs of the lowest spatial frequencies of an image's brightness.

    Signs ignore contrast, so the faint texture of a desert identifies it as well as streets do a town.
    Checkpoints store fingerprints: a change here makes theirs useless.
    """
    with open_scene(image, bands=bands) as scene:
        thumbnail = scene.read(None, _THUMBNAIL).pixels.mean(axis=2)
    # Row and column 0 are left out: they hold the stripes and gradients that unrelated scenes share.
    spectrum = dctn(thumbnail, norm="ortho")[1 : _FREQUENCIES + 1, 1 : _FREQUENCIES + 1]
    return np.packbits(spectrum > _ROUNDING_NOISE * np.abs(thumbnail).max()).tobytes()


def fingerprint_table(marks: Iterable[bytes]) -> NDArray[np.uint8]:
    """Fingerprints as rows [N, bytes]."""
    return np.frombuffer(bytearray().join(marks), dtype=np.uint8).reshape(-1, FINGERPRINT_BYTES)
