"""Images as people have them give their clean twin's boxes, or a message."""

import numpy as np
import pytest
from PIL import ExifTags, Image

import geodit
import miniature
from geodit.boxes import iou

CLEAN = miniature.with_objects([("airplane", (10, 12, 26, 28)), ("ship", (118, 70, 136, 86))], (150, 100))


def turned(image, path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif, quality=98, subsampling=0)


FORMS = {
    "Luftbild Köln 航空 (1).PNG": lambda path: CLEAN.save(path),
    "turned.JPG": lambda path: turned(CLEAN, path),
    "cmyk.jpeg": lambda path: CLEAN.convert("CMYK").save(path, quality=98),
    "cmyk.tif": lambda path: CLEAN.convert("CMYK").save(path),
    "palette.gif": lambda path: CLEAN.quantize(256).save(path),
    "alpha.webp": lambda path: CLEAN.convert("RGBA").save(path, lossless=True),
    "a png.jpg": lambda path: CLEAN.save(path, "PNG"),
}


@pytest.fixture(scope="module")
def model(finder):
    return geodit.load(finder, device="cpu", precision="fp32")


@pytest.mark.parametrize("name", FORMS)
def test_the_boxes_are_the_clean_twins(model, tmp_path, name):
    FORMS[name](tmp_path / name)
    expected, found = (
        sorted(model.detect(each).boxes, key=lambda box: box.label) for each in (CLEAN, tmp_path / name)
    )
    assert [box.label for box in found] == ["airplane", "ship"]
    assert iou([box.bbox for box in found], [box.bbox for box in expected]).diagonal().min() > 0.9


def test_sixteen_bit_grey_is_turned_upright_too(model, tmp_path):
    grey = CLEAN.convert("L")
    turned(Image.fromarray(np.asarray(grey).astype(np.uint16) * 257), tmp_path / "deep.png")
    assert model.detect(tmp_path / "deep.png", min_score=0).boxes == model.detect(grey, min_score=0).boxes


@pytest.mark.parametrize("size", [(1, 1), (1, 500), (500, 1), (3000, 40)])
def test_a_sliver_is_not_described_as_a_scene_and_holds_no_objects(model, size):
    sliver = miniature.scene("sea", 0, size)
    for describe in (model.caption, model.classify):
        with pytest.raises(geodit.ImageError, match=r"too small|too long and thin"):
            describe(sliver)
    assert model.detect(sliver).boxes == ()


def test_a_long_strip_is_searched_and_mapped_to_its_end(model):
    strip = miniature.with_objects([("ship", (2970, 20, 2986, 36))], (3000, 64))
    [box] = model.detect(strip).boxes
    assert iou(box.bbox, (2970, 20, 2986, 36)) > 0.5
    assert len(model.map(strip, cell=64, gsd=1).boxes) == 47
