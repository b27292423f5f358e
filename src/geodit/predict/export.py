"""Results as files: a picture with labelled boxes, or COCO."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from geodit.errors import GeoditError
from geodit.files import atomic, refuse_existing
from geodit.imagery import ImageInput, open_scene
from geodit.imagery.drawing import draw_boxes
from geodit.predict.results import Result

PICTURES = (".png", ".jpg", ".jpeg")


def check_destination(path: Path, images: int, overwrite: bool) -> None:
    """Fail before any work if the results of so many images can't go to ``path``."""
    if path.suffix.lower() not in (".json", *PICTURES):
        raise GeoditError(f"{path}: can't tell the format; end the name in .json (COCO), .png or .jpg")
    if path.suffix.lower() in PICTURES and images != 1:
        raise GeoditError(f"{path}: a picture shows one image, not {images}; write .json instead")
    refuse_existing(path, overwrite)


def save_results(
    results: Result | Sequence[Result],
    path: str | Path,
    *,
    image: ImageInput | None = None,
    bands: Sequence[int] | None = None,
    overwrite: bool = False,
) -> None:
    """Write boxes as COCO (.json), or draw them over their image (.png, .jpg).

    Args:
        image: What to draw on, if the results came from a PIL image or an array.
        bands: The bands to draw, as in the call that gave the results.
    """
    groups, path = _by_image([results] if isinstance(results, Result) else results), Path(path)
    check_destination(path, len(groups), overwrite)
    with atomic(path, overwrite=overwrite) as scratch:
        if path.suffix.lower() == ".json":
            scratch.write_text(json.dumps(_coco(groups)), encoding="utf-8")
        else:
            with open_scene(groups[0][0].image if image is None else image, bands=bands) as scene:
                draw_boxes(scene, [box for result in groups[0] for box in result.boxes]).save(scratch)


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
