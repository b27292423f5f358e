"""Flags that several commands share."""

import inspect
import re
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Option

from geodit.errors import GeoditError

if TYPE_CHECKING:
    from geodit.predict.model import Model
    from geodit.predict.options import Options

Number = TypeVar("Number", int, float)
Command = Callable[..., None]

TaskName = StrEnum("TaskName", ["caption", "ask", "classify", "ground", "detect"])

Json = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the output if it exists.")]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:N or mps; by default the fastest here.")]
Precision = Annotated[
    str | None, Option(help="fp32, bf16 or int8; by default the fastest that the model and hardware allow.")
]
ModelName = Annotated[str, Option(help="A bundled name, a checkpoint folder or a Hub id.")]
Bands = Annotated[str | None, Option(help="A raster's red, green and blue bands, as in 4,3,2.")]
Gsd = Annotated[float | None, Option(help="Metres per pixel, if the file lacks or misstates it.")]


def _decoding(text: str) -> Any:
    return Option(help=f"Decoding: {text}", show_default=False)


class Setup:
    """Which model runs, and how. Each parameter is a flag of every command that takes a ``setup``."""

    def __init__(
        self,
        model: ModelName = "geodit-small",
        device: Device = None,
        precision: Precision = None,
        bands: Bands = None,
        gsd: Gsd = None,
        box: Annotated[str | None, Option(help="Only the region x1,y1,x2,y2, in pixels.")] = None,
        aoi: Annotated[
            str | None, Option(help="Only this area: a vector file, or west,south,east,north on the map.")
        ] = None,
        resume: Annotated[bool, Option(help="Reuse the windows that an earlier run finished.")] = True,
        scheduler: Annotated[str | None, Option(help="Run the windows on this Dask cluster.")] = None,
        min_score: Annotated[float | None, Option(help="Leave out boxes that score lower.")] = None,
        plain: Annotated[
            bool, Option("--plain", help="Start from the paper's decoding: 8 steps, greedy.")
        ] = False,
        steps: Annotated[int | None, _decoding("the most passes through the core.")] = None,
        remasking: Annotated[str | None, _decoding("low_confidence or random.")] = None,
        length: Annotated[int | None, _decoding("tokens in a text canvas.")] = None,
        threshold: Annotated[float | None, _decoding("fix tokens this probable at once.")] = None,
        candidates: Annotated[int | None, _decoding("texts drawn for consensus.")] = None,
        redraws: Annotated[int | None, _decoding("texts drawn if the first is oddly worded.")] = None,
        temperature: Annotated[float | None, _decoding("0 is greedy; 1 draws from the model.")] = None,
        ends_last: Annotated[bool | None, _decoding("fix end tokens after all others.")] = None,
        guidance: Annotated[float | None, _decoding("above 1, lean on the image more (VCC-DiffNet).")] = None,
        seed: Annotated[int | None, _decoding("where each image's random draws start.")] = None,
    ) -> None:
        self._model, self._device, self._precision = model, device, precision
        self.options: Options = {
            "bands": None if bands is None else numbers(bands, int, "--bands"),
            "gsd": gsd,
            "box": None if box is None else numbers(box, float, "--box"),
            "aoi": numbers(aoi, float, "--aoi") if aoi and re.fullmatch(r"[-+.,eE\d\s]+", aoi) else aoi,
            "resume": resume,
            "scheduler": scheduler,
            "min_score": min_score,
            "plain": plain,
            "steps": steps,
            "remasking": remasking,  # type: ignore[typeddict-item]  # the model checks it
            "length": length,
            "threshold": threshold,
            "candidates": candidates,
            "redraws": redraws,
            "temperature": temperature,
            "ends_last": ends_last,
            "guidance": guidance,
            "seed": seed,
        }

    def load(self) -> "Model":
        from geodit.predict.model import load

        return load(self._model, device=self._device, precision=self._precision)


def with_setup(command: Command) -> Command:
    """Replace a command's ``setup`` parameter by the flags of ``Setup``."""
    own = [each for each in inspect.signature(command).parameters.values() if each.name != "setup"]
    shared = inspect.signature(Setup).parameters

    @wraps(command)
    def run(**flags: Any) -> None:
        setup = Setup(**{name: flags.pop(name) for name in shared})
        command(setup=setup, **flags)

    run.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in (*own, *shared.values())}
    return run


def numbers(text: str, kind: type[Number], flag: str) -> list[Number]:
    try:
        return [kind(part) for part in text.split(",")]
    except ValueError as error:
        what = "whole numbers" if kind is int else "numbers"
        raise GeoditError(f"{flag} takes {what} with commas between them, not {text!r}") from error
