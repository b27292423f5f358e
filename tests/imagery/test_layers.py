"""Vector files as people keep them."""

import sqlite3
from contextlib import closing

import geopandas
import pytest
import shapely

from geodit.errors import DataError
from geodit.imagery import open_scene
from geodit.imagery.area import find_area
from geodit.imagery.layers import read_layer

SQUARE = shapely.box(10, 10, 20, 20)


def frame(*shapes, crs=32611):
    return geopandas.GeoDataFrame({"name": ["Straße"] * len(shapes)}, geometry=[*shapes], crs=crs)


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson"])
def test_a_path_is_not_cut_like_a_url(tmp_path, suffix):
    (tmp_path / "plain").mkdir()
    frame(SQUARE).to_file(tmp_path / "plain" / f"area.{suffix}")
    layer = read_layer((tmp_path / "plain").rename(tmp_path / "!new") / f"area.{suffix}")
    assert (layer.shapes[0].bounds, layer.crs, [*layer.columns["name"]]) == (
        SQUARE.bounds,
        "EPSG:32611",
        ["Straße"],
    )


@pytest.mark.parametrize("undefined", [0, -1])
def test_a_geopackages_undefined_crs_is_none(tmp_path, undefined):
    frame(SQUARE).to_file(tmp_path / "a.gpkg")
    with closing(sqlite3.connect(tmp_path / "a.gpkg")) as database, database:
        for table in ("gpkg_contents", "gpkg_geometry_columns"):
            database.execute(f"UPDATE {table} SET srs_id = ?", [undefined])
    assert read_layer(tmp_path / "a.gpkg").crs is None


def test_text_in_another_encoding_than_declared_is_named(tmp_path):
    frame(SQUARE).to_file(tmp_path / "a.shp", encoding="cp1252")
    (tmp_path / "a.cpg").write_text("UTF-8")
    with pytest.raises(DataError, match="its text is not utf-8"):
        read_layer(tmp_path / "a.shp")


def test_rows_without_a_shape_are_passed_over_in_an_area(rgb):
    with open_scene(rgb) as scene:
        assert find_area(scene, aoi=frame(SQUARE, None, crs=None)).bbox == SQUARE.bounds


def test_a_table_loses_its_empty_rows_but_no_shape(tmp_path):
    table = tmp_path / "a.csv"
    table.write_text(f'WKT,name\n"{SQUARE}",ship\n,\n , \n')
    layer = read_layer(table)
    assert ([*layer.shapes], {key: [*each] for key, each in layer.columns.items()}) == (
        [SQUARE],
        {"name": ["ship"]},
    )
    for text, cause in [
        (f'WKT,name\n"{SQUARE}",ship\nPOLYGON ((1 2,\n', "feature 2 has no readable shape"),
        ("x,y\n1,2\n", "a column named WKT"),
    ]:
        table.write_text(text)
        with pytest.raises(DataError, match=cause):
            read_layer(table)
