import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import rasterio
from numpy.testing import assert_array_equal
from rasterio import Affine
from rasterio.control import GroundControlPoint
from rasterio.enums import Resampling

from geodit.errors import ImageError
from geodit.imagery import open_scene, resampling
from geodit.imagery.failures import quiet
from geodit.imagery.opening import Origin

UTM = {"crs": "EPSG:32611", "transform": Affine(0.5, 0, 500_000, 0, -0.5, 4_000_000)}


@pytest.fixture
def reflectance():
    """Values up to 10,000 that grow brighter to the right."""
    noise = np.random.default_rng(0).integers(1, 1000, (64, 64, 3))
    return (noise + np.linspace(0, 9000, 64)[:, None]).astype(np.uint16)


def vrt(path, *sources, types=("Byte",) * 3):
    bands = "".join(
        f'<VRTRasterBand dataType="{kind}"><SimpleSource><SourceFilename relativeToVRT="1">{source}'
        "</SourceFilename></SimpleSource></VRTRasterBand>"
        for source, kind in zip(sources, types, strict=False)
    )
    path.write_text(f'<VRTDataset rasterXSize="64" rasterYSize="48">{bands}</VRTDataset>')
    return path


def test_uint16_has_one_stretch_for_all_tiles(reflectance, raster, read):
    path = raster(reflectance)
    whole = read(path).pixels
    assert whole[:, :8].mean() < 40 and whole[:, -8:].mean() > 215
    assert_array_equal(read(path, (0, 0, 16, 16), (16, 16)).pixels, whole[:16, :16])
    assert_array_equal(read(path, (48, 0, 64, 16), (16, 16)).pixels, whole[:16, 48:])
    assert read(path).valid == 1


def test_a_large_array_and_its_file_share_a_stretch(raster, read):
    values = np.random.default_rng(0).gamma(2, 500, (1100, 1301)).astype(np.uint16)
    assert_array_equal(read(raster(values)).pixels, read(values).pixels)


def test_a_ship_stands_out_from_calm_water(read):
    sea = np.full((64, 64), 700, np.uint16)
    sea[30:33, 30:36] = 4000
    pixels = read(sea).pixels
    assert pixels[0, 0, 0] < 130 and pixels[31, 31, 0] == 255


@pytest.mark.parametrize("tag", ["alpha", "undefined"])
def test_near_infrared_is_never_a_mask(rgb, raster, read, tag):
    infrared = rgb[..., 0].copy()
    infrared[:30] = 0  # water
    pixels = np.dstack([rgb, infrared])
    for image in (raster(pixels, tags=["red", "green", "blue", tag], photometric="rgb"), pixels):
        assert_array_equal(read(image).pixels, rgb)
        assert read(image).valid == 1


@pytest.mark.parametrize(
    "descriptions",
    [
        ["blue", "green", "red", "nir"],
        ["B", "G", "R", "N"],
        ["Band 1 (Blue)", "Band 2 (Green)", "Band 3 (Red)", "Near Infra-Red"],
        ["B02", "B03", "B04", "B08"],
        ["SR_B2", "SR_B3", "SR_B4", "SR_B5"],
    ],
)
def test_descriptions_outrank_default_tags(rgb, raster, read, descriptions):
    path = raster(np.dstack([rgb[..., ::-1], rgb[..., 0]]), descriptions=descriptions)
    assert_array_equal(read(path).pixels, rgb)


def test_similar_names_are_not_colours(rgb, raster, read):
    names = ["coastal_blue", "blue", "green_i", "green", "red edge", "red"]
    assert_array_equal(read(raster(rgb[..., [0, 2, 0, 1, 1, 0]], descriptions=names)).pixels, rgb)


def test_colour_tags(rgb, raster, read):
    assert_array_equal(read(raster(rgb[..., ::-1], tags=["blue", "green", "red"])).pixels, rgb)


def test_planets_analytic_product_is_blue_first(reflectance, raster, read):
    path = raster(reflectance[..., [2, 1, 0, 0]], "x_3B_AnalyticMS.tif", photometric="rgb")
    assert_array_equal(read(path).pixels, read(reflectance).pixels)


@pytest.mark.parametrize(("count", "names"), [(4, None), (13, None), (7, [f"B{n}" for n in range(1, 8)])])
def test_unknown_bands_are_asked_for(reflectance, raster, read, count, names):
    path = raster(reflectance[..., ([0, 2, 1] * 5)[:count]], descriptions=names)
    with pytest.raises(ImageError, match=f"has {count} bands .* pass --bands"):
        open_scene(path)
    assert_array_equal(read(path, bands=(4, 3, 2)).pixels, read(reflectance).pixels)


@pytest.mark.parametrize(
    ("dtype", "fill", "nodata"),
    [
        ("uint16", 0, 0),
        ("uint16", 0, None),
        ("uint16", 65535, 65535),
        ("int16", -9999, -9999),
        ("float32", np.nan, np.nan),
        ("float32", np.nan, None),
        ("float32", np.inf, None),
        ("float32", np.finfo("float32").min, -3.40282e38),
    ],
)
def test_empty_halves_are_invalid_and_leave_the_stretch_alone(reflectance, raster, read, dtype, fill, nodata):
    mosaic = np.vstack([reflectance.astype(dtype), np.full(reflectance.shape, fill, dtype)])
    path = raster(mosaic, nodata=nodata)
    empty = read(path, (0, 64, 64, 128))
    assert empty.valid == 0 and not empty.pixels.any()
    assert read(path).valid == 0.5
    assert_array_equal(read(path).pixels[:64], read(reflectance).pixels)
    assert read(raster(mosaic[64:], "empty.tif", nodata=nodata)).valid == 0


def test_one_saturated_band_is_not_nodata(raster, read):
    path = raster(np.array([[[255, 9, 9], [255, 255, 255]]], np.uint8), nodata=255)
    assert read(path).pixels.tolist() == [[[255, 9, 9], [0, 0, 0]]]


def test_a_mask_band(rgb, raster, read):
    assert read(raster(rgb, mask=np.tile(np.arange(64) < 16, (48, 1)))).valid == 0.25


def test_a_palette(raster, read):
    palette = {0: (255, 0, 0), 1: (0, 0, 255), 2: (9, 9, 9)}
    path = raster(np.array([[0, 1, 2]], np.uint8), palette=palette, nodata=2)
    assert read(path).pixels.tolist() == [[[255, 0, 0], [0, 0, 255], [0, 0, 0]]]


def test_a_vrt_of_mixed_types(rgb, raster, read, tmp_path):
    names = [raster(rgb[..., band], f"{band}.tif").name for band in range(3)]
    assert_array_equal(read(vrt(tmp_path / "a.vrt", *names, types=("Byte", "UInt16", "Byte"))).pixels, rgb)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("gone.tif", "gone.tif: no such file"),
        ("/vsimem/a.tif", "not a local file"),
        ("a.vrt", "its own source"),
    ],
)
def test_a_vrt_draws_only_on_local_images(tmp_path, source, cause):
    vrt(tmp_path / "inner.vrt", source)
    with pytest.raises(ImageError, match=cause):
        open_scene(vrt(tmp_path / "a.vrt", "inner.vrt"))


def test_overviews_serve_huge_regions(raster, read, monkeypatch):
    ramp = np.add.outer(np.arange(501) // 4, np.arange(403) // 4).astype(np.uint8) + 1
    with rasterio.open(path := raster(ramp, **UTM), "r+") as file:
        file.build_overviews([2, 4], rasterio.enums.Resampling.average)
        file.write(np.zeros_like(ramp), 1)  # only the overviews still hold the picture
    expected = read(ramp, (40, 40, 403, 501), (16, 16)).pixels.astype(int)
    monkeypatch.setattr(resampling, "EXACT_PIXELS", 10_000)
    assert np.abs(read(path, (40, 40, 403, 501), (16, 16)).pixels - expected).max() <= 2


def test_threads_share_a_scene(rgb, raster):
    pixels = np.tile(rgb, (20, 4, 1))
    with open_scene(raster(pixels, compress="deflate")) as scene, ThreadPoolExecutor(4) as pool:
        tiles = pool.map(lambda y: scene.read((0, y, 256, y + 8), (256, 8)).pixels, range(0, 960, 8))
        assert_array_equal(np.vstack(list(tiles)), pixels)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_compressed_striped_file_is_streamed(tmp_path):
    shape = {"width": 20_000, "height": 6_000, "count": 3, "dtype": "uint8"}  # 360 MB
    with rasterio.open(tmp_path / "a.tif", "w", compress="packbits", **shape, **UTM) as file:
        for top in range(0, 6_000, 500):
            file.write(np.full((3, 500, 20_000), 99, np.uint8), window=((top, top + 500), (0, 20_000)))
    code = (
        "import sys; from geodit.imagery import open_scene;"
        "assert (open_scene(sys.argv[1]).read(None, (64, 64)).pixels == 99).all();"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    assert int(subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.tif"])) < 330_000


def test_gdals_settings_are_left_as_they_were(rgb, raster, read):
    before = rasterio.env.get_gdal_config("GDAL_CACHEMAX")
    read(raster(rgb))
    assert rasterio.env.get_gdal_config("GDAL_CACHEMAX") == before
    assert rasterio.env.get_gdal_config("CPL_VSIL_CURL_ALLOWED_FILENAME") is None


@pytest.mark.parametrize(
    ("crs", "transform", "metres"),
    [
        (*UTM.values(), 0.5),
        (UTM["crs"], Affine(0.4, 0.3, 500_000, 0.3, -0.4, 4_000_000), 0.5),
        (UTM["crs"], Affine(2, 0, 500_000, 0, -0.5, 4_000_000), 1),
        ("EPSG:4326", Affine(2e-5, 0, 10, 0, -1e-5, 60), 1.115),
        ("EPSG:4326", Affine(2e-5, 0, 180 - 65e-5, 0, -1e-5, 60), 1.115),
        ("EPSG:3857", Affine(1, 0, 0, 0, -1, 6378137 * math.asinh(math.sqrt(3))), 0.5),
        ("EPSG:2263", Affine(1, 0, 1e6, 0, -1, 2e5), 0.3048),
        ("EPSG:4326", UTM["transform"], None),
        ('LOCAL_CS["site",UNIT["metre",1]]', UTM["transform"], None),
        (None, UTM["transform"], None),
        (None, None, None),
    ],
)
def test_ground_resolution(rgb, raster, crs, transform, metres):
    path = raster(rgb, crs=crs, transform=transform)
    assert open_scene(path).gsd == (metres and pytest.approx(metres, rel=0.006))
    assert open_scene(path, gsd=7).gsd == 7


def test_ground_resolution_from_control_points_and_sidecars(rgb, raster):
    points = [GroundControlPoint(y, x, 5e5 + x / 2, 4e6 - y / 2) for x in (0, 64) for y in (0, 48)]
    assert open_scene(raster(rgb, gcps=points, crs=UTM["crs"])).gsd == 0.5
    assert open_scene(raster(rgb, "a.jpg", driver="JPEG", **UTM)).gsd == 0.5


@pytest.mark.parametrize(
    ("pattern", "bands", "gsd", "valid"),
    [
        ("santa_monica*", None, 0.6, 1),
        ("long_beach*", None, 0.6, 1),
        ("*_alpha.tif", None, 0.15, 0.89),
        ("5b90f*", None, 0.0968, 0.82),
        ("AnnualCrop*", (4, 3, 2), 10, 1),
        ("*AnalyticMS.tif", None, 66.8, 0.64),
        ("*.jp2", None, 60, 0.16),
        ("image_colormap.tif", None, 3000, 0.29),
        ("cogeo.tif", None, 0.472, 1),
    ],
)
def test_real_rasters(real_data, pattern, bands, gsd, valid):
    (path,) = (real_data / "rasters").glob(pattern)
    with open_scene(path, bands=bands) as scene:
        tile = scene.read(None, (224, 224))
    assert scene.gsd == gsd
    assert tile.valid == pytest.approx(valid, abs=0.01)
    assert 40 < tile.pixels[tile.pixels.any(axis=2)].mean() < 170


@pytest.mark.parametrize("gain", [257, 30])
def test_building_overviews_changes_no_pixel(raster, gain):
    path = raster(gain * np.random.default_rng(0).integers(1, 256, (2100, 2100), dtype=np.uint16), tiled=True)
    with open_scene(path) as scene:
        before = scene.stretch
    with quiet(), rasterio.open(path, "r+") as file:
        file.build_overviews([2], Resampling.average)
        stored = file.read(1)
    with open_scene(path) as scene, open_scene(stored) as twin:
        assert scene.stretch == before == twin.stretch


def test_greys_of_few_bits_or_with_zero_for_white_look_as_in_a_viewer(rgb, raster, read):
    grey = rgb[..., 0] // 17
    expected = read(17 * grey).pixels
    assert_array_equal(read(raster(grey, nbits=4)).pixels, expected)
    assert_array_equal(read(raster(255 - 17 * grey, photometric="MINISWHITE")).pixels, expected)


def test_a_colour_that_is_declared_as_no_data_is_none(rgb, raster, read):
    rgb[:12] = 255
    with rasterio.open(path := raster(rgb, **UTM), "r+") as file:
        file.update_tags(NODATA_VALUES="255 255 255")
    assert read(path).valid == 0.75


def test_the_georeference_alone_reads_no_pixel(reflectance, raster, monkeypatch):
    with open_scene(path := raster(reflectance, **UTM)) as scene:
        monkeypatch.delattr("geodit.imagery.rasters.Raster.read")
        assert Origin(path).georeference() == scene.georeference is not None
    assert Origin(reflectance).georeference() is None
