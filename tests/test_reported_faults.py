"""Faults that users of other tools have reported, each with the input of its report."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from PIL import Image
from rasterio.transform import Affine
from rasterio.warp import transform

import geodit
import geotiffs
import miniature
from geodit.boxes import iou
from geodit.imagery import open_scene
from geodit.imagery.layers import in_pixels, read_layer
from geodit.imagery.windows import cover
from geodit.tasks.merging import merge, sight


def bright_boxes(pixels, side, overlap, seen_at):
    """What a perfect detector of one white object finds, through the real windows, resizing and merging."""
    sightings = []
    with open_scene(pixels) as scene:
        for window in map(tuple, cover(scene.size, (side, side), overlap).tolist()):
            white = scene.read(window, (seen_at, seen_at)).pixels[..., 0] / 255
            if white.any():
                profiles, steps = (white.sum(axis=0), white.sum(axis=1)), np.arange(seen_at) + 0.5
                centre = np.array([np.average(steps, weights=each) for each in profiles])
                half = np.array([each.sum() / each.max() / 2 for each in profiles])
                row = [*(centre - half) / seen_at, *(centre + half) / seen_at, 0.9]
                sightings += sight(window, scene.size, np.array([row], dtype=np.float32))
        return [each.bbox for each in merge(sightings)]


@pytest.mark.parametrize(
    ("size", "side", "seen_at", "bbox"),
    [((600, 600), 512, 512, (580, 580, 600, 600)), ((3775, 1571), 3775, 1280, (3601, 1403, 3702, 1500))],
    ids=["the last corner, which strides of 256 miss", "resizing with padding"],
)
def test_a_box_comes_back_within_a_tenth_of_a_pixel(size, side, seen_at, bbox):
    image = Image.new("L", size)
    image.paste(255, bbox)
    assert bright_boxes(image, side, 0.5, seen_at) == [pytest.approx(bbox, abs=0.1)]


def test_a_raster_smaller_than_a_window_keeps_its_crs(finder, tmp_path):
    folder = shutil.copytree(finder, tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    config["defaults"]["windows"] = [512]
    (folder / "config.json").write_text(json.dumps(config))
    image = miniature.with_objects([("ship", (40, 30, 66, 56))], (100, 100))
    geodit.load(folder).detect(geotiffs.write(tmp_path / "a.tif", image)).save(tmp_path / "a.gpkg")
    layer = read_layer(tmp_path / "a.gpkg")
    assert layer.crs == "EPSG:32611"
    assert iou(layer.shapes[0].bounds, (500_020, 3_999_972, 500_033, 3_999_985)) > 0.5


@pytest.mark.parametrize("crs", ["EPSG:32611", "EPSG:4326"])
@pytest.mark.parametrize(
    "placement",
    [
        geotiffs.at(0.5, 2),
        geotiffs.PLACEMENTS["rotated"],
        {"crs": "EPSG:4326", "transform": Affine(9e-6, 0, -117, 0, -4e-6, 36)},
    ],
    ids=["oblong pixels", "rotated", "degrees"],
)
def test_annotations_in_metres_and_in_degrees_give_the_same_pixel_boxes(tmp_path, placement, crs):
    def on_the_map(pixels):
        own = rasterio.transform.xy(placement["transform"], pixels[:, 1], pixels[:, 0], offset="ul")
        return np.column_stack(transform(placement["crs"], crs, *own))

    shapes = shapely.to_wkb(shapely.transform([shapely.box(10, 20, 31, 44)], on_the_map))
    pyogrio.raw.write(tmp_path / "a.gpkg", shapes, [], [], crs=crs, geometry_type="Polygon")
    layer = read_layer(tmp_path / "a.gpkg")
    with open_scene(geotiffs.write(tmp_path / "a.tif", miniature.scene("sea", 0), placement)) as scene:
        assert in_pixels(layer.shapes, layer.crs, scene)[0].bounds == pytest.approx(
            (10, 20, 31, 44), abs=0.01
        )


def test_a_renamed_and_recompressed_training_image_in_the_test_split_gets_a_warning(
    workshop, finder, tmp_path
):
    examples = geodit.read_dataset(workshop / "instances_val.json")
    with Image.open(workshop / "images" / "train3.png") as image:
        image.save(tmp_path / "new.jpg", quality=75)
    report = geodit.evaluate(
        geodit.load(finder), [*examples, replace(examples[0], image=tmp_path / "new.jpg")]
    )
    assert (
        f"the model trained on 1 of these images or copies of them, such as {tmp_path / 'new.jpg'}"
        in report.notes
    )


@pytest.mark.soak
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_striped_raster_of_400_megapixels_is_mapped_in_less_memory_than_it_takes(finder, tmp_path):
    shape = {"width": 20_000, "height": 20_000, "count": 3, "dtype": "uint8", **geotiffs.UTM}
    stripe = np.tile(np.asarray(miniature.scene("sea", 0, (50, 500))), (1, 400, 1)).transpose(2, 0, 1)
    with rasterio.open(tmp_path / "a.tif", "w", compress="deflate", zlevel=1, **shape) as file:
        for top in range(0, 20_000, 500):
            file.write(stripe, window=((top, top + 500), (0, 20_000)))
    code = (
        "import sys, geodit; print(len(geodit.load(sys.argv[1]).map(sys.argv[2], cell=250).boxes),"
        "open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    cells, peak = map(
        int, subprocess.check_output([sys.executable, "-c", code, finder, tmp_path / "a.tif"]).split()
    )
    assert cells == 1600
    assert 1024 * peak < 3 * 20_000**2
