"""Filling the parts of a tile that hold no data."""

import numpy as np
from numpy.typing import NDArray

NOTICEABLE = 0.02
"""A smaller share of black is left, as shadow."""


def fill_gaps(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """RGB [height, width, 3] in which each black pixel shows its mirror image across the nearest data."""
    empty = ~pixels.any(axis=2)
    if empty.mean() < NOTICEABLE:
        return pixels
    from scipy import ndimage

    fringed = ndimage.binary_dilation(empty)  # resampling darkens a gap's neighbours
    if fringed.all():
        return pixels
    nearest = ndimage.distance_transform_edt(fringed, return_distances=False, return_indices=True)
    last = np.reshape(empty.shape, (2, 1, 1)) - 1
    mirrored = (2 * nearest - np.indices(empty.shape)).clip(0, last)
    return pixels[tuple(np.where(fringed[tuple(mirrored)], nearest, mirrored))]
