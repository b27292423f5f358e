"""Atomic writing, and the place of the cache."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from geodit.errors import GeoditError

SCRATCH_PREFIX = ".partial-"


def cache_folder(name: str) -> Path:
    """A folder of the cache, which lies in ``GEODIT_CACHE`` or the platform's usual place."""
    return Path(os.environ.get("GEODIT_CACHE") or user_cache_path("geodit")) / name


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Fail unless ``path`` is free or may be replaced. Call it before long work."""
    if not overwrite and os.path.lexists(path):
        raise GeoditError(f"{path}: already exists; choose another name or pass --overwrite")


@contextmanager
def atomic(path: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Give a scratch path of the same name to write a file or folder at, then move it to ``path``.

    Readers see all of it or nothing. A folder never replaces one that has content.
    """
    refuse_existing(path, overwrite)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=path.parent))
        try:
            yield scratch / path.name
            refuse_existing(path, overwrite)  # it may have been made meanwhile
            (scratch / path.name).replace(path)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise GeoditError(f"{path}: can't be written: {error.strerror or error}") from error
