"""Listing the folders of a data set."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from geodit.datasets import splits
from geodit.errors import DataError

_ANNOTATION_FOLDER = re.compile(
    rf".*(annotation|ground.?truth|bounding box).*|label.*|.*labels|anns?|json|meta(info)?|{splits.NAME}",
    re.IGNORECASE,
)


def listing(folder: Path) -> tuple[list[str], list[str]]:
    """Sorted names of the subfolders and of the files, without hidden ones and archivers' leftovers."""
    try:
        with os.scandir(folder) as scan:
            entries = sorted((entry.name, entry.is_dir()) for entry in scan)
    except OSError as error:
        raise DataError(f"{folder}: can't be listed: {error.strerror}") from error
    entries = [entry for entry in entries if not entry[0].startswith((".", "__MACOSX", "~$"))]
    return [name for name, is_dir in entries if is_dir], [name for name, is_dir in entries if not is_dir]


def existing(folder: Path, relative: str) -> Path | None:
    """The file or folder at a path below a folder, in any letter case, if there is one."""
    for part in Path(relative).parts:
        if not os.path.exists(folder / part):  # noqa: PTH110 (never raises)
            subfolders, files = listing(folder) if folder.is_dir() else ([], [])
            if not (part := next((n for n in subfolders + files if n.casefold() == part.casefold()), "")):
                return None
        folder /= part
    return folder


def walk(folder: Path, depth: int = 3) -> Iterator[tuple[Path, list[str]]]:
    """Each folder down to ``depth`` levels below this one, with its files' names."""
    subfolders, files = listing(folder)
    yield folder, files
    for name in subfolders if depth else ():
        if os.access(folder / name, os.R_OK):
            yield from walk(folder / name, depth - 1)


def homes(folder: Path) -> Iterator[Path]:
    """A folder of annotations, then its parents for as long as they belong to the same data set.

    ``set/labels/train`` gives itself, ``set/labels`` and ``set``, and never a neighbour.
    """
    yield folder
    if _ANNOTATION_FOLDER.fullmatch(folder.name):
        yield from homes(folder.parent)
