"""The keywords that every call takes."""

from collections.abc import Callable, Sequence
from typing import TypedDict

from pydantic import ValidationError

from geodit.diffusion.decoding import PLAIN, Decoding, Remasking
from geodit.errors import GeoditError
from geodit.settings import explain

OnError = Callable[[GeoditError], object]


class Options(TypedDict, total=False):
    """Each may be left out or None, for the model's default. See ``Decoding`` for the sampler's.

    Attributes:
        plain: Start from the paper's decoding (8 steps, greedy) instead of the model's default.
        min_score: Leave out boxes that score lower.
        bands: The red, green and blue bands of a raster, from 1.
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
    seed: int | None
    min_score: float | None
    bands: Sequence[int] | None
    on_error: OnError | None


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
