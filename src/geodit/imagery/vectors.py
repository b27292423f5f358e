"""Boxes as features on the map, and the bytes of the files that a GIS opens."""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyogrio
import shapely
from numpy.typing import NDArray
from rasterio._err import CPLE_BaseError
from rasterio.warp import transform_geom

from geodit.errors import GeoditError
from geodit.imagery.failures import quiet
from geodit.imagery.georeference import WGS84, Georeference

Columns = Mapping[str, NDArray[Any]]

CSV_GEOMETRY = "_WKT_EPSG_4326"
"""GDAL, and so QGIS, takes a column of this name for the shapes and their CRS."""
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


@dataclass(frozen=True)
class Features:
    """Shapely polygons [N], their attributes, and their CRS."""

    shapes: NDArray[np.object_]
    columns: Columns
    crs: str | None


def outlines(
    bboxes: Sequence[Any], georeference: Georeference | None, crs: str | None
) -> NDArray[np.object_]:
    """Anticlockwise polygons through all four corners of boxes, in ``crs``, or else in pixels."""
    corners = np.asarray(bboxes, dtype=np.float64).reshape(-1, 4)[:, [0, 1, 0, 3, 2, 3, 2, 1]].reshape(-1, 2)
    shapes = shapely.polygons((georeference.to_map(corners) if georeference else corners).reshape(-1, 4, 2))
    if len(shapes) and georeference and crs and georeference.crs != crs:
        try:  # this also splits what crosses the antimeridian
            moved = transform_geom(georeference.crs, crs, list(shapes))
        except CPLE_BaseError as error:
            raise GeoditError(f"the raster's CRS can't be converted to the layer's: {error}") from error
        shapes = np.array([shapely.geometry.shape(each) for each in moved])
    return np.asarray(shapely.orient_polygons(shapes))


def geopackage(features: Features, name: str) -> bytes:
    # Version 1.2 opens without a warning in the GDAL of long-term QGIS and Linux releases.
    # The format keeps names that start with "gpkg" for itself, and GDAL refuses most punctuation in front.
    name = re.sub(r"^(gpkg|sqlite_|\W)", r"layer_\1", name, flags=re.IGNORECASE)
    return _through_gdal(features, name, "GPKG", dataset_options={"VERSION": "1.2"})


def geojson(features: Features, name: str) -> bytes:
    options = {"RFC7946": "YES", "COORDINATE_PRECISION": "10", "SIGNIFICANT_FIGURES": "15"}
    return _through_gdal(features, name, "GeoJSON", layer_options=options)


def geoparquet(features: Features, name: str) -> bytes:
    import geopandas

    columns = {
        key: values.astype(str) if values.dtype == object else values
        for key, values in features.columns.items()
    }
    table = geopandas.GeoDataFrame(columns, geometry=geopandas.GeoSeries(features.shapes, crs=features.crs))
    stored = io.BytesIO()
    table.astype({key: "string" for key, values in columns.items() if values.dtype.kind == "U"}).to_parquet(
        stored
    )
    return stored.getvalue()


def csv(features: Features, name: str) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    columns = {
        key: np.array([("'" * text.startswith(FORMULA_STARTS)) + text for text in values], dtype=object)
        if values.dtype == object
        else values
        for key, values in features.columns.items()
    }
    if features.crs == WGS84:
        centres = shapely.point_on_surface(features.shapes)
        columns |= {"longitude": shapely.get_x(centres).round(8), "latitude": shapely.get_y(centres).round(8)}
        columns[CSV_GEOMETRY] = shapely.to_wkt(features.shapes, rounding_precision=10).astype(object)
    stored = io.BytesIO()
    options = {"WRITE_BOM": "YES", "STRING_QUOTING": "IF_NEEDED"}
    pyogrio.raw.write(
        stored, None, [*columns.values()], [*columns], layer=name, driver="CSV", layer_options=options
    )
    return stored.getvalue()


def _through_gdal(features: Features, name: str, driver: str, **options: Mapping[str, str]) -> bytes:
    """Written in memory, because some of GDAL's drivers don't report a full disk."""
    split = bool((shapely.get_type_id(features.shapes) == shapely.GeometryType.MULTIPOLYGON).any())
    stored = io.BytesIO()
    with quiet():  # pyogrio warns of a layer without a CRS
        pyogrio.raw.write(
            stored,
            shapely.to_wkb(features.shapes),
            [*features.columns.values()],
            [*features.columns],
            layer=name,
            driver=driver,
            geometry_type="MultiPolygon" if split else "Polygon",
            promote_to_multi=split,
            crs=features.crs,
            **options,
        )
    return stored.getvalue()
