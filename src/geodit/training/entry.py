"""``geodit.train``: from a user's own data, or from a recipe."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from geodit.datasets import Task
from geodit.errors import DataError, GeoditError
from geodit.imagery.area import AreaInput
from geodit.training import trainer
from geodit.training.recipe import bundled_recipes


def train(
    recipe: str | Path,
    out: str | Path,
    *,
    annotations: str | Path | None = None,
    label_field: str | None = None,
    aoi: AreaInput | None = None,
    cell: float | None = None,
    task: Task | None = None,
    layout: str | None = None,
    images: str | Path | None = None,
    bands: Sequence[int] | None = None,
    gsd: float | None = None,
    model: str | Path | None = None,
    steps: int | None = None,
    data: str | Path | None = None,
    micro_batch: int | None = None,
    shard: bool = False,
    device: str | None = None,
    precision: str | None = None,
    overwrite: bool = False,
) -> Path:
    """Train a model into the folder ``out``, or continue the unfinished run there.

    Args:
        recipe: Your data, which need no recipe: annotations in any layout, or a raster. Or else a TOML
            file, or the name of a bundled recipe.
        annotations: A vector layer drawn on that raster, in any CRS.
        label_field: The layer's column of classes, where its name doesn't tell.
        aoi: The part of the raster in which every object is drawn; by default, the objects' surroundings.
        cell: For a layer of scenes, their side in metres.
        task: What to learn, where the data allow several. A layer gives objects unless it is "classify".
        layout, images: As for ``read_dataset``.
        bands, gsd: As for a model's calls.
        model: The model to start from; by default geodit-small.
        steps: The most steps that a task takes; by default it suits the data.
        data: The folder that a recipe's paths start from; by default its own.
        micro_batch: The most lessons in one pass, for each stage of a recipe.
        shard: Divide a recipe's model among a launcher's processes (FSDP).
        overwrite: Replace a finished model in ``out``, or an unfinished run of something else.
    """
    reading: dict[str, Any] = {
        "annotations": annotations,
        "label_field": label_field,
        "aoi": aoi,
        "cell": cell,
    }
    reading |= {"task": task, "layout": layout, "images": images, "bands": bands, "gsd": gsd}
    following: dict[str, Any] = {"data": data, "micro_batch": micro_batch, "shard": shard}
    common: dict[str, Any] = {"device": device, "precision": precision, "overwrite": overwrite}
    bundled = bundled_recipes()
    if recipe in bundled or str(recipe).lower().endswith(".toml"):
        _refuse(reading | {"model": model, "steps": steps}, "your own data; a recipe says that itself")
        return trainer.train(recipe, out, **following, **common)
    if not os.path.exists(recipe):  # noqa: PTH110 (never raises)
        raise DataError(f"{recipe}: is no file or folder, nor one of the recipes {', '.join(bundled)}")
    _refuse(following, "a recipe, whose file ends in .toml")

    from geodit.training.adapting.adapt import adapt
    from geodit.training.adapting.material import Request

    return adapt(Request(Path(recipe), **reading), Path(out), model, steps, **common)


def _refuse(options: dict[str, Any], use: str) -> None:
    if given := [name for name, value in options.items() if value is not None and value is not False]:
        raise GeoditError(f"--{given[0].replace('_', '-')} is for {use}")
