"""The rows of a prediction file, whatever its format, with their fields under one set of names."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from geodit.datasets.example import Task
from geodit.datasets.records import Record
from geodit.datasets.text_files import read_json, read_lines, read_table
from geodit.errors import DataError

FIELDS = {
    "image": ("image", "file_name", "filename", "image_path", "image_name", "file", "path", "image_id"),
    "prompt": ("prompt", "question", "phrase"),
    "text": ("prediction", "predicted", "pred", "text", "caption", "answer", "label", "class"),
    "label": ("label", "class", "category", "category_name"),
    "score": ("score", "confidence"),
}
"""The names that each field goes by, best first."""

_CORNERS = {"x1": ("x1", "xmin"), "y1": ("y1", "ymin"), "x2": ("x2", "xmax"), "y2": ("y2", "ymax")}
_DECIMAL_COMMA = re.compile(r"-?(0,\d+|\d+,(?!\d{3}$)\d+)")  # "1,234" could be a thousand


class PredictionFile(NamedTuple):
    """Rows, of which a malformed one holds no dictionary, and the whole document if that is COCO's."""

    rows: list[Record]
    coco: Record | None = None


def read_prediction_file(path: Path, task: Task) -> PredictionFile:
    """Read JSON lines, a JSON list, a COCO file, an object of name to answer, or CSV."""
    lines = read_lines(path)
    if not lines:
        raise DataError(f"{path}: is empty")
    if path.suffix.lower() in (".csv", ".tsv") or not any(line[0] in "{[" for _, line in lines):
        return PredictionFile(_table_rows(path, task))
    try:
        document = Record(str(path), read_json(path))
    except DataError:
        rows = [with_known_names(Record(f"{path}: line {n}", _json_or_text(line))) for n, line in lines]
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
    known = {key: next((fields[n] for n in names if n in fields), None) for key, names in FIELDS.items()}
    return Record(record.where, fields | known)


def _json_or_text(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return line


def _named_row(path: Path, name: str, value: Any) -> Record:
    answer = value[0] if isinstance(value, list) and len(value) == 1 else value
    fields = answer if isinstance(answer, dict) else {"text": answer}
    return with_known_names(Record(f"{path}: '{name}'", fields | {"image": name}))


def _table_rows(path: Path, task: Task) -> list[Record]:
    has_boxes = task in ("ground", "detect")
    required = {"image": FIELDS["image"], **(_CORNERS if has_boxes else {"text": FIELDS["text"]})}
    rows = []
    for line, cells in read_table(path, required, FIELDS):
        fields: dict[str, Any] = {**cells, "score": _with_point(cells["score"]) or None}
        if has_boxes:
            corners = [_with_point(cells[corner]) for corner in _CORNERS]
            fields |= {"bbox": corners} if any(corners) or cells["label"] else {"boxes": []}
        rows.append(Record(f"{path}: line {line}", fields))
    return rows


def _with_point(number: str) -> str:
    return number.replace(",", ".") if _DECIMAL_COMMA.fullmatch(number) else number
