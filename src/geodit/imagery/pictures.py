"""Ordinary images, which Pillow decodes whole."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps, TiffImagePlugin
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.WebPImagePlugin import WebPImageFile

from geodit.errors import ImageError
from geodit.imagery.arrays import Array
from geodit.imagery.composite import compose
from geodit.imagery.failures import quiet, refuse_oversized
from geodit.imagery.formats import PICTURES
from geodit.imagery.source import Source, Window

# Image.open would apply Pillow's own limit on pixels, which is process-wide and below a large orthophoto.
DECODERS: dict[str, Callable[[BinaryIO], Image.Image]] = {
    "JPEG": JpegImageFile,
    "PNG": PngImageFile,
    "WEBP": WebPImageFile,
    "BMP": BmpImageFile,
    "GIF": GifImageFile,
    "GTiff": TiffImagePlugin.TiffImageFile,
}
GEOREFERENCING_TAGS = {33922, 34264}  # GeoTIFF's tie points and transformation


class Picture:
    """A decoded image of 8 bits a channel."""

    stretch = None

    def __init__(self, image: Image.Image) -> None:
        self.size = image.size
        self._image = image

    def crop(self, window: Window) -> Image.Image:
        part = self._image.crop(window)
        if not part.has_transparency_data:
            return part if part.mode == "RGB" else part.convert("RGB")
        part = part.convert("RGBA")
        shown = Image.new("RGB", part.size)
        shown.paste(part, mask=part.getchannel("A").point([0] + [255] * 255))
        return shown

    def overview(self, factor: float) -> Source:
        return self

    def close(self) -> None:
        self._image.close()


def is_picture(path: Path, kind: str, header: bytes) -> bool:
    """Whether a file is for Pillow, which cuts 16-bit PNG to 8 bits, or for GDAL, which ignores rotation."""
    if kind == "PNG" and header[24:25] == bytes([16]):
        with path.open("rb") as file, quiet(), suppress(Exception):  # GDAL then says what is wrong with it
            exif = Image.Exif()
            exif.load(PngImageFile(file).info["exif"])
            return exif.get(ExifTags.Base.Orientation) in range(2, 9)
        return False
    if not header.startswith((b"II*", b"MM\0*")):  # of TIFFs, only the classic kind comes from cameras
        return kind in PICTURES
    with path.open("rb") as file, quiet():
        tags = TiffImagePlugin.ImageFileDirectory_v2(header[:8])
        file.seek(tags.next)
        tags.load(file)
        return tags.get(ExifTags.Base.Orientation) in range(2, 9) and GEOREFERENCING_TAGS.isdisjoint(tags)


def decode(path: Path, kind: str) -> Image.Image:
    """The first frame of a file."""
    with path.open("rb") as file:
        with quiet():
            image = DECODERS[kind](file)
        refuse_oversized(*image.size)
        image.load()
    return image


def picture_source(image: Image.Image, bands: Sequence[int] | None, upright: bool = True) -> Source:
    """An image as displayed, or without ``upright`` as stored. The source takes ``image`` over."""
    if 0 in image.size:
        raise ImageError("has no pixels")
    with quiet(), suppress(Exception):  # damaged EXIF raises anything; viewers, too, pass over it
        if upright:
            ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        return compose(Array(np.asarray(image)), bands)
    if bands is None:
        return Picture(image)
    grey = Image.getmodebase(image.mode) == "L"
    channels = np.asarray(image.convert(("L" if grey else "RGB") + "A" * image.has_transparency_data))
    return compose(Array(np.atleast_3d(channels), band_axis=2), bands)
