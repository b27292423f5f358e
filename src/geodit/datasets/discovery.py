"""Recognising the annotation sets in a file or folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from geodit.datasets import splits
from geodit.datasets.folders import walk
from geodit.datasets.source import Layout, Source

_SUFFIXES = (".csv", ".json", ".jsonl", ".ndjson", ".tsv", ".txt")
_SAMPLES = 20  # files tried in a folder: labels of empty scenes and lists of classes say nothing


@dataclass(frozen=True)
class Found:
    """A source, and a layout that it is in."""

    source: Source
    layout: Layout

    @property
    def family(self) -> tuple[str, str]:
        """What the splits of one annotation set share."""
        return self.layout.name, splits.without_split(self.source.path)


def in_file(path: Path, layouts: Sequence[Layout]) -> list[Found]:
    """Every layout that a file could be in."""
    source = Source(path, splits.of_file(path.name) or splits.of_folder(Path(path.absolute().parent.name)))
    return [Found(source, layout) for layout in layouts if layout.matches(source)]


def in_folder(root: Path, layouts: Sequence[Layout]) -> Iterator[Found]:
    """Every annotation set in a folder, down to three levels below it."""
    for folder, names in walk(root):
        split = splits.of_folder(root.absolute().name / folder.relative_to(root))
        files = [name for name in names if name.lower().endswith(_SUFFIXES)]
        for name in files:
            source = Source(folder / name, splits.of_file(name) or split)
            yield from (Found(source, layout) for layout in layouts if layout.matches(source))
