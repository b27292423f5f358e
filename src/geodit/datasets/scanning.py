"""Where each record lies in a JSON, JSON lines or CSV file of any size, found in bounded memory."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from geodit.errors import DataError

CHUNK = 1 << 20
LONGEST_RECORD = 64 << 20
"""In bytes."""
_BETWEEN = re.compile(r"(?:\xef\xbb\xbf|[ \t\r\n,\[\]])*")


def json_records(path: Path, file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """The offset and bytes of each object in a list, or on a line of its own."""
    decoder, text, offset, at = json.JSONDecoder(), "", 0, 0
    while True:
        at = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]
        try:
            value, end = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            # In Latin-1 a character is a byte, and no part of a UTF-8 letter looks like JSON's punctuation.
            more = file.read(CHUNK).decode("latin-1") if len(text) - at < LONGEST_RECORD else ""
            if not more and at == len(text):
                return
            if not more:
                raise DataError(
                    f"{path}: byte {offset + at}: is not the start of a whole JSON record"
                ) from error
            text, offset, at = text[at:] + more, offset + at, 0
            continue
        if not isinstance(value, dict):
            raise DataError(f"{path}: byte {offset + at}: expected a record")
        yield offset + at, text[at:end].encode("latin-1")
        at = end


def table_rows(path: Path, file: BinaryIO, header_line: int) -> Iterator[tuple[int, bytes]]:
    """The offset and bytes of each row below the header. A quoted cell may span lines."""
    offset, row = 0, b""
    for number, line in enumerate(iter(lambda: file.readline(LONGEST_RECORD), b""), 1):
        row += line
        if number <= header_line or row.count(b'"') % 2 == 0:
            if number > header_line and row.strip():
                yield offset, row
            offset, row = offset + len(row), b""
        elif len(row) > CHUNK:
            break
    if row:
        raise DataError(f"{path}: byte {offset}: a quoted cell is not closed properly")
