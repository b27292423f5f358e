"""Finding objects in georeferenced rasters, whatever their storage, resolution and place."""

import numpy as np
import pytest
import shapely
from PIL import Image

import geodit
import geotiffs
import miniature
from geodit.boxes import iou
from geodit.imagery import open_scene

OBJECTS = [("airplane", (10, 12, 26, 28)), ("ship", (58, 50, 76, 66)), ("ship", (183, 133, 200, 150))]
IMAGE = miniature.with_objects(OBJECTS, (200, 150))


def assert_finds(result, objects=OBJECTS, scale=(1, 1)):
    boxes = sorted(result.boxes, key=lambda box: box.bbox)
    assert [box.label for box in boxes] == [label for label, _ in objects]
    truth = [np.multiply(bbox, scale * 2) for _, bbox in objects]
    assert (iou([box.bbox for box in boxes], truth).diagonal() > 0.5).all()


@pytest.mark.parametrize("placement", geotiffs.PLACEMENTS.values(), ids=geotiffs.PLACEMENTS)
def test_every_placement_gives_the_same_pixel_boxes_up_to_the_last_corner(model, tmp_path, placement):
    result = model.detect(geotiffs.write(tmp_path / "a.tif", IMAGE, placement))
    assert_finds(result)
    assert result.boxes == model.detect(IMAGE).boxes


@pytest.mark.parametrize("scale", [(4, 4), (3, 1)])
def test_windows_follow_the_resolution_even_of_pixels_that_are_not_square(model, tmp_path, scale):
    larger = IMAGE.resize((200 * scale[0], 150 * scale[1]), Image.Resampling.NEAREST)
    raster = geotiffs.write(tmp_path / "a.tif", larger, geotiffs.at(0.5 / scale[0], 0.5 / scale[1]))
    assert_finds(model.detect(raster), scale=scale)


def test_gsd_stands_in_for_georeferencing(model):
    assert_finds(model.detect(IMAGE.resize((800, 600), Image.Resampling.NEAREST), gsd=0.125), scale=(4, 4))


def test_classes_too_small_for_the_pixels_are_skipped_and_named(model):
    result = model.detect(IMAGE, gsd=1)
    assert result.skipped == ("ship",)
    assert result.notes == ("pixels of 1 m are too coarse to look for ship (needs 0.83 m)",)
    assert "ship" not in {box.label for box in model.detect(IMAGE, gsd=1, min_score=0).boxes}
    nothing = model.detect(IMAGE, gsd=10)
    assert (nothing.text, nothing.boxes, nothing.score) == ("nothing looked for", (), 0)
    with pytest.raises(geodit.NotLearnedError, match="too coarse to look for ship"):
        model.ground(IMAGE, "ship", gsd=1)


def test_scenes_too_coarse_or_too_wide_are_declined_with_a_remedy(model):
    with pytest.raises(geodit.NotLearnedError, match=r"finer than 5 m, and these are 30 m.*--labels"):
        model.caption(IMAGE, gsd=30)
    with pytest.raises(geodit.NotLearnedError, match="up to 500 m wide, not 800 m; use map"):
        model.classify(IMAGE, gsd=4)
    assert model.classify(IMAGE, gsd=4, box=(100, 0, 200, 100)).text == "sea"


def test_sixteen_bits_get_one_recorded_stretch_for_all_windows(model, tmp_path):
    deep = np.random.default_rng(0).integers(1, 1000, (64, 64, 3), dtype=np.uint16)
    deep[:, 32:] *= 10
    raster = geotiffs.write(tmp_path / "a.tif", deep)
    dark, bright = (model.detect(raster, box=(x, 0, x + 32, 64)).to_dict()["stretch"] for x in (0, 32))
    assert dark == bright == {"black": pytest.approx([30] * 3, abs=10), "span": pytest.approx(9600, abs=200)}
    with open_scene(raster) as scene:
        assert scene.read((0, 0, 32, 64), (32, 64)).pixels.max() <= 1 + 255 * 1000 / dark["span"]


@pytest.mark.parametrize("gap", [0, np.nan])
def test_windows_without_data_are_never_encoded_and_give_no_objects(model, tmp_path, gap):
    mosaic = np.full((150, 900, 3), gap, dtype=np.float32)
    mosaic[:, :200] = IMAGE
    encoded = []
    hook = model.checkpoint.encoder.register_forward_hook(lambda _, given, __: encoded.append(len(given[0])))
    told = []
    result = model.detect(
        geotiffs.write(tmp_path / "a.tif", mosaic), on_progress=lambda *now: told.append(now)
    )
    hook.remove()
    assert_finds(result)
    assert told[-1] == (60, 60)
    assert sum(encoded) <= 15


def test_an_area_of_interest_may_be_bounds_degrees_a_shape_or_a_file(model, tmp_path):
    import geopandas

    raster = geotiffs.write(tmp_path / "a.tif", IMAGE)
    bounds = (500_020, 3_999_950, 500_060, 3_999_990)
    frame = geopandas.GeoDataFrame(geometry=[shapely.box(*bounds)], crs="EPSG:32611")
    frame.to_crs(3857).to_file(tmp_path / "area.gpkg")
    degrees = frame.to_crs(4326)
    for aoi in (bounds, degrees.total_bounds, shapely.box(*bounds), degrees, tmp_path / "area.gpkg"):
        result = model.detect(raster, aoi=aoi)
        assert_finds(result, OBJECTS[1:2])
        assert result.region == pytest.approx((40, 20, 120, 100), abs=0.01)
    with_a_hole = shapely.box(499_000, 3_999_000, 501_000, 4_001_000) - shapely.box(*bounds)
    assert_finds(model.detect(raster, aoi=with_a_hole), OBJECTS[::2])
    world = geopandas.GeoDataFrame(geometry=[shapely.box(-180, -90, 180, 90)], crs=4326)
    assert_finds(model.detect(raster, aoi=world))
    assert_finds(model.detect(IMAGE, box=(40, 20, 120, 100)), OBJECTS[1:2])


def test_a_wrong_area_of_interest_names_its_fault(model, tmp_path):
    import geopandas

    raster = geotiffs.write(tmp_path / "a.tif", IMAGE)
    for layer in ("one", "two"):
        points = geopandas.GeoDataFrame(geometry=[shapely.Point(500_020, 3_999_950)], crs="EPSG:32611")
        points.to_file(tmp_path / "points.gpkg", layer=layer)
    (tmp_path / "broken.geojson").write_text('{"type": "Feat')
    for aoi, cause in [
        ((0, 0, 10, 10), "lies outside it; its own bounds are 500000,3999925,500100,4000000"),
        ((1, 2, 3), "not four numbers"),
        (tmp_path / "absent.gpkg", "no such file"),
        (tmp_path / "broken.geojson", "can't be read as a vector layer"),
        (tmp_path / "points.gpkg", "name one of its layers.*one, two"),
        (f"{tmp_path / 'points.gpkg'}|layername=two", "has no polygon"),
    ]:
        with pytest.raises(geodit.GeoditError, match=cause):
            model.detect(raster, aoi=aoi)
    with pytest.raises(geodit.ImageError, match="has no CRS"):
        model.detect(IMAGE, aoi=geopandas.GeoSeries([shapely.box(0, 0, 9, 9)], crs=4326))


def test_a_picture_with_a_world_file_is_on_the_map(model, tmp_path):
    IMAGE.save(tmp_path / "a.png")
    (tmp_path / "a.pgw").write_text("0.5\n0\n0\n-0.5\n1000.25\n1999.75\n")
    result = model.detect(tmp_path / "a.png")
    assert result.georeference.to_map([(0, 0), (200, 150)]).tolist() == [[1000, 2000], [1100, 1925]]
