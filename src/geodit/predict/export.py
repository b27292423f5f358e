"""Results as files: layers for a GIS, a picture with labelled boxes, or COCO."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PIL.Image import Image

from geodit.errors import GeoditError, ImageError
from geodit.extras import require
from geodit.files import atomic, refuse_existing
from geodit.imagery import ImageInput
from geodit.imagery.drawing import draw_boxes
from geodit.imagery.opening import Origin
from geodit.predict.results import Result

if TYPE_CHECKING:
    from geodit.imagery.georeference import Georeference

PICTURES = (".png", ".jpg", ".jpeg")
LAYERS = {
    ".gpkg": "geopackage",
    ".geojson": "geojson",
    ".parquet": "geoparquet",
    ".geoparquet": "geoparquet",
    ".csv": "csv",
}
"""The function of ``imagery.vectors`` that writes each."""


def check_destination(path: Path, images: int, overwrite: bool) -> None:
    """Fail before any work if the results of so many images can't go to ``path``."""
    suffix = path.suffix.lower()
    if suffix not in (".json", *PICTURES, *LAYERS):
        raise GeoditError(
            f"{path}: can't tell the format; end the name in .gpkg, .geojson, .parquet, .csv, .json (COCO), "
            ".png or .jpg"
        )
    if suffix in PICTURES and images != 1:
        raise GeoditError(f"{path}: a picture shows one image, not {images}; write .gpkg or .json instead")
    if LAYERS.get(suffix) == "geoparquet":
        require("parquet", "geopandas", "pyarrow")
    refuse_existing(path, overwrite)
    folder = next(filter(os.path.exists, path.absolute().parents))  # unlike pathlib's, these never raise
    if os.path.isdir(path) or not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):  # noqa: PTH112
        raise GeoditError(f"{path}: can't be written: it is a folder, or lies where no file can be made")


def check_places(path: Path, images: Sequence[ImageInput]) -> None:
    """Fail before any work if an image can't be put on the map. Unreadable ones are reported later."""
    for image in images if LAYERS.get(path.suffix.lower(), "csv") != "csv" else ():
        with suppress(ImageError):
            origin = Origin(image)
            _check_placed(path, origin.name, origin.georeference(), len(images) == 1)


def _check_placed(path: Path, name: str, georeference: "Georeference | None", alone: bool) -> None:
    """Fail if an image lacks the place on the map that a format needs.

    A GeoPackage or GeoParquet file of one raster ``alone`` can hold a grid that has no CRS.
    """
    kind = LAYERS.get(path.suffix.lower(), "csv")
    if kind != "csv" and not (georeference and (georeference.crs or (alone and kind != "geojson"))):
        raise GeoditError(
            f"{name}: has no CRS, which {path.name} needs; georeference it, or write .csv, .json or .png, "
            "which hold pixels"
        )


def save_results(
    results: Result | Sequence[Result],
    path: str | Path,
    *,
    image: ImageInput | None = None,
    bands: Sequence[int] | None = None,
    overwrite: bool = False,
) -> None:
    """Write boxes as a layer (.gpkg, .geojson, .parquet, .csv) or COCO (.json), or draw them (.png, .jpg).

    Args:
        image, bands: What to draw on, if not on the image and bands that gave the results.
    """
    listed, path = [results] if isinstance(results, Result) else results, Path(path)
    groups, suffix = _by_image(listed), path.suffix.lower()
    check_destination(path, len(groups), overwrite)
    with atomic(path, overwrite=overwrite) as scratch:
        if suffix in LAYERS:
            scratch.write_bytes(_layer(listed, path, alone=len(groups) == 1))
        elif suffix == ".json":
            scratch.write_text(json.dumps(_coco(groups)), encoding="utf-8")
        else:
            draw_results(listed, image, bands).save(scratch)
        if suffix == ".gpkg" and overwrite:  # SQLite would replay the old file's log onto the new one
            for log in ("wal", "shm", "journal"):
                Path(f"{path}-{log}").unlink(missing_ok=True)


def draw_results(
    results: Sequence[Result], image: ImageInput | None = None, bands: Sequence[int] | None = None
) -> Image:
    """One image with the boxes of all results about it."""
    first = results[0]
    origin = first.origin or Origin(first.image)
    with Origin(origin.image if image is None else image, bands or origin.bands).open() as scene:
        return draw_boxes(scene, [box for result in results for box in result.boxes], filled=first.cells)


def _layer(results: Sequence[Result], path: Path, alone: bool) -> bytes:
    from geodit.imagery import vectors
    from geodit.predict.features import as_features

    if not results:
        raise GeoditError(f"{path}: there are no results, and so no CRS for it")
    for result in results:
        _check_placed(path, result.image, result.georeference, alone)
    kind = LAYERS[path.suffix.lower()]
    return bytes(
        getattr(vectors, kind)(as_features(results, in_degrees=kind in ("geojson", "csv")), path.stem)
    )


def _by_image(results: Sequence[Result]) -> list[list[Result]]:
    """Runs of results about one image. Arrays all have one name, so a repeated prompt starts a run too."""
    groups: list[list[Result]] = []
    for result in results:
        if not groups or any(
            each.image != result.image or each.prompt == result.prompt for each in groups[-1]
        ):
            groups.append([])
        groups[-1].append(result)
    return groups


def _coco(groups: Sequence[Sequence[Result]]) -> dict[str, Any]:
    labels = sorted({box.label for group in groups for result in group for box in result.boxes})
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, group in enumerate(groups, start=1):
        width, height = group[0].size
        images.append({"id": number, "file_name": group[0].image, "width": width, "height": height})
        for result, box in ((each, one) for each in group for one in each.to_dict()["boxes"]):
            x1, y1, x2, y2 = box["bbox"]
            annotation = {
                "id": len(annotations) + 1,
                "image_id": number,
                "category_id": labels.index(box["label"]) + 1,
                "bbox": [x1, y1, round(x2 - x1, 2), round(y2 - y1, 2)],
                "area": round((x2 - x1) * (y2 - y1), 2),
                "iscrowd": 0,
                "score": box["score"],
            }
            annotations.append(annotation | ({"prompt": result.prompt} if result.prompt else {}))
    categories = [{"id": number, "name": label} for number, label in enumerate(labels, start=1)]
    return {"images": images, "categories": categories, "annotations": annotations}
