"""The rows of a prediction file, whatever its format, with their fields under one set of names."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from geodit.datasets import tables
from geodit.datasets.example import Task
from geodit.datasets.records import Record
from geodit.datasets.text_files import lines_of, parse_json, read_text
from geodit.errors import DataError

_PREDICTED = [
    f"{prefix}_{name}"
    for prefix in ("predicted", "pred", "prediction", "generated", "model")
    for name in ("label", "class", "answer", "caption", "text")
]
"""These go first, since a plain "label" or "answer" beside them is the reference."""

FIELDS = {
    "image": (
        *("image", "file_name", "filename", "image_path", "image_name", "file", "path", "image_id"),
        *("file_path", "filepath", "source"),
    ),
    "prompt": ("prompt", "question", "phrase"),
    "text": (
        *("prediction", "predicted", "pred", *_PREDICTED, "y_pred"),
        *("text", "output", "response", "caption", "answer", "label", "class"),
    ),
    "label": (*_PREDICTED, "label", "class_name", "class", "category", "category_name"),
    "score": ("score", "confidence"),
}
"""The names that each field goes by, best first."""

_STARTS_JSON = re.compile(r"^[ \t]*[{\[]", re.MULTILINE)


class PredictionFile(NamedTuple):
    """Rows, of which a malformed one holds no dictionary, and the whole document if that is COCO's."""

    rows: list[Record]
    coco: Record | None = None


def read_prediction_file(path: Path, task: Task) -> PredictionFile:
    """Read JSON lines, a JSON list, a COCO file, an object of name to answer, or CSV."""
    if not (text := read_text(path)) or text.isspace():
        raise DataError(f"{path}: is empty")
    if path.suffix.lower() in tables.SUFFIXES or not _STARTS_JSON.search(text):
        return PredictionFile(_table_rows(path, text, task))
    try:
        document = Record(str(path), parse_json(text, path))
    except DataError:
        rows = [
            with_known_names(Record(f"{path}: line {number}", _json_or_text(line, path)))
            for number, line in lines_of(text)
        ]
        if not isinstance(rows[0].value, dict) and 2 * sum(row.has("image") for row in rows) < len(rows):
            raise  # a broken document, not JSON lines
        return PredictionFile(rows)
    if document.has("annotations"):
        return PredictionFile(list(map(with_known_names, document.records("annotations"))), document)
    if not isinstance(document.value, dict):
        return PredictionFile(list(map(with_known_names, document.records())))
    if (row := with_known_names(document)).has("image"):
        return PredictionFile([row])
    return PredictionFile([_named_row(path, name, value) for name, value in document.value.items()])


def with_known_names(record: Record) -> Record:
    """A copy of a record that has its fields under the keys of ``FIELDS``, and all keys in lower case."""
    if not isinstance(record.value, dict):
        return record
    fields = {key.strip().casefold(): value for key, value in record.value.items()}
    known = {key: fields[name] for key, name in _chosen(tuple(fields))}
    return Record(record.where, fields | known)


@lru_cache
def _chosen(present: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each field that a row with these keys has, and the key that holds it."""
    best = ((key, next((name for name in names if name in present), "")) for key, names in FIELDS.items())
    return [(key, name) for key, name in best if name]


def _json_or_text(line: str, path: Path) -> Any:
    try:
        return parse_json(line, path)
    except DataError:
        return line


def _named_row(path: Path, name: str, value: Any) -> Record:
    answer = value[0] if isinstance(value, list) and len(value) == 1 else value
    fields = answer if isinstance(answer, dict) else {"text": answer}
    return with_known_names(Record(f"{path}: '{name}'", fields | {"image": name}))


def _table_rows(path: Path, text: str, task: Task) -> list[Record]:
    corners = tables.CORNERS if task in ("ground", "detect") else {}
    required: tables.Columns = {"image": FIELDS["image"], **(corners or {"text": FIELDS["text"]})}
    rows = tables.parse_table(path, text, required, FIELDS)
    tables.unlocalise(rows, ["score", *corners])
    for row in rows:
        row.value["score"] = row.value["score"] or None
        if corners:
            bbox = [row.value.pop(corner) for corner in corners]
            row.value |= {"bbox": bbox} if any(bbox) or row.value["label"] else {"boxes": []}
    return rows
