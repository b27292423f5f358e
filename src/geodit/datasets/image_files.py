"""Finding the image that an annotation names."""

import os
import re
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
    return (name.rpartition(".")[0] if is_image(name) else name).casefold()


class ImageFiles:
    """The images under ``images`` or, without it, those near a folder of annotations."""

    def __init__(self, annotations: Path, images: Path | None, split: str | None) -> None:
        self._split = split
        self._by_key: dict[str, list[tuple[Path, str]]] = defaultdict(list)
        self._splits: dict[Path, str | None] = {}  # of every folder that has images
        self._folder_names: set[str] = set()
        self._tried = {""}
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
                self._folder_names.add(folder.name.casefold())
                for name in images:
                    self._by_key[image_key(name)].append((folder, name))

    def candidates(self, name: str) -> list[Path]:
        """The files that fit ``name`` best. It may have folders in front, and another extension or case."""
        folder, _, file = name.replace("\\", "/").rpartition("/")
        if folder not in self._tried:
            self._tried.add(folder)
            if os.path.isdir(self._home / folder):  # noqa: PTH112 (Path.is_dir raises on too long a name)
                self._add(walk(Path(os.path.normpath(self._home / folder)), depth=0))
        found = self._by_key.get(image_key(file), [])
        # A namesake in another class's or split's folder is another image; an absent folder is ignored.
        if (innermost := folder.rpartition("/")[2].casefold()) in self._folder_names:
            found = [match for match in found if match[0].name.casefold() == innermost]
            found = [match for match in found if match[0].as_posix().endswith(folder.lstrip("./"))] or found
        if self._has_split and splits.of_folder(Path(folder)) is None:
            found = [match for match in found if self._splits[match[0]] in (self._split, None)]
        found = [match for match in found if match[1] == file] or found
        return [parent / file_name for parent, file_name in found]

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
