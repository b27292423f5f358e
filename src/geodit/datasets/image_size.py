"""An image's size, from its header where that settles it."""

import warnings
from pathlib import Path

from PIL import ExifTags, Image

from geodit.datasets.outlines import Size
from geodit.errors import DataError, ImageError
from geodit.imagery import open_scene

_SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations


def image_size(path: Path) -> Size:
    """Width and height, as ``open_scene`` gives them."""
    with warnings.catch_warnings(action="ignore"):
        try:
            with Image.open(path) as image:
                has_exif = "exif" in image.info or image.format == "TIFF"
                if not has_exif or image.getexif().get(ExifTags.Base.Orientation) not in _SIDEWAYS:
                    return image.size
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            return _raster_size(path)
    try:
        with open_scene(path) as scene:  # it is turned, unless it has a place on the map
            return scene.size
    except ImageError as error:
        raise DataError(str(error)) from error


def _raster_size(path: Path) -> Size:
    """Pillow refuses images with many bands or very many pixels."""
    import rasterio

    try:
        with rasterio.open(path) as raster:
            return raster.width, raster.height
    except rasterio.errors.RasterioError as error:
        raise DataError(
            f"{path}: can't be read as an image, and its size is needed to place its boxes"
        ) from error
