"""Data sets too large for memory: an index of their examples, each read from disk when it is asked for."""

import hashlib
import io
import json
import os
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from geodit.boxes import Box
from geodit.datasets import splits, tables
from geodit.datasets.box_text import FRACTIONS, GEOCHAT, MMRS
from geodit.datasets.example import Example
from geodit.datasets.folders import walk
from geodit.datasets.image_size import image_size
from geodit.datasets.layouts import skyscript
from geodit.datasets.layouts.conversations import read_turns
from geodit.datasets.outlines import Size
from geodit.datasets.records import Record
from geodit.datasets.scanning import CHUNK, json_records, table_rows
from geodit.datasets.source import SPLIT_COLUMN, Source, without_blanks
from geodit.datasets.text_files import read_start
from geodit.errors import DataError

CONVENTIONS = {"geochat": GEOCHAT, "mmrs": MMRS, "conversations": FRACTIONS}
STREAMED = ("skyscript", *CONVENTIONS)
"""The layouts that can be streamed."""
ANCESTORS = 3
"""How far above its annotations the path of an image may start."""
_DETECTING = re.compile(r"\bdetect\b", re.IGNORECASE)
_COUNTED = re.compile(r"(\d+|an?|one)\s+(.+)", re.IGNORECASE)


@dataclass
class _File(Source):
    """It lists no folder while records name their images in full, and opens no image while ``indexing``."""

    indexing: bool = True

    def image(self, name: str, record: Record) -> Path:
        for home in [self.images] if self.images else [self.folder, *self.folder.parents[:ANCESTORS]]:
            if os.path.isfile(path := home / name.replace("\\", "/")):  # noqa: PTH113 (never raises)
                return path
        return super().image(name, record)

    def size(self, image: Path) -> Size:
        return (1000, 1000) if self.indexing else image_size(image)

    @cached_property
    def header(self) -> tables.Header:
        start = read_start(self.path, CHUNK)
        return tables.read_header(self.path, start, skyscript.COLUMNS, {**SPLIT_COLUMN, **skyscript.OPTIONAL})


class Stream:
    """The examples of a file, or of all files in a folder, at 20 bytes of memory each.

    Making the index reads every record and looks for its image, so that a flaw shows before any work.
    A turn of a conversation that asks to detect objects gives one ``detect`` example.

    Attributes:
        digest: Identifies the records that are kept.
        records: How many those are.
        flawed: The errors of the records that were left out, no more than ``flaws``.
    """

    def __init__(
        self,
        path: Path,
        layout: str,
        *,
        split: str | None = None,
        images: Path | None = None,
        skip: Sequence[str] = (),
        flaws: int = 0,
        observe: Callable[[Example], object] = id,
    ) -> None:
        """Files and images are left out whose path has one of the words in ``skip``, in any letter case."""
        self._layout, self._split, self._index, self.records = layout, split, array("I"), 0
        words = "|".join(re.sub(r"[\W_]+", r"[\\W_]*", word) for word in skip)
        self._skipped = re.compile(rf"(?<![a-z])(?:{words or '(?!)'})(?![a-z])", re.IGNORECASE)
        self._files = [_File(each, splits.of_file(each.name), images=images) for each in self._paths(path)]
        self.flawed: list[DataError] = []
        digest = hashlib.sha256()
        for number, source in enumerate(self._files):
            try:
                with source.path.open("rb") as file:
                    for offset, content in self._scan(source, file):
                        examples = self._tolerantly(source, offset, content, flaws)
                        for place, example in enumerate(examples):
                            self._index.extend((number, *divmod(offset, 1 << 32), len(content), place))
                            observe(example)
                        digest.update(content if examples else b"")
                        self.records += bool(examples)
            except OSError as error:
                raise DataError(f"{source.path}: can't be read: {error.strerror}") from error
            source.indexing = False
        self.digest = digest.hexdigest()

    def __len__(self) -> int:
        return len(self._index) // 5

    def __iter__(self) -> Iterator[Example]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> Example:
        number, high, low, length, place = self._index[5 * index : 5 * index + 5]
        source, offset = self._files[number], (high << 32) + low
        try:
            with source.path.open("rb") as file:
                file.seek(offset)
                return self._parse(source, offset, file.read(length))[place]
        except (OSError, IndexError) as error:
            raise DataError(f"{source.path}: was changed or removed while it was in use") from error

    def _paths(self, path: Path) -> list[Path]:
        if not path.is_dir():
            return [path]
        suffixes = tables.SUFFIXES if self._layout == "skyscript" else (".json", ".jsonl", ".ndjson")
        files = (folder / name for folder, names in walk(path) for name in names)
        found = (each for each in files if each.suffix.lower() in suffixes)
        return [each for each in found if not self._skipped.search(str(each.relative_to(path)))]

    def _scan(self, source: _File, file: BinaryIO) -> Iterator[tuple[int, bytes]]:
        if self._layout == "skyscript":
            return table_rows(source.path, file, source.header.line, source.header.separator)
        return json_records(source.path, file)

    def _tolerantly(self, source: _File, offset: int, content: bytes, flaws: int) -> list[Example]:
        try:
            return self._parse(source, offset, content)
        except DataError as error:
            if len(self.flawed) == flaws:
                raise
            self.flawed.append(error)
            return []

    def _parse(self, source: _File, offset: int, content: bytes) -> list[Example]:
        where, is_table = f"{source.path}: byte {offset}", self._layout == "skyscript"
        try:
            record = _row(source, where, content) if is_table else Record(where, json.loads(content))
        except (ValueError, RecursionError) as error:
            raise DataError(f"{where}: can't be read: {error}") from error
        if record is None:
            return []
        name = record.optional_text("filepath" if is_table else "image")
        if self._skipped.search(name) or self._split not in (None, source.split_of(record)):
            return []
        if is_table:
            if not (texts := tuple(skyscript.captions_in(record))):
                return []
            return [Example(source.image(record.name("filepath"), record), "caption", answers=texts)]
        turns = read_turns(source, record, CONVENTIONS[self._layout])
        return [each for question, examples in turns for each in _detection(question, examples) or examples]


def _row(source: _File, where: str, content: bytes) -> Record | None:
    lines = io.StringIO(content.decode(), newline=None)
    rows = tables.split_rows(source.path, lines, source.header.line, source.header.separator)
    record = source.header.record(where, [cell for _, cells in rows for cell in cells])
    return record and without_blanks(record)


def _detection(question: str, examples: Sequence[Example]) -> list[Example]:
    """The objects of a turn that lists them, each labelled with its phrase: "2 ships" gives "ship"."""
    grounded = [each for each in examples if each.task == "ground"]
    if not grounded or not _DETECTING.search(question):
        return []
    boxes = []
    for each in grounded:
        counted = _COUNTED.fullmatch(each.prompt)
        label = counted[2] if counted else each.prompt
        label = re.sub(r"(?<!s)s$", "", label) if len(each.boxes) > 1 else label
        boxes += [Box(label.lower(), box.bbox) for box in each.boxes]
    return [replace(grounded[0], task="detect", prompt="", boxes=tuple(boxes))]
