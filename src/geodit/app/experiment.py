"""The command that makes the documented tables."""

from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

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
    "rasters": "rasters",
    "crowds": "rasters",
    "streaming": "streaming",
    "speed": "speed",
    "fast-path": "fast_path",
    "http": "http",
    "vcc-captions": "vcc.captions",
    "vcc-steps": "vcc.steps",
    "vcc-latency": "vcc.latency",
}
_ONLY_FOR = {
    "--model": tuple(_MODULES),
    "--against": ("canvases", "vcc-latency"),
    "--plot": ("ablations", "vcc-steps"),
    "--sentences": ("speed", "vcc-steps", "vcc-latency"),
    "--recipe": ("vcc-ablation",),
    "--out": ("vcc-ablation",),
}
Name = StrEnum("Name", [*_MODULES, "vcc-ablation"])  # type: ignore[misc]
Split = StrEnum("Split", ["val", "test"])


def _for(flag: str, text: str, **settings: Any) -> Any:
    return Option(help=f"For {' and '.join(_ONLY_FOR[flag])}: {text}", **settings)


def experiment(
    name: Annotated[Name, Argument(help="Which table.")],
    data: Annotated[Path, Option(help="The folder that holds ucm, rsicd and vhr10.")],
    split: Split = Split.test,
    model: Annotated[
        str | None, Option(help="A bundled name, a folder or a Hub id; by default geodit-small or vcc-small.")
    ] = None,
    against: Annotated[list[str] | None, _for("--against", "another model. Repeat it for more.")] = None,
    plot: Annotated[Path | None, _for("--plot", "write the plot as this PNG file.")] = None,
    sentences: Annotated[int | None, _for("--sentences", "time no more than these.", min=1)] = None,
    recipe: Annotated[str | None, _for("--recipe", "the recipe to vary; by default vcc-ucm.")] = None,
    out: Annotated[Path | None, _for("--out", "the folder of its runs, which are continued.")] = None,
    device: Device = None,
    precision: Precision = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure a model beside its baselines, and print Markdown tables."""
    for (flag, names), value in zip(
        _ONLY_FOR.items(), (model, against, plot, sentences, recipe, out), strict=True
    ):
        if value and name not in names:
            raise GeoditError(f"{flag} is for {', '.join(names)}, not for {name}")
    if name == "vcc-ablation":
        if out is None:
            raise GeoditError("vcc-ablation trains models; name their folder with --out")
        from geodit.experiments.vcc.ablation import ablation

        print(ablation(recipe or "vcc-ucm", data, split.value, out, device, precision).markdown())
        return

    from geodit.experiments.study import Study
    from geodit.files import atomic, refuse_existing
    from geodit.predict.model import load

    if plot:
        refuse_existing(plot, overwrite)
    model = model or ("vcc-small" if name.startswith("vcc-") else "geodit-small")
    first, *others = (load(each, device=device, precision=precision) for each in [model, *(against or ())])
    function = name.removeprefix("vcc-").replace("-", "_")
    run = getattr(import_module(f"geodit.experiments.{_MODULES[name]}"), function)
    for table in run(Study(first, data, split.value, others, sentences)):
        print(table.markdown(), flush=True)
        if plot:
            with atomic(plot, overwrite=overwrite) as scratch:
                table.figure.savefig(scratch, format="png")
