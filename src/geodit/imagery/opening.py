"""The one way that pixels get in."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from geodit.errors import ImageError
from geodit.imagery.arrays import Array
from geodit.imagery.composite import compose
from geodit.imagery.failures import named
from geodit.imagery.formats import identify, read_header
from geodit.imagery.pictures import decode, is_picture, picture_source
from geodit.imagery.scene import Scene

if TYPE_CHECKING:
    from geodit.imagery.georeference import Georeference

ImageInput = str | os.PathLike[str] | Image.Image | np.ndarray[Any, Any]

SIDECARS = ("{path}.aux.xml", "{stem}.wld", "{stem}.{ends}w", "{path}w")
"""Where a GIS keeps a picture's place on the map, as GDAL looks for it."""


@dataclass(frozen=True, eq=False)
class Origin:
    """An image and the way to read it, as ``open_scene`` takes them."""

    image: ImageInput
    bands: Sequence[int] | None = None
    gsd: float | None = None

    @property
    def name(self) -> str:
        if isinstance(self.image, str | os.PathLike):
            return os.fsdecode(self.image)
        if isinstance(self.image, np.ndarray):
            return "<array>"
        if isinstance(self.image, Image.Image):
            return "<image>"
        kind = type(self.image).__name__
        raise ImageError(f"<{kind}>: is not an image; pass a path, a PIL image or a NumPy array")

    def open(self) -> Scene:
        with named(self.name):
            if self.gsd is not None and not (isinstance(self.gsd, Real) and 1e-4 <= self.gsd < 1e6):
                raise ImageError(f"--gsd needs a positive number of metres per pixel, not {self.gsd}")
            if isinstance(self.image, np.ndarray):
                return Scene(self, compose(Array(self.image), self.bands))
            if isinstance(self.image, Image.Image):
                return Scene(self, picture_source(self.image.copy(), self.bands))
            return self._open_file(Path(self.name))

    def georeference(self) -> "Georeference | None":
        """What its scene would have, without reading a pixel."""
        if not isinstance(self.image, str | os.PathLike):
            return None
        with named(self.name):
            header = read_header(path := Path(self.name))
            kind = identify(header)
            return _placed(path, kind, is_picture(path, kind, header))

    def _open_file(self, path: Path) -> Scene:
        header = read_header(path)
        kind = identify(header)
        if not is_picture(path, kind, header):
            from geodit.imagery.rasters import open_raster

            return Scene(self, *open_raster(path, kind, self.bands))
        picture, georeference, files = decode(path, kind), _placed(path, kind, True), (str(path.absolute()),)
        # A place on the map refers to the pixels as they are stored.
        return Scene(self, picture_source(picture, self.bands, georeference is None), georeference, files)


def open_scene(image: ImageInput, *, bands: Sequence[int] | None = None, gsd: float | None = None) -> Scene:
    """Open a local file, a PIL image or an array.

    ``bands`` are red, green and blue, or one grey band, counted from 1. ``gsd``, in metres per pixel,
    replaces what the georeferencing says.
    """
    return Origin(image, bands, gsd).open()


def _placed(path: Path, kind: str, picture: bool) -> "Georeference | None":
    if picture and not _has_sidecar(path):
        return None
    from geodit.imagery.rasters import read_georeference

    return read_georeference(path, kind)


def _has_sidecar(path: Path) -> bool:
    parts = {"path": path, "stem": path.parent / path.stem, "ends": path.suffix[1:2] + path.suffix[-1:]}
    names = (Path(pattern.format_map(parts)) for pattern in SIDECARS)
    spellings = (each.with_suffix(case(each.suffix)) for each in names for case in (str.lower, str.upper))
    return any(os.access(each, os.R_OK) for each in spellings)
