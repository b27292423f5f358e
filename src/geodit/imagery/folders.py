"""Finding the images in a folder."""

import os
from pathlib import Path

from geodit.errors import ImageError
from geodit.imagery.formats import identify, read_header

SUFFIXES = {".bmp", ".gif", ".jp2", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".vrt", ".webp"}
SIDECARS = {".aux", ".msk", ".ovr", ".rrd", ".thm"}  # these hold pixels, but belong to another file


def find_images(folder: Path) -> list[Path]:
    """The images in a folder and below, sorted, without hidden files and sidecars.

    A broken file that is named like an image is listed too, so that opening it reports it.
    """

    def refuse(error: OSError) -> None:
        raise ImageError(f"{error.filename}: {str(error.strerror).lower()}") from error

    found: list[Path] = []
    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += filter(_is_image, (Path(parent, name) for name in files if not name.startswith(".")))
    if not found:
        raise ImageError(f"{folder}: has no images")
    return sorted(found)


def _is_image(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in SUFFIXES | SIDECARS:
        return suffix in SUFFIXES
    try:
        identify(read_header(path))
    except (ImageError, OSError):
        return False
    return True
