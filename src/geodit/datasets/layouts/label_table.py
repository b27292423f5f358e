"""A CSV table of images and their scene labels."""

from collections.abc import Iterator

from geodit.datasets.example import Example
from geodit.datasets.source import Layout, Source
from geodit.datasets.spellings import unify_spellings
from geodit.datasets.tables import CORNERS, find_header

IMAGE_HEADINGS = (
    "filename",
    "file_name",
    "filepath",
    "file_path",
    "image_path",
    "image_name",
    "image",
    "file",
    "path",
    "image_id",
)
_COLUMNS = {
    "filename": IMAGE_HEADINGS,
    "label": ("class_name", "classname", "label", "class", "scene", "category"),
}


def _read(source: Source) -> Iterator[Example]:
    rows = [row for row in source.table(_COLUMNS, **CORNERS) if row.value["label"]]
    spelling = unify_spellings(row.name("label") for row in rows)  # over all splits, so that they agree
    boxed: set[str] = set()
    for row in rows:
        name = row.name("filename")
        if all(row.value[corner] for corner in CORNERS):
            if name in boxed:
                raise row.error(f"{name!r} has several boxes, so these are no scenes; export them as COCO")
            boxed.add(name)
        if source.wants(split := source.split_of(row)):
            answers = (spelling[row.name("label")],)
            yield Example(source.image(name, row), "classify", answers=answers, split=split)


LABEL_TABLE = Layout(
    "labels",
    ("classify",),
    lambda source: find_header(source.head, _COLUMNS) is not None,
    _read,
    records_splits=True,
)
