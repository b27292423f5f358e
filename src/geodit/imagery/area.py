"""The part of a scene that a call is about."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from geodit.boxes import BBox, box_fault, intersections
from geodit.errors import GeoditError, ImageError
from geodit.imagery.scene import Scene

AreaInput = Sequence[float] | str | os.PathLike[str] | Any
"""Bounds, a vector file, or anything with a ``__geo_interface__``."""


@dataclass(frozen=True)
class Area:
    """A box in pixels, and the Shapely polygon in it if it is not all of the box.

    ``is_part`` tells an area that was asked for from the whole scene.
    """

    bbox: BBox
    shape: Any = None
    is_part: bool = True

    def touches(self, bboxes: ArrayLike) -> NDArray[np.bool_]:
        """Which of some boxes [N, 4] share ground with it."""
        corners = np.asarray(bboxes, dtype=np.float64).reshape(-1, 4)
        near = intersections(self.bbox, corners)[0] > 0
        if self.shape is not None:
            import shapely

            near[near] = shapely.intersects(
                self.shape, shapely.box(*(corners[near] + [0.5, 0.5, -0.5, -0.5]).T)
            )
        return near

    def holds(self, bboxes: ArrayLike) -> NDArray[np.bool_]:
        """Which of some boxes [N, 4] have their centre in it."""
        xs, ys = np.asarray(bboxes, dtype=np.float64).reshape(-1, 2, 2).mean(axis=1).T
        if self.shape is not None:
            import shapely

            return np.asarray(shapely.intersects_xy(self.shape, xs, ys))
        x1, y1, x2, y2 = self.bbox
        return (x1 <= xs) & (xs <= x2) & (y1 <= ys) & (ys <= y2)


def find_area(scene: Scene, box: Sequence[float] | None = None, aoi: AreaInput | None = None) -> Area:
    """What a ``box`` in pixels and an ``aoi`` on the map leave of a scene."""
    bbox = (0, 0, scene.width, scene.height) if box is None else _clipped(checked_box(box), scene)
    if aoi is None:
        return Area(bbox, is_part=box is not None)
    import shapely

    shape = shapely.intersection(_polygon(aoi, scene), shapely.box(*bbox))
    if shape.area < 1:
        whole = np.array([(0, 0), (scene.width, 0), (0, scene.height), (scene.width, scene.height)])
        corners = scene.georeference.to_map(whole) if scene.georeference else whole
        bounds = ",".join(f"{x:.10g}" for x in (*corners.min(axis=0), *corners.max(axis=0)))
        raise ImageError(f"{scene.name}: the area of interest lies outside it; its own bounds are {bounds}")
    shapely.prepare(shape)
    return Area(shape.bounds, shape)


def checked_box(box: Sequence[float], what: str = "box") -> BBox:
    try:
        x1, y1, x2, y2 = map(float, box)
    except (TypeError, ValueError) as error:
        raise GeoditError(f"the {what} {box!r} is not four numbers x1, y1, x2, y2") from error
    if fault := box_fault((x1, y1, x2, y2)):
        raise GeoditError(fault)
    return x1, y1, x2, y2


def _clipped(box: BBox, scene: Scene) -> BBox:
    """The part of a box that lies in the scene; an error if that is less than half of it."""
    x1, y1, x2, y2 = max(box[0], 0), max(box[1], 0), min(box[2], scene.width), min(box[3], scene.height)
    if max(x2 - x1, 0) * max(y2 - y1, 0) < (box[2] - box[0]) * (box[3] - box[1]) / 2:
        corners = ",".join(f"{x:g}" for x in box)
        raise ImageError(
            f"{scene.name}: the box {corners} lies outside its {scene.width} x {scene.height} pixels"
        )
    return x1, y1, x2, y2


def _polygon(aoi: AreaInput, scene: Scene) -> Any:
    """An area of interest in pixels. Bare coordinates are the scene's own, or else longitude and latitude."""
    import shapely

    from geodit.imagery.georeference import WGS84
    from geodit.imagery.layers import in_pixels, read_layer

    crs = None
    if isinstance(aoi, str | os.PathLike):
        layer = read_layer(aoi)
        shapes, crs = layer.shapes, layer.crs
    elif content := getattr(aoi, "__geo_interface__", aoi if isinstance(aoi, dict) else None):
        try:
            geometries = [each.get("geometry", each) for each in content.get("features", [content])]
            shapes = shapely.get_parts([shapely.geometry.shape(each) for each in geometries if each] or None)
        except (shapely.errors.ShapelyError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise GeoditError(f"the area of interest is not GeoJSON: {error}") from error
        crs = own.to_wkt() if (own := getattr(aoi, "crs", None)) else None  # as GeoPandas has it
    else:
        shapes = np.array([shapely.box(*checked_box(aoi, "area of interest"))])
    shapes = shapes[shapely.get_dimensions(shapes) == 2]
    if not len(shapes):
        raise GeoditError("the area of interest has no polygon")
    shape = shapely.union_all(in_pixels(shapes, crs, scene))
    degrees = (np.abs(shapely.total_bounds(shapes)) <= (180, 90, 180, 90)).all()
    if shape.is_empty and degrees and not crs and scene.gsd and scene.georeference and scene.georeference.crs:
        return shapely.union_all(in_pixels(shapes, WGS84, scene))
    return shape
