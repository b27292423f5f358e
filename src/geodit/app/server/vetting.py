"""Refusing, from its headers alone, an upload that is too large or that points to other files.

An upload is judged by its content, lies alone in its folder, and is opened by its format's driver only.
What remains are the references that a self-contained format can still carry.
"""

import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import rasterio

from geodit.errors import ImageError
from geodit.imagery.failures import named, quiet
from geodit.imagery.formats import PICTURES, identify, read_header
from geodit.imagery.pictures import DECODERS, is_picture
from geodit.imagery.source import MAX_PIXELS

SELF_CONTAINED = (*PICTURES, "GTiff", "JP2OpenJPEG")
"""VRT names its sources, ERDAS Imagine its spill and overview files, and NITF can wrap other formats."""
LONGEST_SIDE = 2_000_000
MOST_METADATA = 1 << 26
GEO_ASCII_PARAMS = 34737

_NAMES_A_FILE = re.compile(
    rb"""(grids?|file|model|init)\s*=(?!(@null|epsg:\d+)[\s"])|parameterfile|proj4_grids|geoidmodel""", re.I
)
"""How the text of a CRS makes PROJ open a file. Web Mercator's usual text has "nadgrids=@null"."""
_REMEDY = "convert it to a plain GeoTIFF (gdal_translate -of COG), or use the command line"


class TooLargeError(ImageError):
    """An image has more pixels than the server takes."""


class UnsafeFormatError(ImageError):
    """A file could make its reader open another."""


def vet(path: Path, max_pixels: int) -> int:
    """How many pixels an image has, unless it is refused."""
    with named(str(path)):
        header = read_header(path)
        try:
            kind = identify(header)
        except ImageError:
            formats = "JPEG, PNG, WebP, BMP, GIF, TIFF or JPEG 2000"
            raise UnsafeFormatError(f"is not a {formats} image" if header else "is empty") from None
        if kind not in SELF_CONTAINED:
            name = "ERDAS Imagine" if kind == "HFA" else kind
            raise UnsafeFormatError(f"is in the {name} format, which can point to other files; {_REMEDY}")
        try:
            (width, height), (across, down) = _measure(path, kind, header)
        except (ImageError, OSError):
            raise
        except Exception as error:  # decoders raise anything at a damaged header
            raise ValueError(error) from None
        size = f"has {width} x {height} pixels, above the limit of"
        if width * height > max_pixels:
            raise TooLargeError(f"{size} {max_pixels:,} (--max-gigapixels)")
        if max(width, height) > LONGEST_SIDE:
            raise TooLargeError(f"{size} {LONGEST_SIDE:,} a side")
        if across * down > MAX_PIXELS:
            raise TooLargeError(f"{size} {MAX_PIXELS:,} in one piece; convert it to a tiled TIFF")
        return width * height


def _measure(path: Path, kind: str, header: bytes) -> tuple[tuple[int, int], tuple[int, int]]:
    """The size of an image, and of the pieces in which it is decoded."""
    with path.open("rb") as file:
        if is_picture(path, kind, header):
            with quiet():
                size = DECODERS[kind](file).size
            return size, size
        # GDAL hands the CRS to PROJ as it opens a file, so that text is searched first.
        texts = {"GTiff": _tiff_citations, "JP2OpenJPEG": _jp2_boxes}.get(kind, lambda _: ())(file)
        if any(_NAMES_A_FILE.search(text.replace(b"\0", b"")) for text in texts):
            raise UnsafeFormatError("has a CRS that names a grid file; give it an EPSG code instead")
    with quiet(), rasterio.open(path, driver=kind) as dataset:
        if dataset.get_tag_item("OVERVIEW_FILE", "OVERVIEWS"):
            raise UnsafeFormatError(f"points to another file for its overviews; {_REMEDY}")
        return dataset.shape[::-1], dataset.block_shapes[0][::-1]


def _tiff_citations(file: BinaryIO) -> Iterator[bytes]:
    """The text of the CRS in a TIFF's first directory, if it has any."""
    header = file.read(16)
    order = "<" if header.startswith(b"II") else ">"
    start, count, entry = ("8xQ", "Q", "HHQQ") if b"+" in header[2:4] else ("4xI", "H", "HHII")

    def read(layout: str, times: int = 1) -> Iterator[tuple[int, ...]]:
        return struct.iter_unpack(order + layout, _read(file, struct.calcsize(order + layout) * times))

    file.seek(struct.unpack_from(order + start, header)[0])
    [(entries,)] = read(count)
    citations = [each[1:] for each in read(entry, entries) if each[0] == GEO_ASCII_PARAMS]
    if len(citations) > 1 or any(kind != 2 for kind, _, _ in citations):
        raise ValueError("its GeoTIFF citation is repeated, or is not text")
    for _, length, offset in citations:
        if length > 8:  # shorter text lies in the entry itself
            file.seek(offset)
            yield _read(file, length)


def _jp2_boxes(file: BinaryIO) -> Iterator[bytes]:
    """The boxes in which a JP2 file keeps a small GeoTIFF for its georeferencing."""
    if file.read(2) == b"\xff\x4f":  # a bare codestream
        return
    start, end = 0, os.fstat(file.fileno()).st_size
    for _ in range(10_000):
        if start + 16 > end:
            return
        file.seek(start)
        length, kind, long = struct.unpack(">I4sQ", file.read(16))
        length = {0: end - start, 1: long}.get(length, length)
        if kind.lower() == b"uuid":
            yield _read(file, max(length - 16, 0))
        start += max(length, 8)
    raise ValueError("it has too many boxes")


def _read(file: BinaryIO, size: int) -> bytes:
    if size > MOST_METADATA:
        raise ValueError(f"it claims {size:,} bytes of metadata")
    return file.read(size)
