"""The commands that train, score and describe models."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from geodit.app.flags import Bands, Device, Gsd, Json, Overwrite, Precision, Setup, TaskName, with_setup
from geodit.app.printing import print_report
from geodit.errors import GeoditError

if TYPE_CHECKING:
    from geodit.datasets import Example

Data = Annotated[Path, Argument(metavar="DATA", help="Annotations in any layout that geodit reads.")]
Split = Annotated[str | None, Option(help="Only this split, such as val or test.")]
Task = Annotated[TaskName | None, Option(help="The task, where the data have several.")]
Layout = Annotated[str | None, Option(help="The layout, where the content doesn't tell.")]
ImageFolder = Annotated[Path | None, Option("--images", help="The images, if not beside the annotations.")]
Meteor = Annotated[bool, Option("--meteor", help="Add METEOR 1.5 (needs the meteor extra and Java).")]
Bert = Annotated[bool, Option("--bert", help="Add accuracy by BERT similarity.")]
ReportFile = Annotated[Path | None, Option("--output", "-o", help="Write the report as JSON too.")]


def train(
    what: Annotated[
        str,
        Argument(
            metavar="RECIPE|DATA",
            help="Annotations in any layout, or a raster with --annotations; or a recipe's name or file.",
        ),
    ],
    out: Annotated[Path, Option(help="The model's folder. An unfinished run there is continued.")],
    annotations: Annotated[str | None, Option(help="A vector layer drawn on the raster, in any CRS.")] = None,
    label_field: Annotated[
        str | None, Option(help="The layer's column of classes, if it has several.")
    ] = None,
    aoi: Annotated[
        str | None, Option(help="The area in which every object is drawn: a file, or west,south,east,north.")
    ] = None,
    cell: Annotated[float | None, Option(help="With --task classify, a scene's side in metres.")] = None,
    task: Task = None,
    layout: Layout = None,
    images: ImageFolder = None,
    bands: Bands = None,
    gsd: Gsd = None,
    model: Annotated[str | None, Option(help="The model to start from; by default geodit-small.")] = None,
    steps: Annotated[int | None, Option(help="The most steps to take; by default it suits the data.")] = None,
    data: Annotated[Path | None, Option(help="For a recipe: the folder that holds its data sets.")] = None,
    micro_batch: Annotated[int | None, Option(help="For a recipe: the most lessons in one pass.")] = None,
    shard: Annotated[
        bool, Option("--shard", help="For a recipe: divide the model among a launcher's processes (FSDP).")
    ] = False,
    device: Device = None,
    precision: Precision = None,
    overwrite: Overwrite = False,
) -> None:
    """Teach a model your own data, or train one from a recipe."""
    from geodit.training.entry import train

    reading = Setup(aoi=aoi, bands=bands).options
    folder = train(
        what,
        out,
        annotations=annotations,
        label_field=label_field,
        aoi=reading["aoi"],
        cell=cell,
        task=task.value if task else None,  # type: ignore[arg-type]
        layout=layout,
        images=images,
        bands=reading["bands"],
        gsd=gsd,
        model=model,
        steps=steps,
        data=data,
        micro_batch=micro_batch,
        shard=shard,
        device=device,
        precision=precision,
        overwrite=overwrite,
    )
    if os.environ.get("RANK", "0") == "0":
        print(folder)


@with_setup
def evaluate(
    data: Data,
    setup: Setup,
    split: Split = None,
    task: Task = None,
    layout: Layout = None,
    images: ImageFolder = None,
    meteor: Meteor = False,
    bert: Bert = False,
    as_json: Json = False,
    output: ReportFile = None,
    overwrite: Overwrite = False,
) -> None:
    """Score a model on annotated images, with bootstrap intervals."""
    from geodit.evaluation.evaluate import evaluate

    examples = _examples(data, split, task, layout, images, output, overwrite)
    report = evaluate(setup.load(), examples, meteor=meteor, bert=bert, **setup.options)
    print_report(report, as_json)
    if output:
        report.save(output, overwrite)


def score(
    predictions: Annotated[
        Path, Argument(metavar="PREDICTIONS", help="JSON lines, COCO results, JSON or CSV.")
    ],
    data: Data,
    split: Split = None,
    task: Task = None,
    layout: Layout = None,
    images: ImageFolder = None,
    meteor: Meteor = False,
    bert: Bert = False,
    as_json: Json = False,
    output: ReportFile = None,
    overwrite: Overwrite = False,
) -> None:
    """Score any model's prediction file."""
    from geodit.evaluation.report import score_file

    examples = _examples(data, split, task, layout, images, output, overwrite)
    report = score_file(predictions, examples, annotations=data, meteor=meteor, bert=bert)
    print_report(report, as_json)
    if output:
        report.save(output, overwrite)


def info(
    model: Annotated[str, Argument(help="A bundled name, a checkpoint folder or a Hub id.")] = "geodit-small",
    as_json: Json = False,
) -> None:
    """Say what a model knows, and what it was trained on."""
    from geodit.models.checkpoint import locate, read_manifest
    from geodit.models.hardware import INTEGERS, choose_device, choose_precision

    source = locate(model)
    manifest, device = read_manifest(source), choose_device()
    if as_json:
        print(manifest.model_dump_json())
        return
    config, learned = manifest.model, manifest.learned
    trained = INTEGERS if manifest.training.integers else manifest.training.precision
    rows = {
        "Model": f"{model} (format {manifest.format}, in {source.source})",
        "Tasks": ", ".join(learned.tasks),
        "Own scenes": ", ".join(manifest.added.scenes),
        "Own objects": ", ".join(manifest.added.classes),
        "Tuned to": ", ".join(manifest.added.experts),
        "Scenes": ", ".join(learned.scenes),
        "Objects": ", ".join(learned.classes),
        "Encoder": f"{config.encoder.source}, trained on its {trained} features",
        "Views": "; ".join(f"layers {list(view.layers)} at {view.size} px" for view in config.views),
        "Core": config.summary,
        "Trained on": "; ".join(dict.fromkeys(data.credit or data.name for data in manifest.training.data)),
        "Runs here on": f"{device}; floating point is {choose_precision(device)}",
    }
    for name, text in rows.items():
        if text:
            print(f"{name + ':':14}{text}")


def _examples(
    data: Path,
    split: str | None,
    task: TaskName | None,
    layout: str | None,
    images: Path | None,
    output: Path | None,
    overwrite: bool,
) -> list["Example"]:
    from geodit.datasets import read_dataset
    from geodit.files import refuse_existing

    if output:
        refuse_existing(output, overwrite)
    examples = read_dataset(data, split=split, layout=layout, images=images, task=task)  # type: ignore[arg-type]
    if len(splits := sorted({example.split for example in examples if example.split})) > 1:
        raise GeoditError(f"{data}: has the splits {', '.join(splits)}; choose one with --split")
    return examples
