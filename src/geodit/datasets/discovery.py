"""Recognising the annotation sets in a file or folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from geodit.datasets import splits, tables
from geodit.datasets.folders import homes, walk
from geodit.datasets.layouts.class_folders import CLASS_FOLDERS
from geodit.datasets.source import Layout, Source
from geodit.datasets.text_files import read_text

_SUFFIXES = (*tables.SUFFIXES, ".json", ".jsonl", ".ndjson", ".txt", ".xml")


@dataclass(frozen=True)
class Found:
    """A source, and a layout that it is in."""

    source: Source
    layout: Layout

    @property
    def family(self) -> tuple[str, str]:
        """What the splits of one annotation set share."""
        return self.layout.name, splits.without_split(self.source.path)


def source_at(path: Path) -> Source:
    """The file or folder that a user named, with the split that its name or its folders' names give."""
    source = Source(path, splits.of_file(path.name) if path.is_file() else None)
    *inner, _ = homes(source.folder)
    source.split = source.split or splits.of_folder(Path(*(home.name for home in reversed(inner))))
    return source


def recognise(root: Source, layouts: Sequence[Layout]) -> list[Found]:
    """Every layout that a file could be in, or every annotation set down to three levels below a folder."""
    if not root.path.is_dir():
        matches = _matching(root, layouts)
        if not matches and root.path.suffix.lower() in _SUFFIXES:
            read_text(root.path)  # says so, if its encoding is the cause
        return matches
    found: list[Found] = []
    for folder, names in walk(root.path):
        source = Source(folder, splits.of_folder(folder.relative_to(root.path)) or root.split)
        found += _in_folder(source, names, layouts)
        if CLASS_FOLDERS in layouts:
            found += _matching(source, [CLASS_FOLDERS])
    return found


def _matching(source: Source, layouts: Sequence[Layout]) -> list[Found]:
    suffix = source.path.suffix.lower()
    return [
        Found(source, layout)
        for layout in layouts
        if layout.per_image in (None, suffix) and layout.matches(source)
    ]


def _is_meant(name: str) -> bool:
    """Whether a file's name suggests annotations, rather than a note."""
    return name.lower().endswith(tables.SUFFIXES) or splits.of_file(name) is not None


def _in_folder(folder: Source, names: list[str], layouts: Sequence[Layout]) -> Iterator[Found]:
    """The first file of a per-image layout speaks for all with its suffix."""
    suffixes: tuple[str, ...] = _SUFFIXES
    for name in names:
        if name.lower().endswith(suffixes):
            source = Source(folder.path / name, splits.of_file(name) or folder.split)
            matches = _matching(source, layouts)
            if not matches and "\0" in source.head and _is_meant(name):
                read_text(source.path)  # UTF-16, which would be passed over in silence
            for each in matches:
                suffixes = tuple(suffix for suffix in suffixes if suffix != each.layout.per_image)
                yield Found(folder, each.layout) if each.layout.per_image else each
