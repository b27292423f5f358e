import re
import struct
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

from geodit.errors import ImageError
from geodit.imagery import open_scene

FORMATS = ["jpg", "png", "webp", "gif", "bmp", "tif", "lzw.tif", "jpeg.tif", "deep.png", "jp2"]


@pytest.fixture
def stored(rgb, raster, tmp_path):
    def stored(suffix):
        if suffix == "deep.png":
            return raster(rgb.astype(np.uint16) * 40, "a.png", driver="PNG")
        if suffix == "jp2":
            return raster(rgb, "a.jp2", driver="JP2OpenJPEG", blockxsize=32, blockysize=32)
        if suffix.endswith(".tif"):
            return raster(rgb, compress=suffix.removesuffix(".tif"))
        Image.fromarray(rgb).save(tmp_path / f"a.{suffix}")
        return tmp_path / f"a.{suffix}"

    return stored


def one_line(path, cause):
    return pytest.raises(ImageError, match=rf"^{re.escape(str(path))}: [^\n]*{cause}[^\n]*\Z")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "is empty"),
        (b"<html>", "not an image"),
        (b"<GDAL_WMS/>", "not an image"),
    ],
)
def test_files_that_hold_no_image(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.tif").write_bytes(content)
    with one_line(tmp_path / "a.tif", cause):
        open_scene(tmp_path / "a.tif")


def test_a_folder(tmp_path):
    with one_line(tmp_path, "is a folder"):
        open_scene(tmp_path)


@pytest.mark.parametrize("name", ["/vsimem/a.tif", "zip://a.zip!a.tif", "file:///missing.tif"])
def test_a_path_is_only_a_local_file(name):
    with one_line(name, "no such file"):
        open_scene(name)


@pytest.mark.parametrize("share", [0.01, 0.5, 0.9])
@pytest.mark.parametrize("suffix", FORMATS)
def test_truncated_files(stored, read, suffix, share):
    path = stored(suffix)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share) + 12])
    with one_line(path, "truncated"):
        read(path)


@pytest.mark.parametrize("suffix", FORMATS)
def test_damaged_files_raise_only_image_error(stored, read, suffix):
    path, rng = stored(suffix), np.random.default_rng(0)
    whole = np.frombuffer(path.read_bytes(), np.uint8)
    for _ in range(40):
        damaged = whole.copy()
        damaged[rng.integers(0, 250, 2)] = rng.integers(0, 256, 2)
        path.write_bytes(damaged.tobytes())
        with suppress(ImageError):
            read(path, (0, 0, 64, 48), (8, 8))


def test_too_many_pixels_are_refused_from_the_header(stored):
    path = stored("bmp")
    content = path.read_bytes()
    path.write_bytes(content[:18] + struct.pack("<ii", 30_000, 30_000) + content[26:])
    with one_line(path, "30000 x 30000 .* 500 megapixels; convert it"):
        open_scene(path)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros(9), "not an image"),
        (np.zeros((2, 3, 20, 20)), "not an image"),
        (np.zeros((0, 20, 3)), "not an image"),
        (np.zeros((3, 20, 3)), "could be HxWxC or CxHxW"),
        (np.zeros((50, 50, 50)), "could be HxWxC or CxHxW"),
        (np.zeros((20, 20), complex), "not real numbers"),
        (np.full((20, 20), "a"), "not real numbers"),
        (np.ones((13, 20, 20)), "--bands"),
    ],
)
def test_arrays_that_are_no_image(array, cause):
    with one_line("<array>", cause):
        open_scene(array)


def test_other_objects():
    with one_line("<bytes>", "pass a path"):
        open_scene(b"\x89PNG")


@pytest.mark.parametrize("bands", [[], [0, 1, 2], [1, 2], [1, 2, 4], [1.5]])
def test_bad_bands(rgb, bands):
    with one_line("<array>", "--bands .* from 1 to 3"):
        open_scene(rgb, bands=bands)


@pytest.mark.parametrize("gsd", [0, -1, np.nan, np.inf])
def test_bad_gsd(rgb, gsd):
    with one_line("<array>", "--gsd"):
        open_scene(rgb, gsd=gsd)
