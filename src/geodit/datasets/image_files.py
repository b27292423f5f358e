"""Finding the image that an annotation names."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from geodit.datasets import splits
from geodit.datasets.folders import homes, listing, walk
from geodit.datasets.records import Record

SUFFIXES = (".bmp", ".gif", ".jp2", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
IMAGE_FOLDER = re.compile(r".*(image|img|resisc).*|data|(train|val|test)(id|ing|idation)?\d*", re.IGNORECASE)


def is_image(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def image_key(name: str) -> str:
    """What stays of a file's name when its image is converted or copied between systems."""
    return (name.rpartition(".")[0] if is_image(name) else name).casefold()


class ImageFiles:
    """The images under ``images`` or, without it, those near a folder of annotations."""

    def __init__(self, annotations: Path, images: Path | None, split: str | None) -> None:
        self._split = split
        self._by_key: dict[str, list[tuple[Path, str]]] = defaultdict(list)
        self._listed: set[Path] = set()
        self._folder_names: set[str] = set()
        self._splits: dict[Path, str | None] = {}
        self._tried: set[str] = set()
        for self._home in [images] if images else homes(annotations):
            self._add(walk(self._home, depth=4 if images else 0))
            for name in filter(IMAGE_FOLDER.fullmatch, listing(self._home)[0]):
                self._add(walk(self._home / name))
            if self._by_key:
                break
        self._has_split = split is not None and split in self._splits.values()

    def _add(self, folders: Iterable[tuple[Path, list[str]]]) -> None:
        for folder, names in folders:
            if folder not in self._listed and (images := list(filter(is_image, names))):
                self._listed.add(folder)
                self._folder_names.add(folder.name.casefold())
                self._splits[folder] = splits.of_folder(Path(os.path.relpath(folder, self._home)))
                for name in images:
                    self._by_key[image_key(name)].append((folder, name))

    def find(self, name: str, record: Record) -> Path:
        """The file for ``name``, which may have folders in front and another extension or letter case."""
        folder, _, file = name.replace("\\", "/").rpartition("/")
        found = self._in_folder(folder, file) if folder else self._by_key.get(image_key(file), [])
        if self._has_split and not folder:
            found = [match for match in found if self._splits[match[0]] in (self._split, None)]
        if len(found) > 1:
            found = _prefer(found, lambda match: f"/{match[0].as_posix()}".endswith(f"/{folder}"))
            found = _prefer(found, lambda match: match[1] == file)
        if not found:
            raise record.error(
                f"image {name!r} is not in {self._home}; name the folder of images with --images"
            )
        if len(found) > 1:
            first, second = (Path(*match) for match in found[:2])
            raise record.error(
                f"image {name!r} could be {first} or {second}; keep one, or choose with --images"
            )
        return found[0][0] / found[0][1]

    def _in_folder(self, folder: str, file: str) -> list[tuple[Path, str]]:
        """A named folder that exists here must hold the file. One from another machine is ignored."""
        if folder not in self._tried:
            self._tried.add(folder)
            if os.path.isdir(self._home / folder):  # noqa: PTH112 (never raises)
                self._add(walk(Path(os.path.normpath(self._home / folder)), depth=0))
        found = self._by_key.get(image_key(file), [])
        innermost = folder.rpartition("/")[2].casefold()
        if innermost in self._folder_names:
            return [match for match in found if match[0].name.casefold() == innermost]
        return found


def _prefer(
    found: list[tuple[Path, str]], test: Callable[[tuple[Path, str]], bool]
) -> list[tuple[Path, str]]:
    return list(filter(test, found)) or found
