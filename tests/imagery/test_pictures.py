import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import ExifTags, Image, ImageOps

from geodit.errors import ImageError
from geodit.imagery import find_images, open_scene


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
@pytest.mark.parametrize("name", ["A.JPG", "no extension", "航空 é!#?[1].tif", "zip:a.tif", "GTIFF_DIR:1:a"])
def test_content_decides_the_format(rgb, read, tmp_path, monkeypatch, name, kind):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(rgb).save(name, kind)
    assert open_scene(name).name == name
    assert_array_equal(read(name).pixels, rgb)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation(rgb, read, tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(rgb).save(tmp_path / f"plain.{suffix}")
    Image.fromarray(rgb).save(path := tmp_path / f"turned.{suffix}", exif=exif)
    shown = Image.fromarray(read(tmp_path / f"plain.{suffix}").pixels)
    shown.info["exif"] = exif.tobytes()
    shown = ImageOps.exif_transpose(shown)
    assert_array_equal(read(path).pixels, shown)
    with path.open("rb") as file:
        assert_array_equal(read(Image.open(file)).pixels, shown)


def test_damaged_exif_is_passed_over(rgb, read, tmp_path):
    Image.fromarray(rgb).save(tmp_path / "a.jpg", exif=b"Exif\0\0II*\0\x08\0\0\0\xff\xffnonsense")
    assert read(tmp_path / "a.jpg").pixels.shape == rgb.shape


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("CMYK", "jpg"), ("CMYK", "tif"), ("P", "gif")]
    + [(mode, suffix) for mode in ("1", "L", "LA", "P", "RGBA") for suffix in ("png", "tif")],
)
def test_colour_modes(rgb, read, tmp_path, mode, suffix):
    Image.fromarray(rgb).convert(mode).save(path := tmp_path / f"a.{suffix}")
    with Image.open(path) as image:
        assert_array_equal(read(path).pixels, image.convert("RGB"))


def test_transparent_pixels_are_black_and_invalid(rgb, read, raster, tmp_path):
    rgba = np.dstack([rgb, np.full((48, 64), 255, np.uint8)])
    rgba[:12, :, 3] = rgb[:12] = 0
    Image.fromarray(rgba).save(tmp_path / "a.png")
    deep = raster(rgba.astype(np.uint16) * 257, "deep.png", driver="PNG")
    for image in (tmp_path / "a.png", deep, raster(rgba), rgba, rgba / 255):
        assert_array_equal(read(image).pixels, rgb)
        assert read(image).valid == 0.75


def test_a_transparent_palette_entry(read, tmp_path):
    image = Image.fromarray(np.array([[0, 1]], np.uint8))
    image.putpalette([255, 0, 0, 0, 255, 0])
    image.save(tmp_path / "a.png", transparency=0)
    assert read(tmp_path / "a.png").pixels.tolist() == [[[0, 0, 0], [0, 255, 0]]]


def test_sixteen_bit_grey(rgb, read, tmp_path):
    values = rgb[..., 0].astype(np.uint16) * 9
    Image.fromarray(values).save(tmp_path / "a.png")
    expected = read(values).pixels
    assert expected.std() > 50
    assert_array_equal(read(tmp_path / "a.png").pixels, expected)
    assert_array_equal(read(Image.fromarray(values)).pixels, expected)


def test_bands_apply_to_pictures(rgb, read):
    assert_array_equal(read(Image.fromarray(rgb), bands=[3, 2, 1]).pixels, rgb[..., ::-1])
    assert_array_equal(read(Image.fromarray(rgb), bands=[2]).pixels, rgb[..., [1, 1, 1]])


def test_pillows_own_limit_neither_applies_nor_changes(read, tmp_path):
    limit = Image.MAX_IMAGE_PIXELS
    Image.new("1", (14_000, 14_000), 1).save(tmp_path / "large.png", compress_level=1)
    assert read(tmp_path / "large.png", (13_990, 13_990, 14_000, 14_000), (4, 4)).valid == 1
    assert limit == Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((20, 30), (30, 20)),
        ((20, 30, 1), (30, 20)),
        ((4, 20, 30), (30, 20)),
        ((50, 1, 3), (1, 50)),
        ((1, 50, 3), (50, 1)),
        ((3, 8, 8), (8, 8)),
        ((1, 20, 30), (30, 20)),
    ],
)
def test_array_layouts(shape, size):
    scene = open_scene(np.ones(shape, np.uint8))
    assert (scene.width, scene.height) == size


def test_masked_arrays(rgb, read):
    masked = np.ma.masked_array(rgb)
    masked[:24] = np.ma.masked
    assert read(masked).valid == 0.5


def test_finding_images(rgb, tmp_path):
    images = ["B.JPG", "a.tif", "deep/er/c.png", "no_extension"]
    for name in [*images, ".hidden.png", ".cache/d.png", "__MACOSX/._B.JPG", "a.tif.ovr", "a.tif.msk"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rgb).save(tmp_path / name, "PNG")
    for name in ["a.tfw", "a.tif.aux.xml", "README", "truncated.jpg"]:
        (tmp_path / name).write_text("BMW")
    assert find_images(tmp_path) == [tmp_path / name for name in [*images, "truncated.jpg"]]
    with pytest.raises(ImageError, match="__MACOSX: has no images"):
        find_images(tmp_path / "__MACOSX")
    with pytest.raises(ImageError, match="missing: no such file"):
        find_images(tmp_path / "missing")
