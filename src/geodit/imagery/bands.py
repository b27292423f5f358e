"""Choosing the bands that show a raster in natural colour."""

import re
from collections.abc import Sequence
from numbers import Integral

from geodit.errors import ImageError

COLOURS = ("red", "green", "blue")
OTHER_BANDS = {"edge", "infra", "near", "nir", "coastal", "deep", "i"}  # as in "red edge" and "green_i"


def check_bands(bands: Sequence[int], count: int) -> list[int]:
    """A user's choice of bands, counted from 1."""
    if len(bands) not in (1, 3) or not all(isinstance(n, Integral) and 1 <= int(n) <= count for n in bands):
        raise ImageError(
            f"--bands needs one number (grey) or three (red, green, blue) from 1 to {count}, "
            f"not {','.join(map(str, bands))}"
        )
    return [int(band) for band in bands]


def choose_bands(tags: Sequence[str], descriptions: Sequence[str], alpha: int | None) -> list[int]:
    """Red, green and blue, or one grey band, counted from 1.

    Descriptions come before colour tags, which GDAL writes by default whatever the bands hold.
    """
    for names in ([_colour(text) for text in descriptions], _numbered(descriptions), tags):
        if all(colour in names for colour in COLOURS):
            return [names.index(colour) + 1 for colour in COLOURS]
    bands = [band for band in range(1, len(tags) + 1) if band != alpha]
    if len(bands) in (1, 3):
        return bands
    examples = {
        2: "--bands 1 shows the first in grey",
        4: "--bands 1,2,3 if red is first, --bands 3,2,1 if blue is (Planet, Maxar)",
    }
    example = examples.get(len(bands), "--bands 4,3,2 for a full Sentinel-2 or Landsat 8 stack")
    raise ImageError(f"has {len(bands)} bands and doesn't say which are red, green and blue; pass {example}")


def _colour(description: str) -> str:
    """The colour that a description such as "R", "Red" or "Band 3 (red)" names, if any."""
    words = set(re.findall("[a-z]+", description.lower()))
    for colour in COLOURS:
        if description.lower() == colour[0] or (colour in words and not words & OTHER_BANDS):
            return colour
    return ""


def _numbered(descriptions: Sequence[str]) -> list[str]:
    """Colours from names such as "B04" or "SR_B4", as Sentinel-2 and Landsat 8 use them."""
    matches = [re.match(r"(?:SR_)?B(\d+A?)\b", text.upper()) for text in descriptions]
    numbers = [match[1].lstrip("0") if match else "" for match in matches]
    if "1" in numbers and {"8A", "9", "10", "11", "12"}.isdisjoint(numbers):
        return []  # older Landsats, and plain counting, put the colours elsewhere
    return [{"4": "red", "3": "green", "2": "blue"}.get(number, "") for number in numbers]
