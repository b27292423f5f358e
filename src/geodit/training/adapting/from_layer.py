"""Examples from a raster and a vector layer that was drawn on it."""

import math
from collections import defaultdict
from itertools import islice
from numbers import Real
from pathlib import Path
from random import Random

import numpy as np
import shapely

from geodit.boxes import BBox, Box, intersections
from geodit.datasets import Example
from geodit.datasets.spellings import unify_spellings
from geodit.errors import DataError, GeoditError
from geodit.imagery import Scene, open_scene
from geodit.imagery.area import Area, find_area
from geodit.imagery.layers import Layer, Shapes, in_pixels, read_layer
from geodit.predict.mapping import LEAST_DATA
from geodit.progress import console
from geodit.training.adapting.blocks import cut_into_blocks
from geodit.training.adapting.holding_out import FEWEST_OBJECTS, SHARE, hold_out, require_enough
from geodit.training.adapting.material import Cutter, Material, Request, squaring

FIELDS = ("label", "class", "class_name", "classname", "category", "type", "species", "name", "class_id")
"""The usual names of the column of classes, likeliest first."""
SMALLEST_CELL, LARGEST_CELL = 32, 256
"""A default cell's side in pixels."""
COVERED = 0.7
"""The share of a cell that a scene's polygon must cover."""
MOST_CELLS = 60
"""Of one class."""


def from_layer(request: Request, cutter: Cutter) -> Material:
    """Objects, or with the task "classify" scenes, that are held out by area."""
    name = str(request.annotations)
    if request.task not in (None, "detect", "classify"):
        raise GeoditError(f"a layer teaches to detect or to classify, not to {request.task}")
    if request.cell is not None and request.task != "classify":
        raise GeoditError("--cell is for --task classify")
    if request.layout or request.images:
        raise GeoditError("--layout and --images are not for a raster with --annotations")
    layer = read_layer(name)
    if not len(layer.shapes):
        raise DataError(f"{name}: has no shapes")
    labels = _labels(layer, name, request.label_field, zones=request.task == "classify")
    with open_scene(request.path, bands=request.bands, gsd=request.gsd) as scene:
        area = None if request.aoi is None else find_area(scene, aoi=request.aoi)
        shapes = in_pixels(layer.shapes, layer.crs, scene)
        if area and request.task == "classify":
            shapes = shapely.intersection(shapes, area.shape)
        kept = _on_data(scene, shapes, area) & ~_grazing(scene, layer.shapes, shapes)
        if not kept.any():
            where = "its area of interest" if area else "the part of it that holds data"
            raise DataError(
                f"{name}: none of its {len(shapes)} shapes lies on {scene.name}, or in {where}; "
                "check that the two belong together, and the layer's CRS"
            )
        if missing := sorted({*labels} - {*labels[kept]}):
            raise DataError(
                f"{name}: the class {missing[0]!r} is empty, since its shapes all miss {scene.name}"
            )
        if not kept.all():
            console.print(f"{name}: {(~kept).sum()} of {len(kept)} shapes miss the imagery, and are left out")
        if request.task == "classify":  # a dissolved layer has one shape a class
            parts, owners = shapely.get_parts(shapes[kept], return_index=True)
            return _scenes(scene, parts, labels[kept][owners], request, cutter)
        bboxes = shapely.bounds(shapes[kept])
        if flat := int((bboxes[:, 2:] - bboxes[:, :2] < 1).any(axis=1).sum()):
            raise DataError(
                f"{name}: {flat} shapes are points or under a pixel wide; draw a box or an outline around "
                "each object, or pass --task classify if they mark scenes"
            )
        boxes = (Box(label, tuple(bbox)) for label, bbox in zip(labels[kept], bboxes.tolist(), strict=True))
        whole = Example(request.path, "detect", boxes=tuple(boxes))
        require_enough(name, "detect", [whole])
        return hold_out("detect", cut_into_blocks(scene, whole, area, cutter))


def _labels(layer: Layer, name: str, field: str | None, zones: bool) -> Shapes:
    """Each shape's class. Objects without a column of classes are one class, named after the layer.

    Of ``zones`` there may be one for each class.
    """
    columns = {key.lower(): key for key in layer.columns}
    cells = {key: [*map(_text, values.tolist())] for key, values in layer.columns.items()}
    likely = [key for key in cells if _repeats(cells[key])]
    if zones:  # a column of one value can't tell two classes apart
        varied = [key for key in cells if len({*cells[key]} - {""}) > 1]
        likely = [key for key in likely if key in varied] or varied or likely
    texts = [key for key in likely if layer.columns[key].dtype == object]
    if field is not None and field.lower() not in columns:
        raise DataError(f"{name}: has no column {field!r}; it has: {', '.join(layer.columns) or 'none'}")
    field = field or next((key for key in FIELDS if columns.get(key) in likely), None)
    if field is None and (len(texts) > 1 or (zones and likely and not texts)):
        raise DataError(f"{name}: name its column of classes with --label-field: {', '.join(layer.columns)}")
    if field is None and not texts:
        file, _, own = name.partition("|layername=")
        console.print(f"{name}: has no column of classes, so all is one class; --label-field names a column")
        return np.full(len(layer.shapes), own or Path(file).stem, dtype=object)
    column = columns[field.lower()] if field else texts[0]
    labels = cells[column]
    if blank := labels.count(""):
        raise DataError(f"{name}: {blank} shapes have no class in the column {column!r}; fill it in for all")
    console.print(f"{name}: the classes are in the column {column!r}")
    spelling = unify_spellings(labels)
    return np.array([spelling[label] for label in labels], dtype=object)


def _text(value: object) -> str:
    if isinstance(value, float):  # as whole numbers are read if any is missing
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None else str(value).strip()


def _repeats(values: list[str]) -> bool:
    """Whether a column could hold classes: it is not blank, nor a name for each of many shapes."""
    return 0 < len({*values} - {""}) < max(len(values), FEWEST_OBJECTS)


def _on_data(scene: Scene, shapes: Shapes, area: Area | None) -> np.ndarray:
    kept = ~shapely.is_empty(shapes)
    bboxes = shapely.bounds(shapes[kept]) + np.array([-1, -1, 1, 1])
    inside = area.touches(bboxes) if area else np.ones(len(bboxes), dtype=bool)
    kept[kept] = [
        near and scene.read(bbox, (4, 4)).valid > 0 for bbox, near in zip(bboxes, inside, strict=True)
    ]
    return kept


def _grazing(scene: Scene, drawn: Shapes, placed: Shapes) -> np.ndarray:
    """Which polygons an edge leaves less than a pixel of, as when a layer covers more than the raster."""
    bboxes = shapely.bounds(placed)
    thin = bboxes[:, 2:] - bboxes[:, :2] < 1
    at_edge = (bboxes[:, :2] <= 0) | (bboxes[:, 2:] >= scene.size)
    return (shapely.get_dimensions(drawn) == 2) & ((thin & at_edge).any(axis=1) | (shapely.area(placed) == 0))


def _scenes(scene: Scene, shapes: Shapes, labels: Shapes, request: Request, cutter: Cutter) -> Material:
    """Each class's cells, of which those at one end of its extent are held out."""
    size, rng = _cell(scene, shapes, request.cell), Random(0)
    cells: dict[str, list[BBox]] = defaultdict(list)
    for shape, label in zip(shapes, labels, strict=True):
        cells[label] += _cells_in(shape, size, scene, rng)
    train, val = [], []
    for label, bboxes in sorted(cells.items()):
        rng.shuffle(bboxes)
        with_data = (bbox for bbox in bboxes if scene.read(bbox, (4, 4)).valid > LEAST_DATA)
        if not (bboxes := [*islice(with_data, MOST_CELLS)]):
            raise DataError(f"{request.annotations}: the class {label!r} has no cell that holds data")
        axis = int(np.ptp(np.array(bboxes)[:, :2], axis=0).argmax())
        bboxes.sort(key=lambda bbox: bbox[axis])
        count = max(round(SHARE * len(bboxes)), 1)
        val += [(label, bbox) for bbox in bboxes[-count:]]
        train += [(label, bbox) for bbox in bboxes[:-count]]
    held = [bbox for _, bbox in val]
    train = [
        (label, bbox) for label, bbox in train if intersections(bbox, held).max() < 0.05 * math.prod(size)
    ]
    parts = [
        [cutter.cut(scene, bbox, Example(request.path, "classify", answers=(label,))) for label, bbox in part]
        for part in (train, val)
    ]
    where = f"{request.annotations}, in cells of {size[0]} pixels (a smaller --cell gives more)"
    require_enough(where, "classify", parts[0] + parts[1])
    return Material("classify", *parts)


def _cell(scene: Scene, shapes: Shapes, metres: float | None) -> tuple[int, int]:
    """A cell's width and height. By default it is a usual polygon's, but all make 40 cells or more."""
    if metres is None:
        sides = np.sqrt(shapely.area(shapes))
        side = np.clip(np.median(sides), SMALLEST_CELL, LARGEST_CELL) if sides.any() else LARGEST_CELL / 2
        side = max(min(side, math.sqrt((sides**2).sum() / 40)) if sides.any() else side, SMALLEST_CELL)
        across, down = squaring(scene)
        return round(side / across), round(side / down)
    if not (isinstance(metres, Real) and 0 < metres < 1e8 and scene.spacing):
        raise GeoditError("--cell needs a positive number of metres, and a known resolution or --gsd")
    return max(round(metres / scene.spacing[0]), 1), max(round(metres / scene.spacing[1]), 1)


def _cells_in(shape: shapely.Geometry, size: tuple[int, int], scene: Scene, rng: Random) -> list[BBox]:
    """Cells side by side in a polygon; or one around it, if it is a point or too small for any."""
    (x1, y1, x2, y2), (width, height) = shape.bounds, size
    across, down = math.ceil((x2 - x1) / width), math.ceil((y2 - y1) / height)
    places = rng.sample(range(across * down), min(across * down, 50 * MOST_CELLS))
    corners = [
        (round(x1) + width * (place % across), round(y1) + height * (place // across)) for place in places
    ]
    cells: list[BBox] = [(x, y, x + width, y + height) for x, y in corners]
    cells = [c for c in cells if shape.intersection(shapely.box(*c)).area >= COVERED * width * height]
    if cells:
        return cells
    centre = shape.representative_point()
    x = round(max(min(centre.x - width / 2, scene.width - width), 0))
    y = round(max(min(centre.y - height / 2, scene.height - height), 0))
    return [(x, y, x + width, y + height)]
