"""SkyScript's CSV, and any other table of images and captions."""

from collections.abc import Iterator
from pathlib import Path

from geodit.datasets.example import Example
from geodit.datasets.layouts.label_table import IMAGE_HEADINGS
from geodit.datasets.records import Record
from geodit.datasets.source import Layout, Source
from geodit.datasets.tables import find_header

COLUMNS = {"filepath": IMAGE_HEADINGS, "title": ("caption", "title", "title_multi_objects")}
OPTIONAL = {"longer": ("title_multi_objects",)}


def captions_in(row: Record) -> list[str]:
    return [text for text in dict.fromkeys((row.value["title"], row.value["longer"])) if text]


def _read(source: Source) -> Iterator[Example]:
    captions: dict[tuple[Path, str | None], list[str]] = {}
    for row in source.table(COLUMNS, **OPTIONAL):
        if (texts := captions_in(row)) and source.wants(split := source.split_of(row)):
            captions.setdefault((source.image(row.name("filepath"), row), split), []).extend(texts)
    for (image, split), references in captions.items():
        yield Example(image, "caption", answers=tuple(references), split=split)


SKYSCRIPT = Layout(
    "skyscript",
    ("caption",),
    lambda source: find_header(source.head, COLUMNS) is not None,
    _read,
    records_splits=True,
)
