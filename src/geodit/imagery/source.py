"""What a scene needs from a decoded picture, an array or a raster."""

from typing import Protocol

from PIL import Image

from geodit.imagery.stretch import Stretch

Window = tuple[int, int, int, int]
"""Left, top, right and bottom, in whole pixels."""

MAX_PIXELS = 500_000_000
"""The most that is decoded in one piece, which takes 2 GB."""


class Source(Protocol):
    """Pixels as 8-bit RGB, in which black stands for no data."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""

    @property
    def stretch(self) -> Stretch | None:
        """How values became bytes, unless they were bytes."""

    def crop(self, window: Window) -> Image.Image:
        """A window that lies inside the image."""

    def overview(self, factor: float) -> "Source":
        """The smallest stored copy that is reduced by at most ``factor``, or else this source."""

    def close(self) -> None:
        """Release the file or the memory."""
