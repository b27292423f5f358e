"""Turning what decoders raise and warn of into one line, or into silence."""

import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from PIL.Image import DecompressionBombError

from geodit.errors import ImageError
from geodit.imagery.source import MAX_PIXELS

NOT_UTF8 = "has a path that is not UTF-8, which GDAL needs; rename it"

_FILTERS = threading.RLock()  # warning filters are shared by all threads


@contextmanager
def named(name: str) -> Iterator[None]:
    """Raise any failure to read as an ImageError of one line that starts with ``name``."""
    try:
        yield
    except (ImageError, DecompressionBombError) as error:
        raise ImageError(f"{name}: {error}") from error
    except MemoryError as error:
        raise ImageError(f"{name}: doesn't fit in memory; convert it to a tiled TIFF") from error
    except (OSError, ValueError, SyntaxError, EOFError, struct.error) as error:
        raise ImageError(f"{name}: {_cause(error)}") from error


def _cause(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    if isinstance(error, UnicodeEncodeError):
        return NOT_UTF8
    while error.__cause__:  # rasterio's own message only points to GDAL's
        error = error.__cause__
    return f"is truncated or damaged ({' '.join(str(error).split())})"


@contextmanager
def quiet() -> Iterator[None]:
    """Drop warnings while a header is parsed: of odd metadata, or of missing georeferencing."""
    with _FILTERS, warnings.catch_warnings(action="ignore"):
        yield


def refuse_oversized(width: int, height: int) -> None:
    """Fail if a piece of this size is too large to be decoded at once."""
    if width * height > MAX_PIXELS:
        raise ImageError(
            f"stores {width} x {height} pixels in one piece, above the limit of {MAX_PIXELS // 10**6} "
            "megapixels; convert it to a tiled TIFF (gdal_translate -of COG), which may have any size"
        )
