"""Results' boxes as features on the map. Importing this module imports GDAL, which is slow."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from geodit.imagery.georeference import WGS84
from geodit.imagery.vectors import Features, outlines
from geodit.predict.results import Result


def as_features(results: Sequence[Result], in_degrees: bool) -> Features:
    """One feature a box, in WGS 84 or the first raster's CRS; in each one's own grid if any has no CRS."""
    systems = [result.georeference.crs if result.georeference else None for result in results]
    crs = (WGS84 if in_degrees else systems[0]) if all(systems) else None
    shapes = [outlines([box.bbox for box in each.boxes], each.georeference, crs) for each in results]
    rows = [(result, box) for result in results for box in result.boxes]
    texts = {
        "label": [box.label for _, box in rows],
        "source": [result.image.encode(errors="backslashreplace").decode() for result, _ in rows],
        "tile": [" ".join(f"{x:.0f}" for x in box.tile or ()) for _, box in rows],
        "prompt": [result.prompt for result, _ in rows],
    }
    label, *rest = ((key, np.array(values, dtype=object)) for key, values in texts.items())
    score = "score", np.array([box.score for _, box in rows], dtype=float).round(4)
    corners = np.array([box.bbox for _, box in rows], dtype=float).reshape(-1, 4).round(2).T
    columns = dict([label, score, *rest, *zip(("x1", "y1", "x2", "y2"), corners, strict=True)])
    return Features(np.concatenate(shapes), columns, crs)


def geo_interface(result: Result) -> dict[str, Any]:
    """A GeoJSON feature collection, in WGS 84."""
    features = as_features([result], in_degrees=True)
    rows = zip(*(values.tolist() for values in features.columns.values()), strict=True)
    return {
        "type": "FeatureCollection",
        "features": [
            {
                "type": "Feature",
                "geometry": shapely.geometry.mapping(shape),
                "properties": dict(zip(features.columns, row, strict=True)),
            }
            for shape, row in zip(features.shapes, rows, strict=True)
        ],
    }
