"""The size of a raster's pixels on the ground."""

import math

import numpy as np
import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.transform import from_gcps, xy
from rasterio.warp import transform

EARTH_CENTRED = "EPSG:4978"


def ground_resolution(dataset: rasterio.DatasetReader) -> float | None:
    """The side in metres, to three figures, of a square as large as the central pixel; None if unknown.

    Measuring in Earth-centred coordinates makes degrees, feet, Mercator's scale and rotation one case.
    """
    crs, to_map = dataset.crs, dataset.transform
    if to_map.is_identity:
        points, crs = dataset.gcps
        if len(points) < 3:
            return None
        to_map = from_gcps(points)
    if not crs:
        return None
    row, column = dataset.height // 2, dataset.width // 2
    xs, ys = xy(to_map, [row, row, row + 1], [column, column + 1, column])
    try:
        centre, across, down = np.transpose(transform(crs, EARTH_CENTRED, xs, ys, [0, 0, 0]))
    except CPLE_BaseError:  # a site grid, or coordinates that the CRS doesn't cover
        return None
    metres = math.sqrt(np.linalg.norm(np.cross(across - centre, down - centre)))
    return float(f"{metres:.3g}") if 0 < metres < math.inf else None
