"""The commands that run a model on images."""

from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from geodit.app.flags import Json, Overwrite, Setup, numbers
from geodit.app.printing import print_result, say
from geodit.errors import GeoditError

if TYPE_CHECKING:
    from geodit.predict.model import Model

Image = Annotated[str, Argument(metavar="IMAGE", help="An image file, or a folder of them.")]
Images = Annotated[list[str], Argument(metavar="IMAGE...", help="Image files, or folders of them.")]
Trace = Annotated[bool, Option("--trace", help="Show the step at which each token was fixed.")]
Output = Annotated[
    Path | None, Option("--output", "-o", help="Write the boxes: .png or .jpg, or .json for COCO.")
]


def caption(
    images: Images,
    setup: Setup,
    box: Annotated[str | None, Option(help="Describe only the region x1,y1,x2,y2, in pixels.")] = None,
    trace: Trace = False,
    as_json: Json = False,
) -> None:
    """Describe images in a sentence."""
    region = None if box is None else numbers(box, float, "--box")
    _run(lambda model, batch: model.caption(batch, region, **setup.options), images, setup, as_json, trace)


def ask(
    image: Image,
    questions: Annotated[list[str], Argument(metavar="QUESTION...", help="One or more, each in quotes.")],
    setup: Setup,
    trace: Trace = False,
    as_json: Json = False,
    output: Output = None,
    overwrite: Overwrite = False,
) -> None:
    """Answer questions about an image."""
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
    labels: Annotated[str | None, Option(help="Your own labels, with commas between them.")] = None,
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
    from geodit.predict.export import check_destination, save_results
    from geodit.predict.inputs import expand

    failures = []

    def report(error: GeoditError) -> None:
        failures.append(error)
        say(error)

    images = list(expand(given, report))
    if output:
        check_destination(output, len(images), overwrite)
    setup.options["on_error"] = report
    model, waiting, kept = setup.load(), iter(images), []
    while batch := list(islice(waiting, model.batch_size)):
        for result in task(model, batch):
            print_result(result, as_json, named=images != given[:1], trace=trace)
            kept += [result] * bool(output)
    if output and kept:
        save_results(kept, output, bands=setup.options["bands"], overwrite=overwrite)
    if failures:
        raise Exit(1)
