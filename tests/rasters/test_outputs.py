"""Layers as a GIS reads them."""

import csv
import errno
import json
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import geopandas
import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from rasterio.transform import Affine

import geodit
import geotiffs
import miniature
from geodit.files import atomic
from geodit.imagery import open_scene

SHIP = (58, 50, 76, 66)
IMAGE = miniature.with_objects([("ship", SHIP)], (100, 100))
FORMATS = ("gpkg", "geojson", "parquet", "csv")


def read(path):
    return geopandas.read_parquet(path) if path.suffix == ".parquet" else pyogrio.read_dataframe(path)


@pytest.fixture(scope="module")
def placed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("placed")
    return {
        name: geotiffs.write(folder / f"{name}.tif", IMAGE, each)
        for name, each in geotiffs.PLACEMENTS.items()
    }


@given(st.sampled_from([*geotiffs.PLACEMENTS]), st.floats(0, 300), st.floats(0, 300))
def test_pixel_to_ground_and_back_is_exact(placed, name, x, y):
    with open_scene(placed[name]) as scene:
        there = scene.georeference.to_map([(x, y)])
        assert scene.georeference.to_pixels(there)[0] == pytest.approx((x, y), abs=0.001)


@pytest.mark.parametrize("name", geotiffs.PLACEMENTS)
@pytest.mark.parametrize("suffix", FORMATS)
def test_all_four_corners_lie_where_gdal_puts_their_pixels(model, placed, tmp_path, name, suffix):
    result = model.detect(placed[name])
    result.save(tmp_path / f"out.{suffix}")
    layer, placement = read(tmp_path / f"out.{suffix}"), geotiffs.PLACEMENTS[name]
    assert layer.crs == ("EPSG:4326" if suffix in ("geojson", "csv") else placement["crs"])
    [box], [row] = result.boxes, layer.to_crs(placement["crs"]).itertuples()
    assert (row.label, float(row.score), row.source) == ("ship", round(box.score, 4), str(placed[name]))
    assert row.tile == " ".join(map(str, box.tile))

    x1, y1, x2, y2 = box.bbox
    with rasterio.Env():
        transform = placement.get("gcps") or placement["transform"]
        xs, ys = rasterio.transform.xy(transform, [y1, y1, y2, y2], [x1, x2, x2, x1], offset="ul")
    expected = shapely.Polygon(zip(xs, ys, strict=True))
    assert shapely.hausdorff_distance(row.geometry, expected) < 0.01 * expected.length / 68
    assert row.geometry.exterior.is_ccw


@pytest.mark.skipif(not shutil.which("ogrinfo"), reason="needs GDAL's ogrinfo")
@pytest.mark.parametrize(("suffix", "code"), [("gpkg", 32611), ("geojson", 4326), ("csv", 4326)])
def test_ogrinfo_reads_the_crs_without_a_warning(model, placed, tmp_path, suffix, code):
    model.detect(placed["rotated"]).save(tmp_path / f"out.{suffix}")
    done = subprocess.run(
        ["ogrinfo", "-so", "-al", tmp_path / f"out.{suffix}"], capture_output=True, text=True
    )
    assert done.stderr == ""
    assert "Feature Count: 1" in done.stdout
    assert re.findall(r'ID\["EPSG",(\d+)\]', done.stdout)[-1] == str(code)


def test_nothing_found_is_an_empty_layer_with_its_schema_and_crs(surveyor, model, tmp_path):
    raster = geotiffs.write(tmp_path / "sea.tif", miniature.with_objects([]))
    done = miniature.geodit("detect", raster, "--model", surveyor, "-o", tmp_path / "out.gpkg")
    assert (done.returncode, done.stdout, done.stderr) == (0, "nothing found\n", "")
    for suffix in FORMATS[1:]:
        model.detect(raster).save(tmp_path / f"out.{suffix}")
    for suffix in ("gpkg", "parquet", "csv"):
        layer = read(tmp_path / f"out.{suffix}")
        assert len(layer) == 0
        assert layer.crs == ("EPSG:4326" if suffix == "csv" else "EPSG:32611")
        assert [*layer.columns][:4] == ["label", "score", "source", "tile"]
    assert json.loads((tmp_path / "out.geojson").read_text())["features"] == []


def test_rasters_in_several_systems_share_the_first_ones(model, placed, tmp_path):
    results = model.detect([placed["UTM"], placed["feet"]])
    geodit.save_results(results, tmp_path / "both.gpkg")
    layer = read(tmp_path / "both.gpkg")
    assert layer.crs == "EPSG:32611"
    alone = geopandas.GeoDataFrame.from_features(results[1], crs=4326)
    assert alone.geometry[0].hausdorff_distance(layer.to_crs(4326).geometry[1]) < 1e-8


def test_a_box_across_the_antimeridian_is_split(model, tmp_path):
    across = {"crs": "EPSG:32660", "transform": Affine(0.5, 0, 833_945, 0, -0.5, 100)}
    model.detect(geotiffs.write(tmp_path / "a.tif", IMAGE, across)).save(tmp_path / "out.geojson")
    [shape] = read(tmp_path / "out.geojson").geometry
    assert len(shape.geoms) == 2
    assert shape.area < 1e-7


def test_text_stays_text_in_a_spreadsheet(model, placed, tmp_path):
    result = model.detect(placed["UTM"])
    labels = ["=1+1", "@x", '-a, "b"\nc', "Straße"]
    replace(result, boxes=tuple(replace(result.boxes[0], label=each) for each in labels)).save(
        tmp_path / "a.csv"
    )
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["label"] for row in rows] == ["'=1+1", "'@x", '\'-a, "b"\nc', "Straße"]
    assert float(rows[0]["longitude"]) == pytest.approx(-117, abs=0.001)


def test_without_a_crs_only_formats_of_pixels_are_written(surveyor, model, tmp_path):
    IMAGE.save(tmp_path / "plain.png")
    done = miniature.geodit(
        "detect", tmp_path / "plain.png", "--model", surveyor, "-o", tmp_path / "a.geojson"
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert "plain.png: has no CRS, which a.geojson needs" in done.stderr
    result = model.detect(IMAGE)
    with pytest.raises(geodit.GeoditError, match="has no CRS"):
        result.save(tmp_path / "a.gpkg")
    result.save(tmp_path / "a.csv")
    assert read(tmp_path / "a.csv").x2.astype(float)[0] == pytest.approx(SHIP[2], abs=4)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "plain.png"]


@pytest.mark.parametrize("suffix", [*FORMATS, "json"])
def test_a_full_disk_leaves_the_earlier_file_and_nothing_else(model, placed, tmp_path, monkeypatch, suffix):
    result, path = model.detect(placed["UTM"]), tmp_path / f"out.{suffix}"
    path.write_text("earlier")
    with pytest.raises(geodit.GeoditError, match="already exists"):
        result.save(path)

    def fill(target, *_, **__):
        target.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    monkeypatch.setattr(Path, "write_text", fill)
    with pytest.raises(geodit.GeoditError, match="No space left"):
        result.save(path, overwrite=True)
    assert ([*tmp_path.iterdir()], path.read_text()) == ([path], "earlier")


def test_a_notebook_shows_the_boxes_even_on_an_array(model):
    import io

    picture = Image.open(io.BytesIO(model.detect(np.asarray(IMAGE))._repr_png_()))
    assert picture.size == (768, 768)
    assert model.classify(IMAGE)._repr_png_() is None


def test_a_geopackage_that_a_gis_has_open_is_replaced_without_its_log(model, placed, tmp_path):
    result, path = model.detect(placed["UTM"]), tmp_path / "out.gpkg"
    result.save(path)
    with closing(sqlite3.connect(path, isolation_level=None)) as gis:
        gis.execute("PRAGMA journal_mode = WAL")
        gis.execute("DELETE FROM out")
        result.save(path, overwrite=True)
        assert len(read(path)) == 1


def test_a_file_that_appears_during_the_writing_is_not_replaced(tmp_path):
    with pytest.raises(geodit.GeoditError, match="already exists"), atomic(tmp_path / "a") as scratch:
        scratch.write_text("ours")
        (tmp_path / "a").write_text("theirs")
    assert (tmp_path / "a").read_text() == "theirs"
