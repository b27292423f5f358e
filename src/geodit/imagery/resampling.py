"""Pillow's bilinear resize of a region of any size, in bounded memory."""

import math

from PIL import Image

from geodit.boxes import BBox
from geodit.errors import ImageError
from geodit.imagery.source import Source

STRIP_PIXELS = 1 << 22
"""How much of a region is held at full resolution at once."""

EXACT_PIXELS = 1 << 26
"""Above this many pixels, overviews and box averages do the first part of a reduction."""

MAX_PADDING = 1 << 30
"""The most black pixels that are filtered beside the image."""


def resample(source: Source, bbox: BBox, size: tuple[int, int]) -> tuple[Image.Image, float]:
    """A region at ``size``, and the fraction of the region that holds data."""
    x1, y1, x2, y2 = bbox
    if (x2 - x1) * (y2 - y1) > EXACT_PIXELS:
        overview = source.overview(min((x2 - x1) / size[0], (y2 - y1) / size[1]) / 2)
        across, down = overview.size[0] / source.size[0], overview.size[1] / source.size[1]
        source, bbox = overview, (x1 * across, y1 * down, x2 * across, y2 * down)
    return _in_strips(source, bbox, size)


def _in_strips(source: Source, bbox: BBox, size: tuple[int, int]) -> tuple[Image.Image, float]:
    """Pillow filters rows, then columns. Doing the rows a strip at a time gives the same bytes."""
    x1, y1, x2, y2 = bbox
    left, top, right, bottom = math.floor(x1), math.floor(y1), math.ceil(x2), math.ceil(y2)
    first, last = max(left, 0), min(right, source.size[0])
    start, stop = max(top, 0), min(bottom, source.size[1])
    if first >= last or start >= stop:
        return Image.new("RGB", size), 0.0
    width, height = right - left, bottom - top
    if (width - (last - first)) * (stop - start) + height - (stop - start) > MAX_PADDING:
        raise ImageError("the box reaches too far outside the image")

    merged = min(size[0] * height // EXACT_PIXELS, height // size[1]) or 1  # rows averaged into one
    top -= (top - start) % merged
    step = merged * (STRIP_PIXELS // (merged * max(width, size[0])) + 1)
    narrow = Image.new("RGB", (size[0], math.ceil((bottom - top) / merged)))
    filled = 0
    for row in range(start, stop, step):
        strip = source.crop((first, row, last, min(row + step, stop)))
        filled += strip.width * strip.height - strip.convert("L").histogram()[0]
        if strip.width < width:
            strip = strip.crop((left - first, 0, right - first, strip.height))
        across = (x1 - left, 0, x2 - left, strip.height)
        strip = strip.resize((size[0], strip.height), Image.Resampling.BILINEAR, across)
        narrow.paste(strip.reduce((1, merged)), (0, (row - top) // merged))
    down = (0, (y1 - top) / merged, size[0], (y2 - top) / merged)
    return narrow.resize(size, Image.Resampling.BILINEAR, down), filled / (width * height)
