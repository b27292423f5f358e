"""The keywords that every call takes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypedDict

from pydantic import ValidationError

from geodit.diffusion.decoding import PLAIN, Decoding, Remasking
from geodit.errors import GeoditError
from geodit.imagery.area import AreaInput
from geodit.settings import explain

OnError = Callable[[GeoditError], object]


class Options(TypedDict, total=False):
    """Each may be left out or None, for the model's default. See ``Decoding`` for the sampler's.

    Attributes:
        plain: Start from the paper's decoding (8 steps, greedy) instead of the model's default.
        min_score: Leave out boxes that score lower.
        bands: The red, green and blue bands of a raster, from 1.
        gsd: Metres per pixel, in place of what the georeferencing says.
        box: Only this part of each image: x1, y1, x2, y2 in pixels.
        aoi: Only this part of the map: bounds, a vector file, or anything with a ``__geo_interface__``.
        resume: False keeps a long job from reading or writing its finished windows in the cache.
        scheduler: The address of a Dask scheduler, whose workers then do the windows.
        on_progress: Takes how many windows are done and how many there are, in place of the progress bar.
            Whatever it raises stops the call.
        on_error: Takes the error of each unreadable image or declined text of a list, which is left out.
    """

    plain: bool | None
    steps: int | None
    remasking: Remasking | None
    length: int | None
    threshold: float | None
    candidates: int | None
    redraws: int | None
    temperature: float | None
    ends_last: bool | None
    guidance: float | None
    seed: int | None
    min_score: float | None
    bands: Sequence[int] | None
    gsd: float | None
    box: Sequence[float] | None
    aoi: AreaInput | None
    resume: bool | None
    scheduler: str | None
    on_progress: Callable[[int, int], object] | None
    on_error: OnError | None


@contextmanager
def handing_over(
    kind: type[GeoditError] | tuple[type[GeoditError], ...], on_error: OnError | None
) -> Iterator[None]:
    """Give an error of this kind to ``on_error`` and carry on; without one, raise it."""
    try:
        yield
    except kind as error:
        if on_error is None:
            raise
        on_error(error)


def resolve(default: Decoding, options: Options) -> Decoding:
    """Check the options, and apply those of the sampler to its defaults."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise GeoditError(
            f"unknown option {min(unknown)!r}; choose from {', '.join(Options.__annotations__)}"
        )
    if not 0 <= (options.get("min_score") or 0) <= 1:
        raise GeoditError(f"min_score must lie between 0 and 1, not {options['min_score']}")
    given = {
        key: value for key, value in options.items() if key in Decoding.model_fields and value is not None
    }
    settings = (PLAIN if options.get("plain") else default).model_dump() | given
    if given.get("candidates") and "temperature" not in given:
        # Greedy candidates would all be the same, and a lone one should not be left to chance.
        settings["temperature"] = 0 if given["candidates"] == 1 else settings["temperature"] or 1
    try:
        return Decoding.model_validate(settings)
    except ValidationError as error:
        raise GeoditError(explain(error)) from error
