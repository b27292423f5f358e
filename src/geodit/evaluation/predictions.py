"""Anyone's prediction file, lined up with the examples."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from geodit.boxes import Box
from geodit.datasets.example import Example
from geodit.datasets.records import Record
from geodit.datasets.text_files import read_json
from geodit.errors import DataError
from geodit.evaluation.alignment import Alignment, names_by_id
from geodit.evaluation.answers import normalise
from geodit.evaluation.prediction_files import read_prediction_file
from geodit.evaluation.prediction_rows import is_one_box, parse_row
from geodit.evaluation.scorer import Prediction, task_of


def read_predictions(
    path: Path, examples: Sequence[Example], *, annotations: Path | None = None
) -> tuple[list[Prediction], list[str]]:
    """One prediction for each example, and a note for each row that is malformed, missing or left over.

    An example without a usable row gets the empty prediction, which is wrong.

    Args:
        path: The prediction file.
        examples: Examples of one task.
        annotations: Where the examples came from. A COCO or Karpathy file tells what numeric ids mean.

    Raises:
        DataError: The file can't be read, no row of it is usable, or its numeric ids are in doubt.
    """
    task = task_of(examples)
    rows, coco = read_prediction_file(path, task)
    ids, classes = _numbering(annotations)
    categories = names_by_id(coco, "categories") or classes
    own_ids = names_by_id(coco, "images")
    alignment = Alignment(examples)
    notes = alignment.number(path, rows, own_ids, ids)

    found: dict[int, Prediction] = {}
    boxes: dict[int, list[Box]] = defaultdict(list)
    answered: set[int] = set()
    for row in rows:
        try:
            indices = alignment.examples_for(row)
            if not (task == "detect" and is_one_box(row)):
                indices = [index for index in indices if index not in answered]
                if not indices:
                    raise row.error("repeats an earlier row, which is the one that counts")
            answered.add(index := indices[0])
            prediction = parse_row(row, task, categories, notes)
        except DataError as error:
            notes.append(str(error))
        else:
            found[index] = prediction
            boxes[index] += prediction.boxes
    if rows and not found:
        raise DataError(f"{notes[-1]}; no row of the file can be scored")

    if task == "detect":
        notes += _unknown_classes(path, examples, boxes.values())
        if own_ids:
            answered |= alignment.examples_of(own_ids.values())
        elif all(is_one_box(row) for row in rows if row.has("image")):
            answered = set(range(len(examples)))  # a list of boxes leaves out the images that have none
    notes += [_missing(path, example) for index, example in enumerate(examples) if index not in answered]
    for index, own in boxes.items():
        found[index] = replace(found[index], boxes=tuple(sorted(own, key=lambda box: -box.score)))
    return [found.get(index, Prediction()) for index in range(len(examples))], notes


def _numbering(annotations: Path | None) -> tuple[dict[str, str], dict[str, str]]:
    """The images and the classes by their ids."""
    document = None
    if annotations and annotations.suffix.lower() == ".json":
        with suppress(DataError):  # JSON lines go by that extension too, and number nothing
            document = Record(str(annotations), read_json(annotations))
    return names_by_id(document, "images"), names_by_id(document, "categories")


def _missing(path: Path, example: Example) -> str:
    asked = example.prompt or example.region
    return f"{path}: has no prediction for {example.image}" + (f" and {asked!r}" if asked else "")


def _unknown_classes(path: Path, examples: Sequence[Example], found: Iterable[list[Box]]) -> list[str]:
    known = set(map(normalise, {box.label for example in examples for box in example.boxes}))
    labels = sorted({box.label for boxes in found for box in boxes})
    return [
        f"{path}: the references have no class {label!r}, so its boxes don't count towards mAP"
        for label in labels
        if normalise(label) not in known
    ]
