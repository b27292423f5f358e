"""An image's size, without decoding it."""

import warnings
from pathlib import Path

from PIL import ExifTags, Image

from geodit.datasets.outlines import Size
from geodit.errors import DataError

_SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations


def image_size(path: Path) -> Size:
    """Width and height from the file's header, as the image is shown after EXIF rotation."""
    with warnings.catch_warnings(action="ignore"):
        try:
            with Image.open(path) as image:
                sideways = (
                    "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS
                )
                return (image.height, image.width) if sideways else image.size
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            return _raster_size(path)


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
