"""Text and JSON as people save them. Every failure is a DataError that names the file and line."""

import io
import json
from pathlib import Path
from typing import Any

from geodit.errors import DataError

MAX_BYTES = 2 * 1024**3
"""The largest annotation or prediction file that is read."""


def read_bytes(path: Path, count: int = -1) -> bytes:
    """A file's content, which has a limit, or its first ``count`` bytes."""
    try:
        if count < 0 and path.stat().st_size > MAX_BYTES:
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


def read_start(path: Path, count: int) -> str:
    """The text in a file's first ``count`` bytes, whatever they are, to recognise it by."""
    return io.TextIOWrapper(io.BytesIO(read_bytes(path, count)), "utf-8-sig", errors="replace").read()


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The number and stripped text of each line that isn't blank."""
    return lines_of(read_text(path))


def lines_of(text: str) -> list[tuple[int, str]]:
    """The same, of a text."""
    return [(number, line) for number, line in enumerate(map(str.strip, text.split("\n")), 1) if line]


def read_json(path: Path) -> Any:
    """The one JSON value in a file."""
    return parse_json(read_text(path), path)


def read_json_lines(path: Path) -> list[tuple[int, Any]]:
    """The number and JSON value of each line that isn't blank."""
    return [(number, parse_json(line, path, number)) for number, line in read_lines(path)]


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    """The JSON value in some text of a file."""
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
