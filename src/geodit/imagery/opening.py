"""The one way that pixels get in."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from geodit.errors import ImageError
from geodit.imagery.arrays import Array
from geodit.imagery.composite import compose
from geodit.imagery.failures import named
from geodit.imagery.formats import identify, read_header
from geodit.imagery.pictures import decode, is_picture, picture_source
from geodit.imagery.scene import Scene
from geodit.imagery.source import Source

ImageInput = str | os.PathLike[str] | Image.Image | np.ndarray[Any, Any]


def open_scene(image: ImageInput, *, bands: Sequence[int] | None = None, gsd: float | None = None) -> Scene:
    """Open a local file, a PIL image or an array.

    ``bands`` are red, green and blue, or one grey band, counted from 1. ``gsd``, in metres per pixel,
    replaces what the georeferencing says.
    """
    name = _name(image)
    with named(name):
        if gsd is not None and not 0 < gsd < math.inf:
            raise ImageError(f"--gsd needs a positive number of metres per pixel, not {gsd}")
        if isinstance(image, np.ndarray):
            return Scene(name, compose(Array(image), bands), gsd)
        if isinstance(image, Image.Image):
            return Scene(name, picture_source(image.copy(), bands), gsd)
        source, resolution = _open_file(Path(name), bands)
        return Scene(name, source, gsd or resolution)


def _name(image: object) -> str:
    if isinstance(image, str | os.PathLike):
        return os.fsdecode(image)
    if isinstance(image, np.ndarray):
        return "<array>"
    if isinstance(image, Image.Image):
        return "<image>"
    raise ImageError(f"<{type(image).__name__}>: is not an image; pass a path, a PIL image or a NumPy array")


def _open_file(path: Path, bands: Sequence[int] | None) -> tuple[Source, float | None]:
    header = read_header(path)
    kind = identify(header)
    if not is_picture(path, kind, header):
        from geodit.imagery.rasters import open_raster

        return open_raster(path, kind, bands)
    source = picture_source(decode(path, kind), bands)
    if not os.access(f"{path}.aux.xml", os.R_OK):  # where a GIS keeps a picture's CRS
        return source, None
    from geodit.imagery.rasters import read_resolution

    return source, read_resolution(path, kind)
