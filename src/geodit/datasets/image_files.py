"""Finding the image that an annotation names."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from geodit.datasets import splits
from geodit.datasets.folders import homes, listing, walk
from geodit.datasets.records import Record
from geodit.imagery.folders import SUFFIXES

IMAGE_FOLDER = re.compile(rf".*(image|img|resisc).*|data|{splits.NAME}", re.IGNORECASE)


def is_image(name: str) -> bool:
    return name[name.rfind(".") :].lower() in SUFFIXES


def image_key(name: str) -> str:
    """What stays of a file's name when its image is converted or copied between systems."""
    return _caseless(name.rpartition(".")[0] if is_image(name) else name)


def _caseless(name: str) -> str:
    """macOS stores accents as separate characters."""
    return unicodedata.normalize("NFC", name).casefold()


class ImageFiles:
    """The images under ``images`` or, without it, those near a folder of annotations."""

    def __init__(self, annotations: Path, images: Path | None, split: str | None) -> None:
        self._split = split
        self._by_key: dict[str, dict[Path, list[str]]] = defaultdict(dict)  # the names in each folder
        self._splits: dict[Path, str | None] = {}  # of every folder that has images
        self._folder_names: set[str] = set()
        self._named: dict[str, Path | None] = {"": None}  # the folders that records name
        for home in [images] if images else homes(annotations):
            self._home = home
            self._add(walk(home, depth=4 if images else 0))
            for name in [] if images else filter(IMAGE_FOLDER.fullmatch, listing(home)[0]):
                self._add(walk(home / name))
            if self._by_key:
                break
        self._has_split = split is not None and split in self._splits.values()

    def _add(self, folders: Iterable[tuple[Path, list[str]]]) -> None:
        for folder, names in folders:
            if folder not in self._splits and (images := list(filter(is_image, names))):
                self._splits[folder] = splits.of_folder(Path(os.path.relpath(folder, self._home)))
                self._folder_names.add(_caseless(folder.name))
                for name in images:
                    self._by_key[image_key(name)].setdefault(folder, []).append(name)

    def candidates(self, name: str) -> list[Path]:
        """The files that fit ``name`` best. It may have folders in front, and another extension or case."""
        folder, _, file = name.replace("\\", "/").rpartition("/")
        named = self._folder(folder)
        files = self._by_key.get(image_key(file), {})
        folders = [named] if named and named in files else self._alike(folder, list(files))
        if self._has_split and splits.of_folder(Path(folder)) is None:
            folders = [each for each in folders if self._splits[each] in (self._split, None)]
        found = [(each, stored) for each in folders for stored in files[each]]
        return [each / stored for each, stored in [match for match in found if match[1] == file] or found]

    def _folder(self, name: str) -> Path | None:
        """The folder that a record names, with its images added, if it is there."""
        if name not in self._named:
            path = Path(os.path.normpath(self._home / name))
            self._named[name] = path if os.path.isdir(path) else None  # noqa: PTH112 (never raises)
            if self._named[name] and path not in self._splits:
                self._add(walk(path, depth=0))
        return self._named[name]

    def _alike(self, name: str, folders: list[Path]) -> list[Path]:
        """A namesake in another class's or split's folder is another image; an absent folder is ignored."""
        if (innermost := _caseless(name.rpartition("/")[2])) not in self._folder_names:
            return folders
        folders = [each for each in folders if _caseless(each.name) == innermost]
        return [each for each in folders if each.as_posix().endswith(name.lstrip("./"))] or folders

    def find(self, name: str, record: Record) -> Path:
        """The one file for the name in a record."""
        found = self.candidates(name)
        if not found:
            raise record.error(f"image {name!r} is not in {self._home}; name its folder with --images")
        if len(found) > 1:
            raise record.error(
                f"image {name!r} could be {found[0]} or {found[1]}; name one folder with --images"
            )
        return found[0]
