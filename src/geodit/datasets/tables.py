"""CSV tables as people save them. Every failure is a DataError that names the file and line."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from geodit.datasets.records import Record
from geodit.datasets.text_files import read_text
from geodit.errors import DataError

Columns = Mapping[str, Sequence[str]]
"""For each column of a table, the headings that it may have, best first."""

SUFFIXES = (".csv", ".tsv")
CORNERS = {"x1": ("x1", "xmin"), "y1": ("y1", "ymin"), "x2": ("x2", "xmax"), "y2": ("y2", "ymax")}
HEADER_WITHIN = 30
"""In lines."""

_SEPARATORS = ",;\t|"
_DECIMAL_COMMA = re.compile(r"-?((0|\d{4,}),\d+|\d+,(?!\d{3}$)\d+)")  # "1,234" could be a thousand


@dataclass(frozen=True)
class Header:
    """A table's header: its last line, and the place of each wanted column, which is None if it is absent."""

    line: int
    separator: str
    headings: list[str]
    places: dict[str, int | None]

    def record(self, where: str, row: Sequence[str]) -> Record | None:
        """A row's stripped cells, with "" for an absent one; None for an empty row or the header again."""
        cells, width = [cell.strip() for cell in row], len(self.headings)
        if any(cells[width:]):
            raise DataError(
                f"{where}: has more cells than the header's {width}; "
                f"put quotes around text that contains {self.separator!r}"
            )
        cells += [""] * (width - len(cells))
        if not any(cells) or all(map(str.__eq__, map(_heading, cells), self.headings)):
            return None
        return Record(where, {key: "" if at is None else cells[at] for key, at in self.places.items()})


def read_table(path: Path, required: Columns, optional: Columns | None = None) -> list[Record]:
    """The rows of a CSV file, with their cells under the keys of the columns given."""
    return parse_table(path, read_text(path), required, optional)


def parse_table(path: Path, text: str, required: Columns, optional: Columns | None = None) -> list[Record]:
    """The same, of a file whose text has been read."""
    header = read_header(path, text, required, optional)
    rows = split_rows(path, islice(text.split("\n"), header.line, None), header.line, header.separator)
    return [record for line, row in rows if (record := header.record(f"{path}: line {line}", row))]


def split_rows(
    path: Path, lines: Iterable[str], header_line: int, separator: str
) -> Iterator[tuple[int, list[str]]]:
    """The first line and the cells of each row in the lines below the header."""
    reader = csv.reader(
        (line.rstrip(" \r\n") + "\n" for line in lines),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    line = header_line + 1
    try:
        for cells in reader:
            yield line, cells
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{path}: line {line}: a quoted cell is not closed properly, or a cell is too long: {error}"
        ) from error


def read_header(path: Path, text: str, required: Columns, optional: Columns | None) -> Header:
    """The header in the start of a file's text, with the places of the columns given."""
    if (found := find_header(text, required)) is None:
        wanted = " and ".join(f"'{headings[0]}'" for headings in required.values())
        raise DataError(f"{path}: no header with the columns {wanted} in the first {HEADER_WITHIN} lines")
    line, separator, headings = found
    places = {}
    for key, names in {**required, **(optional or {})}.items():
        name = next((name for name in names if _heading(name) in headings), None)
        if name and headings.count(_heading(name)) > 1:
            raise DataError(f"{path}: line {line}: two columns are named '{name}'; keep one")
        places[key] = headings.index(_heading(name)) if name else None
    return Header(line, separator, headings, places)


def find_header(text: str, required: Columns) -> tuple[int, str, list[str]] | None:
    """The last line, the separator and the headings of the first row that has every required column."""
    lines = [line + "\n" for line in text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN]]
    wanted = [set(map(_heading, names)) for names in required.values()]
    for start in range(len(lines)):
        for separator in _SEPARATORS:
            reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
            try:
                cells = next(reader)
            except csv.Error:
                continue
            while cells and not cells[-1].strip():
                cells.pop()
            headings = list(map(_heading, cells))
            if all(names.intersection(headings) for names in wanted):
                return start + reader.line_num, separator, headings
    return None


def unlocalise(rows: Sequence[Record], keys: Sequence[str]) -> None:
    """Rewrite the numbers in some columns with a decimal point. One plain decimal comma speaks for all."""
    has_commas = any(_DECIMAL_COMMA.fullmatch(row.value[key]) for row in rows for key in keys)
    mark = "." if has_commas else ","
    grouped = re.compile(rf"-?[1-9]\d{{0,2}}(([{mark}\s']\d{{3}})+([.,]\d+)?|(\.\d{{3}})+,\d+)")
    for row in rows:
        for key in keys:
            if grouped.fullmatch(cell := row.value[key]):
                raise row.error(f"{cell!r} may have a thousands separator; save the numbers without any")
            row.value[key] = re.sub(r"\s*%$", "e-2", cell.replace(",", "."))


def _heading(cell: str) -> str:
    return "".join(filter(str.isalnum, cell.casefold()))
