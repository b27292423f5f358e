"""What a layout's reader is given, and what describes a layout."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from geodit.boxes import BBox
from geodit.datasets import splits, tables, text_files
from geodit.datasets.box_text import BoxConvention
from geodit.datasets.example import Example, Task
from geodit.datasets.folders import listing
from geodit.datasets.image_files import ImageFiles
from geodit.datasets.image_size import image_size
from geodit.datasets.outlines import Size
from geodit.datasets.records import Record, merged
from geodit.errors import DataError

SPLIT_COLUMN = {"split": ("split", "set", "subset")}
_HEAD_BYTES = 16384
_NO_VALUE = re.compile(r"#?n/a|nan|null|<na>|#(div/0|null|num|ref|value)!|#name\?", re.IGNORECASE)
_NOT_PER_IMAGE = re.compile(
    rf"(classes|labels|readme.*|licen[cs]e|trainval|{splits.NAME})\.\w+", re.IGNORECASE
)


def without_blanks(row: Record) -> Record:
    """A table's row, with "" for what spreadsheets, databases and pandas write in place of a value."""
    for key, cell in row.value.items():
        if cell == "NA":
            raise row.error(
                "'NA' could be a name or R's missing value; empty the cell, or spell the name out"
            )
        if _NO_VALUE.fullmatch(cell):
            row.value[key] = ""
    return row


@dataclass
class Source:
    """An annotation file, or a folder with one annotation file per image.

    Attributes:
        path: The file or folder.
        split: The split that its name gives.
        wanted: The split that was asked for.
        images: The folder of images, if the user named one.
        splits_met: Every split that a reader came across, wanted or not.
        classes: Those that the annotations declare, whether or not they have examples.
    """

    path: Path
    split: str | None = None
    wanted: str | None = None
    images: Path | None = None
    splits_met: set[str | None] = field(default_factory=set)
    classes: set[str] = field(default_factory=set)
    _sizes: dict[Path, Size] = field(default_factory=dict)

    @cached_property
    def folder(self) -> Path:
        path = self.path if self.path.is_dir() else self.path.parent
        return Path(os.path.normpath(path.absolute()))

    def files(self, suffix: str) -> list[Path]:
        """The folder's per-image files, sorted; or the file itself."""
        if not self.path.is_dir():
            return [self.path]
        names = (name for name in listing(self.path)[1] if name.lower().endswith(suffix))
        return [self.path / name for name in names if not _NOT_PER_IMAGE.fullmatch(name)]

    @cached_property
    def head(self) -> str:
        """The start of the file, to recognise it by."""
        return text_files.read_start(self.path, _HEAD_BYTES).strip()

    @cached_property
    def json(self) -> Record:
        """The file's JSON value."""
        return Record(str(self.path), text_files.read_json(self.path))

    @cached_property
    def records(self) -> list[Record]:
        """The members of a JSON list, or the values of JSON lines."""
        if self._is_json_lines():
            lines = text_files.read_json_lines(self.path)
            return [Record(f"{self.path}: line {number}", value) for number, value in lines]
        return [self.json] if isinstance(self.json.value, dict) else self.json.records()

    def _is_json_lines(self) -> bool:
        first, _, rest = self.head.partition("\n")
        two_objects = first.startswith("{") and first.rstrip().endswith("}") and rest.lstrip().startswith("{")
        return two_objects or (self.path.suffix.lower() != ".json" and not first.startswith("["))

    @cached_property
    def sample(self) -> Record:
        """The fields found among ``records``, to recognise the file by; none if it isn't JSON."""
        is_json = self.path.suffix.lower() in (".json", ".jsonl", ".ndjson")
        return merged(str(self.path), (record.value for record in self.records) if is_json else ())

    def lines(self, path: Path) -> list[Record]:
        """The lines of a text file that aren't blank."""
        return [Record(f"{path}: line {number}", line) for number, line in text_files.read_lines(path)]

    def table(self, columns: tables.Columns, **optional: Sequence[str]) -> list[Record]:
        """The rows of a CSV file, which may also have a column of splits."""
        return list(map(without_blanks, tables.read_table(self.path, columns, {**SPLIT_COLUMN, **optional})))

    def split_of(self, record: Record) -> str | None:
        """A record's own split, or else the file's."""
        return splits.canonical(record.optional_text("split")) or self.split

    def wants(self, split: str | None) -> bool:
        """Whether examples of a split are wanted. Ask first: other splits may lack their images."""
        self.splits_met.add(split)
        return self.wanted in (None, split)

    @cached_property
    def _image_files(self) -> ImageFiles:
        return ImageFiles(self.folder, self.images, self.split)

    def image(self, name: str, record: Record) -> Path:
        """The file of the image that a record names."""
        return self._image_files.find(name, record)

    def image_of(self, path: Path, folder: str = "") -> Path:
        """The image that is named like a per-image annotation file."""
        return self.image(folder + path.stem, Record(str(path), None))

    def has_image(self, name: str) -> bool:
        return bool(self._image_files.candidates(name))

    def size(self, image: Path) -> Size:
        if image not in self._sizes:
            self._sizes[image] = image_size(image)
        return self._sizes[image]

    def boxes_in(self, convention: BoxConvention, image: Path, record: Record, text: str) -> list[BBox]:
        """The boxes written in a record's text. The image is opened only if there are any."""
        try:
            return convention.decode(text, self.size(image)) if convention.group.search(text) else []
        except DataError as error:
            raise record.error(str(error)) from error


@dataclass(frozen=True)
class Layout:
    """One published way of writing annotations.

    Attributes:
        name: What users call it. A family of files for different tasks shares one name.
        tasks: What its examples can be for.
        matches: Whether a file is in this layout.
        read: Its examples.
        per_image: The files' suffix, if there is one file per image and a folder of them is a data set.
        records_splits: Whether one source can hold several splits, so that ``read`` asks ``Source.wants``.
    """

    name: str
    tasks: tuple[Task, ...]
    matches: Callable[[Source], bool]
    read: Callable[[Source], Iterator[Example]]
    per_image: str | None = None
    records_splits: bool = False
