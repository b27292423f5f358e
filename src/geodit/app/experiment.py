"""The command that makes the documented tables."""

from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from geodit.app.flags import Device, Overwrite, Precision
from geodit.errors import GeoditError

_MODULES = {
    "captions": "scenes",
    "scenes": "scenes",
    "questions": "questions",
    "objects": "objects",
    "canvases": "objects",
    "ablations": "ablations",
    "speed": "speed",
}
Name = StrEnum("Name", list(_MODULES))  # type: ignore[misc]
Split = StrEnum("Split", ["val", "test"])


def experiment(
    name: Annotated[Name, Argument(help="Which table.")],
    data: Annotated[Path, Option(help="The folder that holds ucm, rsicd and vhr10.")],
    split: Split = Split.test,
    model: Annotated[str, Option(help="A bundled name, a checkpoint folder or a Hub id.")] = "geodit-small",
    against: Annotated[
        list[str] | None, Option(help="For canvases: another model. Repeat it for more.")
    ] = None,
    plot: Annotated[Path | None, Option(help="For ablations: write the plot as this PNG file.")] = None,
    device: Device = None,
    precision: Precision = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure a model beside its baselines, and print Markdown tables."""
    from geodit.experiments.study import Study
    from geodit.files import atomic, refuse_existing
    from geodit.predict.model import load

    if (plot and name != "ablations") or (against and name != "canvases"):
        raise GeoditError("--plot is for ablations, and --against for canvases")
    if plot:
        refuse_existing(plot, overwrite)
    first, *others = (load(each, device=device, precision=precision) for each in [model, *(against or ())])
    run = getattr(import_module(f"geodit.experiments.{_MODULES[name]}"), name)
    for table in run(Study(first, data, split.value, others)):
        print(table.markdown(), flush=True)
        if plot:
            with atomic(plot, overwrite=overwrite) as scratch:
                table.figure.savefig(scratch, format="png")
