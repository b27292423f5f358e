"""The one way that pixels get in."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from geodit.errors import ImageError
from geodit.imagery.scene import Scene, Window

ImageInput = str | os.PathLike[str] | Image.Image | np.ndarray[Any, Any]


class Picture:
    """A decoded image."""

    def __init__(self, image: Image.Image) -> None:
        self.size = image.size
        self._image = image

    def crop(self, window: Window) -> Image.Image:
        return self._image.crop(window).convert("RGB")

    def close(self) -> None:
        del self._image


def open_scene(image: ImageInput, *, bands: Sequence[int] | None = None, gsd: float | None = None) -> Scene:
    """Open a file, PIL image or array."""
    if isinstance(image, np.ndarray):
        return Scene("<array>", Picture(Image.fromarray(image)), gsd)
    if isinstance(image, Image.Image):
        return Scene("<image>", Picture(ImageOps.exif_transpose(image)), gsd)
    try:
        with Image.open(image) as picture:
            return Scene(os.fspath(image), Picture(ImageOps.exif_transpose(picture)), gsd)
    except OSError as error:
        raise ImageError(f"{image}: {error.strerror or error}") from error
