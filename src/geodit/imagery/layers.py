"""Vector layers that users drew, in a scene's pixels."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import shapely
from numpy.typing import NDArray
from pyogrio.errors import DataLayerError, DataSourceError

from geodit.errors import DataError, ImageError
from geodit.imagery.failures import NOT_UTF8, quiet
from geodit.imagery.georeference import reproject
from geodit.imagery.scene import Scene

Shapes = NDArray[np.object_]
"""Shapely geometries [N]."""

UNDEFINED = r'(?i)\w+\["Undefined (geographic|Cartesian) SRS"'
"""What a GeoPackage has in place of no CRS."""
TABLES = "; a table must be UTF-8, and start with a header that has a column named WKT"
FARTHEST = 1e12
SEGMENTS = 64
"""A raster's side is cut into this many pieces, since a straight line bends in another CRS."""


@dataclass(frozen=True)
class Layer:
    """Shapes, their attributes by column, and their CRS if it is known."""

    shapes: Shapes
    columns: dict[str, NDArray[Any]]
    crs: str | None


def read_layer(name: str | os.PathLike[str]) -> Layer:
    """The only layer of a local file, or the one that ``file|layername=NAME`` names, as in QGIS."""
    file, _, layer = os.fsdecode(name).partition("|layername=")
    if not os.path.exists(file):  # noqa: PTH110 (never raises)
        raise DataError(f"{file}: no such file")
    path, is_table = str(Path(file).absolute()), file.lower().endswith((".csv", ".tsv"))
    if os.name == "posix" and re.search("[!;]", path):  # pyogrio would cut it there, as a URL
        path = f"/vsisubfile/0,{path}"
    try:
        with quiet():
            spatial = [str(each) for each, kind in pyogrio.list_layers(path) if kind]
            if layer not in spatial and (layer or len(spatial) != 1):
                choice = f"name one of its layers, as in '{file}|layername=NAME': {', '.join(spatial)}"
                lack = "has no layer with shapes" + TABLES * is_table
                raise DataError(f"{file}: {choice if spatial else lack}")
            about, _, shapes, values = pyogrio.raw.read(path, layer=layer or spatial[0], force_2d=True)
    except (DataSourceError, DataLayerError) as error:
        raise DataError(f"{file}: can't be read as a vector layer: {str(error).split(';')[0]}") from error
    except UnicodeEncodeError as error:
        raise DataError(f"{file}: {NOT_UTF8}") from error
    except UnicodeDecodeError as error:
        raise DataError(f"{file}: its text is not {error.encoding}; save it again as UTF-8") from error
    columns = dict(zip(about["fields"], values, strict=True))
    crs = None if re.match(UNDEFINED, about["crs"] or "") else about["crs"]
    return _without_blanks(Layer(shapely.from_wkb(shapes, on_invalid="fix"), columns, crs), file, is_table)


def _without_blanks(layer: Layer, file: str, is_table: bool) -> Layer:
    """Without empty rows, and without a table's column of WKT. GDAL gives None for a shape it can't parse."""
    shapeless = shapely.is_missing(layer.shapes)
    kept = ~shapeless
    for row in np.flatnonzero(shapeless):
        cells = (values[row] for values in layer.columns.values())
        kept[row] = any(str(cell).strip() not in ("", "None", "nan") for cell in cells)
    if (unread := np.flatnonzero(kept & shapeless)).size and (is_table or shapeless.all()):
        raise DataError(f"{file}: feature {unread[0] + 1} has no readable shape")
    names = [name for name in layer.columns if not (is_table and re.fullmatch("(?i)wkt|_wkt.*", name))]
    return Layer(layer.shapes[kept], {name: layer.columns[name][kept] for name in names}, layer.crs)


def in_pixels(shapes: Shapes, crs: str | None, scene: Scene) -> Shapes:
    """The parts of shapes that lie on a scene; empty for those that miss it.

    Without a ``crs`` they are in the scene's own coordinates, which are pixels if it has no other.
    """
    georeference, frame = scene.georeference, shapely.box(0, 0, scene.width, scene.height)
    if not (np.abs(shapely.get_coordinates(shapes)) < FARTHEST).all():
        raise DataError("a shape has a coordinate that is not a number, or lies off any map")
    shapes = shapely.make_valid(np.where(shapely.is_missing(shapes), shapely.Polygon(), shapes))
    if crs and not (georeference and georeference.crs):
        raise ImageError(f"{scene.name}: has no CRS, so shapes in a CRS can't be placed on it")
    if georeference is None:
        return shapely.intersection(shapes, frame)
    outline = shapely.get_coordinates(shapely.segmentize(frame, max(scene.width, scene.height) / SEGMENTS))
    outline = reproject(georeference.to_map(outline), georeference.crs, crs)
    if not np.isfinite(outline).all():
        raise ImageError(f"{scene.name}: lies where the CRS of the shapes is not defined")
    # Shapes are cut in their own CRS, since their far parts may have no place in the scene's.
    footprint = shapely.make_valid(shapely.Polygon(outline))
    piece = footprint.length / 4 / SEGMENTS
    near = shapely.segmentize(shapely.intersection(shapes, footprint.buffer(piece / 8)), piece)
    placed = shapely.transform(near, lambda xy: georeference.to_pixels(reproject(xy, crs, georeference.crs)))
    return shapely.intersection(shapely.make_valid(placed), frame)
