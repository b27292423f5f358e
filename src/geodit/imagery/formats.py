"""Telling a file's format from its first bytes."""

import re
import stat
from pathlib import Path

from geodit.errors import ImageError

# By the names of their GDAL drivers. For pictures, Pillow uses the same names.
PICTURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n",
    "WEBP": rb"RIFF....WEBP",
    "BMP": rb"BM....\0\0\0\0",
    "GIF": rb"GIF8[79]a",
}
RASTERS = {
    "GTiff": rb"II[*+]\0|MM\0[*+]",
    "JP2OpenJPEG": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "VRT": rb"(\xef\xbb\xbf)?\s*(<[?!][^>]*>\s*)*<VRTDataset",
    "HFA": rb"EHFA_HEADER_TAG",
    "NITF": rb"N[IS][TI]F0\d\.",
}


def read_header(path: Path) -> bytes:
    """The first bytes of a local file."""
    mode = path.stat().st_mode
    if not stat.S_ISREG(mode):
        raise ImageError("is a folder, not an image" if stat.S_ISDIR(mode) else "is not a regular file")
    with path.open("rb") as file:
        return file.read(1024)


def identify(header: bytes) -> str:
    """The format of a file that starts with ``header``."""
    for name, signature in (PICTURES | RASTERS).items():
        if re.match(signature, header, re.DOTALL):
            return name
    if not header:
        raise ImageError("is empty")
    raise ImageError("is not an image in a supported format (JPEG, PNG, WebP, TIFF, JPEG 2000, VRT, ...)")
