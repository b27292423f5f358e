"""A label, caption or answer for each cell."""

import json

import numpy as np
import pyogrio
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import geodit
import geotiffs
import miniature
from geodit.boxes import Box
from geodit.imagery.gaps import fill_gaps
from geodit.imagery.windows import cells
from geodit.predict.finding import Detections
from geodit.predict.mapping import answer_cells
from geodit.tasks import intents

LAYOUT = [["forest", "sea", "desert"], ["desert", None, "forest"]]


@pytest.fixture
def patchwork(tmp_path):
    """Cells of 24 m, one of them empty, with the last row and column cut short."""
    patches = [
        [miniature.scene(each, 1) if each else np.zeros((48, 48, 3), "uint8") for each in row]
        for row in LAYOUT
    ]
    return geotiffs.write(
        tmp_path / "patchwork.tif", np.vstack([np.hstack(row) for row in patches])[:-3, :-3]
    )


def by_place(result):
    return [box.label for box in sorted(result.boxes, key=lambda box: box.bbox[1::-1])]


@given(st.integers(1, 3000), st.integers(1, 3000), st.integers(16, 900), st.integers(16, 900))
def test_cells_tile_the_image_exactly(width, height, across, down):
    grid = cells((width, height), (across, down))
    assert (grid[:, 2:] - grid[:, :2]).prod(axis=1).sum() == width * height
    assert (*grid.min(axis=0)[:2], *grid.max(axis=0)[2:]) == (0, 0, width, height)


def test_the_command_writes_a_label_for_each_cell_with_data(surveyor, patchwork, tmp_path):
    arguments = ["--task", "classify", "--cell", 24, "--model", surveyor, "--json", "-o", tmp_path / "a.gpkg"]
    done = miniature.geodit("map", patchwork, *arguments)
    assert json.loads(done.stdout)["notes"] == ["cells left out for lack of data: 1"]
    layer = pyogrio.read_dataframe(tmp_path / "a.gpkg").sort_values(["y1", "x1"])
    assert [*layer.label] == [label for row in LAYOUT for label in row if label]
    assert layer.geometry.iloc[0].equals(shapely.box(500_000, 3_999_976, 500_024, 4_000_000))
    assert [*layer.total_bounds] == [500_000, 3_999_953.5, 500_070.5, 4_000_000]


def test_captions_and_answers_are_those_of_each_cell_alone(model, patchwork):
    question, first = "What is the theme of this picture?", (0, 0, 48, 48)
    with pytest.MonkeyPatch.context() as patch:  # the tiny model reads no questions
        patch.setattr("geodit.predict.model.read_question", lambda *_: (intents.LOOK, ""))
        assert by_place(model.map(patchwork, "ask", 24, question=question))[0] == (
            model.ask(patchwork, question, box=first).text
        )
    assert (
        by_place(model.map(patchwork, "caption", 24))[0] == model.caption(miniature.scene("forest", 1)).text
    )
    assert (
        by_place(model.map(patchwork, cell=24, aoi=(500_030, 3_999_990, 500_060, 3_999_999))) == LAYOUT[0][1:]
    )


def test_counts_by_cell_add_up_to_the_detections(model, tmp_path, monkeypatch):
    monkeypatch.setattr("geodit.predict.model.read_question", lambda *_: (intents.COUNT, "ship"))
    ships = [("ship", (x, y, x + 16, y + 16)) for x, y in [(8, 8), (60, 50), (90, 20), (170, 120)]]
    raster = geotiffs.write(tmp_path / "a.tif", miniature.with_objects(ships, (200, 150)))
    result = model.map(raster, "ask", 48, question="How many ships?")
    assert (by_place(result), result.method) == (["two", "one", "zero", "zero", "one", "zero"], "detector")


def test_an_object_in_a_cell_that_is_left_out_counts_in_no_other(model):
    ships = tuple(Box("ship", (x, 10, x + 16, 26), 0.9) for x in (10, 60))
    [cell] = answer_cells(
        model, [Box("", (0, 0, 48, 48))], intents.COUNT, "ship", Detections(ships, (), ()), 0.5
    )
    assert cell.label == "one"


def test_a_cell_that_is_half_empty_is_judged_by_its_data(model, tmp_path):
    half = np.triu(np.ones((48, 48), "uint8"))[..., None] * np.asarray(miniature.scene("desert", 1))
    assert fill_gaps(half).min() > 40
    assert by_place(model.map(geotiffs.write(tmp_path / "a.tif", half), cell=24)) == ["desert"]


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"task": "detect"}, "caption, classify or ask"),
        ({"task": "ask"}, "need each other"),
        ({"question": "Any trees?"}, "need each other"),
        ({"cell": -1}, "positive number of metres"),
        ({"cell": float("nan")}, "positive number of metres"),
        ({"cell": 2}, "pass --cell 8 or more"),
    ],
)
def test_a_wrong_request_names_its_fault(model, patchwork, keywords, cause):
    with pytest.raises(geodit.GeoditError, match=cause):
        model.map(patchwork, **keywords)


def test_metres_need_a_resolution(model):
    image = miniature.scene("sea", 0, (300, 100))
    with pytest.raises(geodit.GeoditError, match="needs --gsd"):
        model.map(image, cell=50)
    assert (len(model.map(image).boxes), len(model.map(image, cell=50, gsd=1).boxes)) == (2, 12)
