"""Georeferenced files for tests."""

import numpy as np
import rasterio
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine

UTM = {"crs": "EPSG:32611", "transform": Affine(0.5, 0, 500_000, 0, -0.5, 4_000_000)}
BENT = [
    GroundControlPoint(
        row, col, 500_000 + 0.5 * col + 2e-5 * row**2, 4_000_000 - 0.5 * row + 3e-5 * row * col
    )
    for row in (0, 100, 200, 300)
    for col in (0, 100, 200, 300)
]
PLACEMENTS = {
    "UTM": UTM,
    "rotated": UTM | {"transform": Affine(0.4, 0.3, 500_000, 0.3, -0.4, 4_000_000)},
    "south up": UTM | {"transform": Affine(0.5, 0, 500_000, 0, 0.5, 4_000_000)},
    "degrees": {"crs": "EPSG:4326", "transform": Affine(8.96e-6, 0, 10, 0, -4.49e-6, 60)},
    "Mercator": {"crs": "EPSG:3857", "transform": Affine(1, 0, 0, 0, -1, 8_399_738)},
    "feet": {"crs": "EPSG:2263", "transform": Affine(1.64, 0, 1_000_000, 0, -1.64, 200_000)},
    "control points": {"crs": "EPSG:32611", "gcps": BENT},
}
"""All at half a metre a pixel."""


def write(path, image, placement=UTM, **profile):
    pixels = np.atleast_3d(np.asarray(image))
    height, width, count = pixels.shape
    shape = {"width": width, "height": height, "count": count, "dtype": pixels.dtype}
    with rasterio.open(path, "w", **{"driver": "GTiff", **shape, **placement, **profile}) as file:
        file.write(pixels.transpose(2, 0, 1))
    return path


def at(metres, down=None):
    """UTM at another resolution."""
    return UTM | {"transform": Affine(metres, 0, 500_000, 0, -(down or metres), 4_000_000)}
