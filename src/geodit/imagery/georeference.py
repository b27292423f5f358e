"""Where a raster's pixels lie on the ground. Importing this module imports rasterio, which is slow."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import rasterio
from numpy.typing import ArrayLike, NDArray
from rasterio._err import CPLE_BaseError
from rasterio.control import GroundControlPoint
from rasterio.transform import GCPTransformer
from rasterio.warp import transform

Points = NDArray[np.float64]
"""x and y [N, 2]. In pixels, 0, 0 is the top left corner of the top left pixel."""

WGS84, EARTH_CENTRED = "EPSG:4326", "EPSG:4978"
NEWTON_STEPS = 6


@dataclass(frozen=True)
class Georeference:
    """An affine transform, or else control points, which GDAL fits with a polynomial as a GIS does.

    Attributes:
        crs: As WKT, or None if the file names none.
        affine: The six coefficients in rasterio's order.
        controls: Each point's row, column, x and y.
    """

    crs: str | None
    affine: tuple[float, ...] = ()
    controls: tuple[tuple[float, float, float, float], ...] = ()

    @classmethod
    def of(cls, dataset: rasterio.DatasetReader) -> Self | None:
        if not (dataset.transform.is_identity or dataset.transform.is_degenerate):
            return cls(dataset.crs.to_wkt() if dataset.crs else None, tuple(dataset.transform)[:6])
        points, crs = dataset.gcps
        controls = tuple((point.row, point.col, point.x, point.y) for point in points)
        if len(controls) < 3 or np.linalg.matrix_rank(np.subtract(controls, controls[0])[:, :2]) < 2:
            return None
        return cls(crs.to_wkt() if crs else None, controls=controls)

    def to_map(self, pixels: ArrayLike) -> Points:
        points = np.asarray(pixels, dtype=np.float64).reshape(-1, 2)
        if self.affine:
            matrix = np.reshape(self.affine, (2, 3))
            return points @ matrix[:, :2].T + matrix[:, 2]
        if not len(points):
            return points
        with rasterio.Env(), GCPTransformer([GroundControlPoint(*each) for each in self.controls]) as fit:
            return np.column_stack(fit.xy(points[:, 1], points[:, 0], offset="ul"))

    def to_pixels(self, places: ArrayLike) -> Points:
        """The exact inverse of ``to_map``, which GDAL's own inverse polynomial is not."""
        targets = np.asarray(places, dtype=np.float64).reshape(-1, 2)
        middle = np.mean(self.controls, axis=0)[1::-1] if self.controls else 0
        pixels = np.zeros_like(targets) + middle
        for _ in range(NEWTON_STEPS):
            here, right, below = (self.to_map(pixels + step) for step in ((0, 0), (1, 0), (0, 1)))
            slopes = np.stack([right - here, below - here], axis=2)
            pixels += np.linalg.solve(slopes, (targets - here)[..., None])[..., 0]
        return pixels

    def spacing(self, size: tuple[int, int]) -> tuple[float, float] | None:
        """The metres across and down the central pixel; None without a CRS that is tied to the Earth.

        Measuring in Earth-centred coordinates makes degrees, feet, Mercator's scale and rotation one case.
        """
        if not self.crs:
            return None
        xs, ys = self.to_map(np.add([(0, 0), (1, 0), (0, 1)], np.divide(size, 2))).T
        try:
            centre, across, down = np.transpose(transform(self.crs, EARTH_CENTRED, xs, ys, [0, 0, 0]))
        except CPLE_BaseError:  # a site grid, or coordinates that the CRS doesn't cover
            return None
        width, height = math.dist(centre, across), math.dist(centre, down)
        return (width, height) if 0 < width * height < math.inf else None


def reproject(places: Points, source: str | None, target: str | None) -> Points:
    """Coordinates in another CRS, x or longitude first. They stay as they are if either CRS is unknown."""
    if source is None or target is None or source == target or not len(places):
        return places
    try:
        with rasterio.Env():
            return np.column_stack(transform(source, target, places[:, 0], places[:, 1]))
    except CPLE_BaseError:
        return np.full_like(places, np.nan)
