"""RSVQA-LR and RSVQA-HR: for each split, a file of questions and one of answers. Images are named by id."""

import re
from collections.abc import Iterator

from geodit.datasets.example import Example
from geodit.datasets.folders import existing
from geodit.datasets.records import Record, by_id
from geodit.datasets.source import Layout, Source

_AMOUNT = re.compile(r"([0-9]{1,18})(m2)?")


def _binned(answer: str, counts_too: bool) -> str:
    """The range that the official evaluation puts in place of an area or, for RSVQA-LR, a count."""
    match = _AMOUNT.fullmatch(answer)
    if not match or not (match[2] or counts_too) or int(match[1]) == 0:
        return answer
    unit = match[2] or ""
    for low, high in ((0, 10), (10, 100), (100, 1000)):
        if int(match[1]) <= high:
            return f"between {low}{unit} and {high}{unit}"
    return f"more than 1000{unit}"


def _answer(question: Record, answers: dict[str, Record]) -> str:
    first = next((member.value for member in question.records("answers_ids")), None)
    return Record(question.where, {"answers_ids": first}).look_up("answers_ids", answers).text("answer")


def _matches(source: Source) -> bool:
    # all_questions.json repeats the splits' files.
    return (
        source.sample.among("questions").has("id", "active") and source.path.stem.lower() != "all_questions"
    )


def _read(source: Source) -> Iterator[Example]:
    questions = [record for record in source.json.records("questions") if record.field("active")]
    before, _, after = source.path.name.lower().rpartition("questions")
    name = f"{before}answers{after}"
    if (path := existing(source.path.parent, name)) is None:
        raise source.json.error(f"its answers should be beside it, in {name}")
    answers = by_id(Source(path).json.records("answers"))
    low_resolution = before.startswith("lr_") or any(
        record.text("type") == "rural_urban" for record in questions
    )
    for record in questions:
        answer = _answer(record, answers)
        yield Example(
            source.image(record.name("img_id"), record),
            "ask",
            record.text("question"),
            (_binned(answer, low_resolution),),
            split=source.split,
            kind=record.text("type").lower(),
        )


RSVQA = Layout("rsvqa", ("ask",), _matches, _read)
