"""VRSBench: one JSON file per image, or one evaluation file per task."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from geodit.boxes import Box
from geodit.datasets.box_text import GEOCHAT
from geodit.datasets.example import Example, Task
from geodit.datasets.outlines import are_fractions, clipped, enclosing, scaled
from geodit.datasets.records import Record
from geodit.datasets.source import Layout, Source

_TASKS: dict[str, Task] = {"caption": "caption", "ref": "ground"}  # any other type is that of a question
_ALL_TASKS: tuple[Task, ...] = ("caption", "ask", "ground")


def _grounding(source: Source, image: Path, record: Record, phrase: str, unique: str) -> Example:
    """The corners are exact, so they go before ``ground_truth``, which is cut to whole percent."""
    if record.has("obj_corner") or not record.has("ground_truth"):
        corners = record.numbers(record.field("obj_corner"), 8)
        if not are_fractions(corners):
            raise record.error("'obj_corner' should hold fractions of the image, from 0 to 1")
        size = source.size(image)
        bboxes = [clipped(scaled(enclosing(corners), size), size)]
    elif not (bboxes := source.boxes_in(GEOCHAT, image, record, record.text("ground_truth"))):
        raise record.error("'ground_truth' has no box")
    boxes = tuple(Box(record.optional_text("obj_cls").lower(), bbox) for bbox in bboxes)
    kind = ("unique" if record.value[unique] else "non-unique") if record.has(unique) else ""
    return Example(image, "ground", record.text(phrase), boxes=boxes, split=source.split, kind=kind)


def _question(source: Source, image: Path, record: Record, answer: str) -> Example:
    kind = record.optional_text("type").lower()
    return Example(
        image, "ask", record.text("question"), (record.text(answer),), split=source.split, kind=kind
    )


def _read_per_image(source: Source) -> Iterator[Example]:
    for path in source.files(".json"):
        record = Source(path).json
        image = source.image(record.text("image"), record)
        yield Example(image, "caption", answers=(record.raw_text("caption"),), split=source.split)
        for pair in record.records("qa_pairs") if record.has("qa_pairs") else ():
            yield _question(source, image, pair, "answer")
        for thing in record.records("objects") if record.has("objects") else ():
            yield _grounding(source, image, thing, "referring_sentence", "is_unique")


def _task(record: Record) -> Task:
    return _TASKS.get(record.optional_text("type").lower(), "ask")


def _read_evaluation(source: Source) -> Iterator[Example]:
    for record in source.records:
        image = source.image(record.name("image_id"), record)
        if _task(record) == "caption":
            yield Example(image, "caption", answers=(record.raw_text("ground_truth"),), split=source.split)
        elif _task(record) == "ground":
            yield _grounding(source, image, record, "question", "unique")
        else:
            yield _question(source, image, record, "ground_truth")


def _evaluates(task: Task, source: Source) -> bool:
    fits = source.sample.has("image_id", "ground_truth", "type") and not source.sample.has("bbox")
    return fits and any(_task(record) == task for record in source.records)


VRSBENCH = (
    *(Layout("vrsbench-eval", (task,), partial(_evaluates, task), _read_evaluation) for task in _ALL_TASKS),
    Layout(
        "vrsbench",
        _ALL_TASKS,
        lambda source: source.sample.has("image", "qa_pairs"),
        _read_per_image,
        ".json",
    ),
)
