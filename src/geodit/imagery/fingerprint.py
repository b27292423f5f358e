"""A perceptual fingerprint, which copies of one picture share in all but a few bits."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy.fft import dctn

from geodit.errors import ImageError

FINGERPRINT_BYTES = 32
_THUMBNAIL = (64, 64)
_FREQUENCIES = 16  # along each side, one bit for each pair
_ROUNDING_NOISE = 1e-5


def fingerprint(image: Path) -> bytes:
    """The signs of the lowest spatial frequencies of an image's brightness.

    Signs ignore contrast, so the faint texture of a desert identifies it as well as streets do a town.
    Checkpoints store fingerprints: a change here makes theirs useless.
    """
    try:
        with Image.open(image) as picture:
            thumbnail = np.asarray(picture.convert("F").resize(_THUMBNAIL, Image.Resampling.LANCZOS))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise ImageError(f"{image}: can't be read: {getattr(error, 'strerror', None) or error}") from error
    # Row and column 0 are left out: they hold the stripes and gradients that unrelated scenes share.
    spectrum = dctn(thumbnail.astype(np.float64), norm="ortho")[1 : _FREQUENCIES + 1, 1 : _FREQUENCIES + 1]
    return np.packbits(spectrum > _ROUNDING_NOISE * np.abs(thumbnail).max()).tobytes()
