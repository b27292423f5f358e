"""The commands that run a model on images."""

import os
from collections.abc import Callable, Sequence
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from geodit.app.flags import Json, Overwrite, Setup
from geodit.app.printing import print_result, say
from geodit.errors import GeoditError, ImageError

if TYPE_CHECKING:
    from geodit.predict.model import Model

Image = Annotated[str, Argument(metavar="IMAGE", help="An image file, or a folder of them.")]
Images = Annotated[list[str], Argument(metavar="IMAGE", help="Image files, or folders of them.")]
Trace = Annotated[bool, Option("--trace", help="Show the step at which each token was fixed.")]
Output = Annotated[
    Path | None,
    Option("--output", "-o", help="Write the boxes: .gpkg, .geojson, .parquet, .csv, .json (COCO) or .png."),
]
Labels = Annotated[str | None, Option(help="Your own labels, with commas between them.")]
MapTask = StrEnum("MapTask", ["caption", "classify", "ask"])


def caption(
    images: Images,
    setup: Setup,
    trace: Trace = False,
    as_json: Json = False,
) -> None:
    """Describe images in a sentence."""
    _run(lambda model, batch: model.caption(batch, **setup.options), images, setup, as_json, trace)


def ask(
    image: Image,
    questions: Annotated[list[str], Argument(metavar="QUESTION", help="One or more, each in quotes.")],
    setup: Setup,
    trace: Trace = False,
    as_json: Json = False,
    output: Output = None,
    overwrite: Overwrite = False,
) -> None:
    """Answer questions about an image."""
    if len(questions) > 1 and not any(" " in each for each in questions) and "?" not in questions[0]:
        raise GeoditError(f'put each question in quotes, as in "{" ".join(questions)}"')
    _run(
        lambda m, batch: m.ask(batch, questions, **setup.options),
        [image],
        setup,
        as_json,
        trace,
        output,
        overwrite,
    )


def classify(
    images: Images,
    setup: Setup,
    labels: Labels = None,
    as_json: Json = False,
) -> None:
    """Name the kind of scene."""
    _run(lambda model, batch: model.classify(batch, labels, **setup.options), images, setup, as_json)


def ground(
    image: Image,
    phrase: Annotated[str, Argument(metavar="PHRASE", help='Such as "the leftmost storage tank".')],
    setup: Setup,
    as_json: Json = False,
    output: Output = None,
    overwrite: Overwrite = False,
) -> None:
    """Find what a phrase refers to."""
    _run(
        lambda m, batch: m.ground(batch, phrase, **setup.options),
        [image],
        setup,
        as_json,
        False,
        output,
        overwrite,
    )


def detect(
    images: Images,
    setup: Setup,
    classes: Annotated[str | None, Option(help="Only these classes, with commas between them.")] = None,
    as_json: Json = False,
    output: Output = None,
    overwrite: Overwrite = False,
) -> None:
    """Find objects."""
    _run(
        lambda m, batch: m.detect(batch, classes, **setup.options),
        images,
        setup,
        as_json,
        False,
        output,
        overwrite,
    )


def map_cells(
    rasters: Annotated[list[str], Argument(metavar="RASTER", help="Raster files, or folders of them.")],
    setup: Setup,
    task: Annotated[MapTask, Option(help="What each cell gets.")] = MapTask.classify,
    question: Annotated[str | None, Option(help="For ask: the question about each cell.")] = None,
    labels: Labels = None,
    cell: Annotated[float | None, Option(help="A cell's side in metres; by default 256 pixels.")] = None,
    as_json: Json = False,
    output: Output = None,
    overwrite: Overwrite = False,
) -> None:
    """Give a caption, label or answer for each cell of a raster."""
    _run(
        lambda m, batch: m.map(batch, task.value, cell, question=question, labels=labels, **setup.options),
        rasters,
        setup,
        as_json,
        False,
        output,
        overwrite,
    )


def _run(
    task: Callable[["Model", list[Any]], Any],
    given: Sequence[str],
    setup: Setup,
    as_json: bool,
    trace: bool = False,
    output: Path | None = None,
    overwrite: bool = False,
) -> None:
    """Print results batch by batch. An image that fails is reported, and the others are still done."""
    from geodit.imagery import open_scene
    from geodit.predict.export import check_destination, check_places, save_results
    from geodit.predict.inputs import SCENES_AT_ONCE, expand
    from geodit.predict.options import handing_over

    failures: set[str] = set()

    def report(error: GeoditError) -> None:
        if str(error) not in failures:  # each batch declines a question anew
            say(error)
        failures.add(str(error))

    images = list(expand(given, report))
    if not any(map(os.path.exists, map(str, images))):  # say so before a model is loaded, or downloaded
        for image in images:
            with handing_over(ImageError, report):
                open_scene(image).close()
        raise Exit(1)
    if output:
        check_destination(output, len(images), overwrite)
        check_places(output, images)
    setup.options["on_error"] = report
    model, waiting, kept = setup.load(), iter(images), []
    size = SCENES_AT_ONCE if setup.options["scheduler"] else model.batch_size
    while batch := list(islice(waiting, size)):
        for result in task(model, batch):
            print_result(result, as_json, named=images != given[:1], trace=trace, boxes=not output)
            kept += [result] * bool(output)
    if output and failures and output.exists():
        say(f"{output}: is left as it was, since the new results are not complete")
    elif output and kept:
        save_results(kept, output, overwrite=overwrite)
    if failures:
        raise Exit(1)
