"""What one row of a prediction file predicts."""

import reprlib
from collections.abc import Mapping

from geodit.boxes import BBox, Box
from geodit.datasets.example import Task
from geodit.datasets.records import Record
from geodit.errors import DataError
from geodit.evaluation.prediction_files import with_known_names
from geodit.evaluation.scorer import Prediction

_NOWHERE = (0.0, 0.0, 0.0, 0.0)


def is_one_box(row: Record) -> bool:
    """Whether a row is a single box, as in COCO, and not all the boxes of an image."""
    return not row.has("boxes")


def parse_row(row: Record, task: Task, categories: Mapping[str, str], notes: list[str]) -> Prediction:
    """A row's prediction. A box with malformed numbers adds to ``notes``, and stays as one that hits nothing.

    Raises:
        DataError: The row is malformed in another way.
    """
    if task not in ("ground", "detect"):
        return Prediction(row.name("text") if task == "classify" else row.text("text"), score=_score(row))
    records = [row] if is_one_box(row) else map(with_known_names, row.records("boxes"))
    boxes = tuple(_box(box, _label(box, categories) if task == "detect" else "", notes) for box in records)
    return Prediction(boxes=boxes, score=_score(row) if task == "ground" else None)


def _box(record: Record, label: str, notes: list[str]) -> Box:
    score = 1.0
    try:
        if (given := _score(record)) is not None:
            score = given
        return Box(label, _corners(record), score)
    except DataError as error:
        notes.append(str(error))
        return Box(label, _NOWHERE, score)


def _score(record: Record) -> float | None:
    try:
        return record.numbers([record.value["score"]], 1)[0] if record.has("score") else None
    except DataError as error:
        raise record.error(f"the score {reprlib.repr(record.value['score'])} is not a number") from error


def _label(record: Record, categories: Mapping[str, str]) -> str:
    if record.has("label") or not record.has("category_id"):
        return record.name("label")
    if not record.name("category_id").isdecimal():
        return record.text("category_id")
    if not categories:
        raise record.error(
            f"can't tell which class has the number {record.text('category_id')}; add 'category_name', "
            "or score against the COCO file that numbers the classes"
        )
    return record.look_up("category_id", categories)


def _corners(record: Record) -> BBox:
    if not (record.has("category_id") or record.has("category_name")):
        return record.bbox(record.field("bbox"))
    x, y, width, height = record.numbers(record.field("bbox"), 4)
    return record.bbox((x, y, x + width, y + height))
