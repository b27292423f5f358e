"""Where each record lies in a JSON, JSON lines or CSV file of any size, found in bounded memory."""

import io
import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from geodit.datasets.tables import split_rows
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
        except RecursionError as error:
            raise DataError(f"{path}: byte {offset + at}: the JSON is too deep") from error
        except ValueError as error:
            # In Latin-1 a character is a byte, and no part of a UTF-8 letter looks like JSON's punctuation.
            held = len(text) - at  # doubling it keeps the time linear
            more = file.read(min(max(CHUNK, held), LONGEST_RECORD - held)).decode("latin-1")
            if not more and at == len(text):
                return
            if not more:
                raise DataError(
                    f"{path}: byte {offset + at}: is not the start of a whole JSON record "
                    f"of up to {LONGEST_RECORD >> 20} MiB"
                ) from error
            text, offset, at = text[at:] + more, offset + at, 0
            continue
        if not isinstance(value, dict):
            raise DataError(f"{path}: byte {offset + at}: expected a record")
        yield offset + at, text[at:end].encode("latin-1")
        at = end


def table_rows(
    path: Path, file: BinaryIO, header_line: int, separator: str = ","
) -> Iterator[tuple[int, bytes]]:
    """The offset and bytes of each row below the header. A quoted cell may span lines."""
    with io.TextIOWrapper(file, "latin-1", newline="") as text:
        lines = iter(lambda: text.readline(CHUNK), "")
        offset, taken = sum(map(len, islice(lines, header_line))), bytearray()

        def take(line: str) -> str:
            taken.extend(line.encode("latin-1"))
            if len(taken) >= CHUNK:
                raise DataError(f"{path}: byte {offset}: the row is over the limit of {CHUNK >> 20} MiB")
            return line

        for _ in split_rows(path, map(take, lines), header_line, separator):
            yield offset, bytes(taken)
            offset += len(taken)
            taken.clear()
