"""Finding the images in a folder."""

from pathlib import Path

from geodit.errors import ImageError


def find_images(folder: Path) -> list[Path]:
    """The images in a folder and below, sorted."""
    suffixes = {".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff"}
    found = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in suffixes)
    if not found:
        raise ImageError(f"{folder}: has no images")
    return found
