"""A CSV table of images and their scene labels."""

from collections import Counter
from collections.abc import Iterator

from geodit.datasets.example import Example
from geodit.datasets.records import folded
from geodit.datasets.source import Layout, Source
from geodit.datasets.text_files import find_header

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
    rows = [row for row in source.table(_COLUMNS) if row.value["label"]]
    # "Forest" among rows of "forest" is the same class: the commonest spelling stands for all.
    spellings: dict[str, str] = {}
    for label, _ in Counter(row.value["label"] for row in rows).most_common():
        spellings.setdefault(folded(label), label)
    for row in rows:
        if source.wants(split := source.split_of(row)):
            label = spellings[folded(row.value["label"])]
            yield Example(source.image(row.text("filename"), row), "classify", answers=(label,), split=split)


LABEL_TABLE = Layout(
    "labels",
    ("classify",),
    lambda source: find_header(source.head, _COLUMNS) is not None,
    _read,
    records_splits=True,
)
