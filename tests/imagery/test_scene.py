import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from geodit.errors import ImageError
from geodit.imagery import open_scene, resampling
from geodit.samples import SAMPLES

BILINEAR = Image.Resampling.BILINEAR


@pytest.mark.parametrize("strip", [100, resampling.STRIP_PIXELS])
@pytest.mark.parametrize("size", [(224, 224), (17, 9), (1, 1)])
@pytest.mark.parametrize("bbox", [None, (5, 7, 40, 31), (-20, -9, 80, 70), (60, 40, 100, 90)])
def test_a_region_equals_pillows_crop_and_resize(rgb, read, monkeypatch, bbox, size, strip):
    monkeypatch.setattr(resampling, "STRIP_PIXELS", strip)
    expected = Image.fromarray(rgb).crop(bbox).resize(size, BILINEAR)
    assert_array_equal(read(rgb, bbox, size).pixels, expected)


@pytest.mark.parametrize("bbox", [None, (3.25, -4.5, 50.1, 33.7)])
def test_storage_does_not_change_a_tile(rgb, read, raster, tmp_path, bbox):
    rgb[:10] = 0
    Image.fromarray(rgb).save(tmp_path / "a.png")
    Image.fromarray(rgb).save(tmp_path / "a.webp", lossless=True)
    Image.fromarray(rgb).save(tmp_path / "a.bmp")
    twins = [
        *tmp_path.iterdir(),
        Image.fromarray(rgb),
        rgb.transpose(2, 0, 1),
        rgb.astype(np.int64),
        rgb.astype(np.float32) / 255,
        raster(rgb),
        raster(rgb, "big.tif", bigtiff="yes", tiled=True, compress="deflate"),
        raster(rgb, "motorola.tif", bigtiff="yes", endianness="big"),
        raster(rgb, "a.jp2", driver="JP2OpenJPEG", reversible=True, quality=100),
        raster(rgb, "a.img", driver="HFA"),
        raster(rgb, "a.ntf", driver="NITF"),
        raster(rgb.astype(np.uint16) * 257, "deep.png", driver="PNG"),
    ]
    expected = read(rgb, bbox, (30, 20))
    for twin in twins:
        tile = read(twin, bbox, (30, 20))
        assert_array_equal(tile.pixels, expected.pixels)
        assert tile.valid == expected.valid


@pytest.mark.parametrize("shift", [0, 0.25, 0.5, 0.9])
def test_corners_are_subpixel(read, shift):
    image = np.zeros((40, 40), np.uint8)
    image[18:22, 18:22] = 255
    weights = read(image, (10 + shift, 10 - shift, 30 + shift, 30 - shift), (200, 200)).pixels[..., 0]
    centres = (np.arange(200) + 0.5) / 10
    assert np.average(centres, weights=weights.sum(axis=0)) == pytest.approx(10 - shift, abs=0.01)
    assert np.average(centres, weights=weights.sum(axis=1)) == pytest.approx(10 + shift, abs=0.01)


def test_the_outside_is_invalid(rgb, read):
    assert read(rgb).valid == 1
    assert read(rgb, (32, 24, 96, 72)).valid == 0.25
    beyond = read(rgb, (100, 0, 200, 48))
    assert beyond.valid == 0
    assert not beyond.pixels.any()


@pytest.mark.parametrize("shape", [(1, 1), (500, 1), (1, 500), (3, 200_000), (2_000_000, 1)])
def test_thin_images(read, shape):
    tile = read(Image.new("RGB", shape, (9, 99, 199)), size=(32, 32))
    assert np.abs(tile.pixels - np.array([9, 99, 199])).max() <= 5


def test_a_huge_region_is_close_to_the_exact_one(read, monkeypatch):
    ramp = np.linspace(1, 255, 999).astype(np.uint8)[:, None].repeat(40, axis=1)
    exact = read(ramp, (0, -101.5, 40, 990), (20, 20)).pixels
    monkeypatch.setattr(resampling, "EXACT_PIXELS", 3000)
    monkeypatch.setattr(resampling, "STRIP_PIXELS", 1000)
    assert np.abs(read(ramp, (0, -101.5, 40, 990), (20, 20)).pixels - exact.astype(int)).max() <= 2


@pytest.mark.parametrize(
    "bbox", [(5, 5, 5, 9), (9, 9, 2, 2), (0, 0, np.nan, 4), (0, 0, 1e12, 4), (0, 0, 4, 1e30)]
)
def test_bad_boxes(rgb, read, bbox):
    with pytest.raises(ImageError, match=r"^<array>: the box"):
        read(rgb, bbox)


def test_closing_leaves_the_callers_image_alone(rgb):
    image = Image.fromarray(rgb)
    with open_scene(image, gsd=0.3) as scene:
        assert (scene.name, scene.width, scene.height, scene.gsd) == ("<image>", 64, 48, 0.3)
    scene.close()
    assert_array_equal(image, rgb)
    with pytest.raises(ImageError, match="is closed"):
        scene.read(None, (8, 8))


def test_ordinary_images_need_neither_rasterio_nor_torch():
    code = (
        "import sys; from geodit.imagery import open_scene; open_scene(sys.argv[1]).read(None, (8, 8));"
        "assert not {'rasterio', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, SAMPLES[0]], check=True)


@pytest.mark.parametrize("sample", SAMPLES)
def test_samples_are_small_and_credited(sample, read):
    assert read(sample).valid > 0.99
    assert sample.stat().st_size < 200_000
    assert sample.name in sample.with_name("CREDITS.md").read_text()
