"""Checked access to the fields of an annotation, so that every complaint says where it is."""

import math
import re
import reprlib
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from geodit.boxes import BBox
from geodit.errors import DataError

T = TypeVar("T")

_WHOLE = re.compile(r"([0-9]+)\.0")


@dataclass(slots=True)
class Record:
    """A parsed piece of an annotation file, and its place: "labels.csv: line 7"."""

    where: str
    value: Any

    def error(self, problem: str) -> DataError:
        return DataError(f"{self.where}: {problem}")

    def has(self, *keys: str) -> bool:
        return isinstance(self.value, dict) and all(self.value.get(key) is not None for key in keys)

    def field(self, key: str) -> Any:
        if not isinstance(self.value, dict):
            raise self.error(f"expected a record with '{key}', not {reprlib.repr(self.value)}")
        if (value := self.value.get(key)) is None:
            raise self.error(f"'{key}' is missing")
        return value

    def raw_text(self, key: str) -> str:
        """A field's text as it stands. Numbers count as text, since ids and answers are written both ways."""
        value = self.field(key)
        if type(value) not in (str, int, float):
            raise self.error(f"'{key}' should be text, not {reprlib.repr(value)}")
        return str(value).removesuffix(".0") if isinstance(value, float) else str(value)

    def text(self, key: str) -> str:
        """A field's stripped text, which mustn't be empty."""
        if text := self.raw_text(key).strip():
            return text
        raise self.error(f"'{key}' is empty")

    def name(self, key: str) -> str:
        """A name or an id. Where a column of whole numbers has a gap, pandas writes 7 as 7.0."""
        whole = _WHOLE.fullmatch(text := self.text(key))
        return whole[1] if whole else text

    def optional_text(self, key: str) -> str:
        return self.raw_text(key).strip() if self.has(key) else ""

    def records(self, key: str | None = None) -> list["Record"]:
        """The members of the list in a field, or of this list itself. Places count from 1."""
        members = self.value if key is None else self.field(key)
        if not isinstance(members, list):
            raise self.error(f"expected a list of {key or 'records'}, not {reprlib.repr(members)}")
        place = f"{self.where}: record " if key is None else f"{self.where}: {key!r} record "
        return [Record(f"{place}{number}", member) for number, member in enumerate(members, 1)]

    def among(self, key: str) -> "Record":
        """The fields found among the records of the list in a field; none if there is no such list."""
        members = self.has(key) and self.value[key]
        return merged(self.where, members if isinstance(members, list) else [])

    def look_up(self, key: str, table: Mapping[str, T]) -> T:
        """The entry of ``table`` whose id a field holds."""
        if (name := self.name(key)) not in table:
            raise self.error(f"'{key}' refers to {reprlib.repr(name)}, which doesn't exist")
        return table[name]

    def numbers(self, values: Any, count: int) -> list[float]:
        """``values`` as so many finite numbers."""
        try:
            numbers = [float(value) for value in values] if isinstance(values, list | tuple) else []
        except (TypeError, ValueError, OverflowError):
            numbers = []
        if len(numbers) != count or not all(map(math.isfinite, numbers)):
            raise self.error(f"expected {count} numbers, not {reprlib.repr(values)}")
        return numbers

    def bbox(self, values: Any) -> BBox:
        """``values`` as x1, y1, x2, y2."""
        x1, y1, x2, y2 = self.numbers(values, 4)
        if x2 < x1 or y2 < y1:
            raise self.error(
                f"the box from ({x1:g}, {y1:g}) to ({x2:g}, {y2:g}) has a negative width or height"
            )
        return x1, y1, x2, y2


def by_id(records: Sequence[Record]) -> dict[str, Record]:
    """Records under their ``id``, which no two may share."""
    table: dict[str, Record] = {}
    for record in records:
        if table.setdefault(record.name("id"), record) is not record:
            raise record.error(f"id {record.text('id')!r} is used twice")
    return table


def merged(where: str, values: Iterable[Any]) -> Record:
    """The fields of the first few records as one, so that a flaw in the first doesn't hide a layout."""
    records = (value for value in islice(values, 20) if isinstance(value, dict))
    return Record(
        where, {key: value for record in records for key, value in record.items() if value is not None}
    )


def folded(name: str) -> str:
    """What the ways of typing one name have in common."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(". ").split())
