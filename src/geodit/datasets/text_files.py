"""Text, JSON and tables as people save them. Every failure is a DataError that names the file and line."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from geodit.errors import DataError

MAX_BYTES = 2 * 1024**3
"""The largest annotation or prediction file that is read."""

Columns = Mapping[str, Sequence[str]]
"""For each column of a table, the headings that it may have, best first, in lower case with underscores."""

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 30  # lines


def read_bytes(path: Path, count: int = -1) -> bytes:
    """A file's content, or its first ``count`` bytes."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DataError(
                f"{path}: is over the limit of {MAX_BYTES >> 30} GiB; divide it into several files"
            )
        with path.open("rb") as file:
            return file.read(count)
    except OSError as error:
        raise DataError(f"{path}: can't be read: {error.strerror}") from error


def read_text(path: Path) -> str:
    """A UTF-8 file's text, without a byte-order mark and with every line ending as a line feed."""
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path)), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DataError(f"{path}: line {line}: is not UTF-8 text; save the file as UTF-8") from error


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The number and stripped text of each line that isn't blank."""
    lines = enumerate(map(str.strip, read_text(path).split("\n")), 1)
    return [(number, line) for number, line in lines if line]


def read_json(path: Path) -> Any:
    """The one JSON value in a file."""
    return _parse_json(read_text(path), path, 1)


def read_json_lines(path: Path) -> list[tuple[int, Any]]:
    """The number and JSON value of each line that isn't blank."""
    return [(number, _parse_json(line, path, number)) for number, line in read_lines(path)]


def _parse_json(text: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise DataError(
            f"{path}: line {line}: is not valid JSON: {error.msg} (column {error.colno})"
        ) from error
    except (ValueError, RecursionError) as error:
        raise DataError(
            f"{path}: line {first_line}: the JSON is too deep or has too long a number"
        ) from error


def read_table(
    path: Path, required: Columns, optional: Columns | None = None
) -> list[tuple[int, dict[str, str]]]:
    """The line number and stripped cells of each row of a CSV file, under the keys of the columns given.

    The header is the first line that has every required column, whichever its separator and letter case.
    Lines above it, empty rows and repeats of it are left out. An absent cell or optional column gives "".
    """
    text = read_text(path)
    start, separator, header, positions = read_header(path, text, required, optional)
    table = []
    for line, cells in _rows(path, text, start, separator):
        if any(cells[len(header) :]):
            raise DataError(
                f"{path}: line {line}: has more cells than the header's {len(header)}; "
                f"put quotes around text that contains {separator!r}"
            )
        if any(cells) and (
            _heading(cells[0]) != header[0] or list(map(_heading, cells[: len(header)])) != header
        ):
            table.append((line, {key: cells[at] if at < len(cells) else "" for key, at in positions.items()}))
    return table


def read_header(
    path: Path, text: str, required: Columns, optional: Columns | None
) -> tuple[int, str, list[str], dict[str, int]]:
    """The line number, separator and headings of a table's header, and the place of each column given."""
    found = find_header(text, required)
    if found is None:
        wanted = " and ".join(f"'{headings[0]}'" for headings in required.values())
        raise DataError(f"{path}: no header with the columns {wanted} in the first {_HEADER_WITHIN} lines")
    start, separator, header = found
    positions = {}
    for key, headings in {**required, **(optional or {})}.items():
        heading = next((name for name in headings if name in header), None)
        if header.count(heading or "\n") > 1:
            raise DataError(f"{path}: line {start}: two columns are named '{heading}'; keep one")
        positions[key] = header.index(heading) if heading else len(header)
    return start, separator, header, positions


def find_header(text: str, required: Columns) -> tuple[int, str, list[str]] | None:
    """The line number, separator and headings of the first line that has every required column."""
    for number, line in enumerate(text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN], 1):
        for separator in _SEPARATORS:
            header = [_heading(cell) for cell in line.rstrip(separator + " ").split(separator)]
            if all(any(name in header for name in headings) for headings in required.values()):
                return number, separator, header
    return None


def _heading(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.casefold()).strip("_")


def _rows(path: Path, text: str, start: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = (line.rstrip(" ") + "\n" for line in text.split("\n")[start:])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"{path}: line {line}: a quoted cell is not closed properly: {error}") from error
