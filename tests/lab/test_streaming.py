import csv
import io
import json
import tracemalloc
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from geodit import DataError, read_dataset
from geodit.boxes import Box
from geodit.datasets import scanning
from geodit.datasets.streaming import Stream
from geodit.tasks import coordinates

TEXT = st.text(st.sampled_from('a é語"\\{}[],\n'), max_size=12)


@given(
    st.lists(st.dictionaries(TEXT, TEXT | st.lists(TEXT), max_size=3), max_size=5),
    st.integers(3, 40),
    st.booleans(),
)
def test_json_records_are_found_whatever_the_chunks(records, chunk, as_lines):
    lines = [json.dumps(record, ensure_ascii=False) for record in records]
    content = ("\r\n".join(lines) if as_lines else json.dumps(records, indent=1, ensure_ascii=False)).encode(
        "utf-8-sig"
    )
    with patch.object(scanning, "CHUNK", chunk):
        found = list(scanning.json_records(Path("a.json"), io.BytesIO(content)))
    assert [json.loads(content[offset:][: len(text)]) for offset, text in found] == records


@given(st.lists(st.tuples(TEXT, TEXT), max_size=5))
def test_rows_are_those_of_the_csv_module(rows):
    csv.writer(text := io.StringIO()).writerows([("a", "b"), *rows])
    found = scanning.table_rows(Path("a.csv"), io.BytesIO(text.getvalue().encode()), 1)
    assert [tuple(next(csv.reader([row.decode()]))) for _, row in found] == rows


def test_a_stream_gives_what_the_readers_give(workshop, llama):
    table = [replace(each, split=None) for each in read_dataset(workshop / "sky.csv", split="val")]
    assert list(Stream(workshop / "sky.csv", "skyscript", split="val")) == table
    streamed = list(Stream(workshop / "json", "mmrs", skip=["sar"]))
    read = read_dataset(workshop / "json" / "optical.json", layout="mmrs")
    assert {each for each in streamed if each.task != "detect"} == {
        each for each in read if "ship" not in each.prompt
    }
    assert {box.label for each in streamed if each.task == "detect" for box in each.boxes} == {"ship"}


def test_flaws_show_at_once_unless_so_many_are_allowed(workshop, llama, tmp_path):
    with pytest.raises(DataError, match=r"SAR_ships\.json: byte 1: image 'absent\.png' is not in"):
        Stream(workshop / "json", "mmrs")
    assert len(Stream(workshop / "json", "mmrs", flaws=1).flawed) == 1
    (tmp_path / "cut.json").write_text((workshop / "json" / "optical.json").read_text()[:-40])
    with pytest.raises(DataError, match=r"cut\.json: byte \d+: is not the start of a whole JSON record"):
        Stream(tmp_path / "cut.json", "mmrs", images=workshop)


def test_memory_does_not_grow_with_the_records(workshop, tmp_path):
    (tmp_path / "big.csv").write_text("filepath,title\n" + f"images/sea_1.png,{'wave ' * 4000}\n" * 1000)
    tracemalloc.start()
    stream = Stream(tmp_path / "big.csv", "skyscript", images=workshop)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(stream), stream[999].answers[0][:4]) == (1000, "wave")
    assert peak < (tmp_path / "big.csv").stat().st_size / 4


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["ship", "storage tank"]),
            st.integers(0, 700),
            st.integers(0, 300),
            st.integers(1, 99),
        )
    )
)
def test_boxes_written_as_text_come_back_within_a_step(objects):
    boxes = sorted(
        (Box(label, (x, y, x + side, y + side)) for label, x, y, side in objects),
        key=lambda b: (b.label, b.bbox),
    )
    pieces = coordinates.spell(boxes, (800, 400)).replace("<", "\0<").replace(">", ">\0").split("\0")
    read = coordinates.read_boxes([(piece, 1.0) for piece in pieces if piece], (0, 0, 800, 400))
    assert [box.label for box in read] == [box.label for box in boxes]
    assert all(ours.bbox == pytest.approx(box.bbox, abs=12) for ours, box in zip(read, boxes, strict=True))
