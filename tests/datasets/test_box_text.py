"""References that are encoded, decoded and scored against themselves: the ceilings in docs/datasets.md."""

import numpy as np
import pytest

from geodit.boxes import iou
from geodit.datasets import read_dataset
from geodit.datasets.box_text import FRACTIONS, GEOCHAT, MMRS
from geodit.datasets.image_size import image_size
from geodit.errors import DataError

CONVENTIONS = (GEOCHAT, FRACTIONS, MMRS)


def ceiling(convention, references):
    """Acc@0.5 in percent."""
    decoded = (convention.decode(convention.encode(bbox, size), size) for bbox, size in references)
    return 100 * np.mean([iou(got, bbox) >= 0.5 for got, (bbox, _) in zip(decoded, references, strict=True)])


def squares(side, size):
    places = np.random.default_rng(0).integers(0, np.array(size) - side + 1, (2000, 2)).tolist()
    return [((x, y, x + side, y + side), size) for x, y in places]


def test_each_convention_writes_its_own_text():
    assert GEOCHAT.encode((20, 10, 60, 50), (200, 100)) == "{<10><10><30><50>}"
    assert FRACTIONS.encode((20, 10, 60, 50), (200, 100)) == "[0.10,0.10,0.30,0.50]"
    assert MMRS.encode((20, 10, 60, 50), (200, 100)) == "[0.10,0.30,0.30,0.50]"
    assert MMRS.encode((10, 20, 50, 60), (100, 200)) == "[0.30,0.10,0.50,0.30]"


def test_a_turned_box_is_enclosed():
    (bbox,) = GEOCHAT.decode("{<40><40><60><60>|<-45>}", (100, 100))
    assert bbox == pytest.approx((35.86, 35.86, 64.14, 64.14), abs=0.01)


@pytest.mark.parametrize(
    ("convention", "text"),
    [
        (GEOCHAT, "{<1><2><3>}"),
        (GEOCHAT, "{<1><2><3><4"),
        (MMRS, "[10,20,30,40]"),
        (MMRS, "[.1,.2,.3,.4,.5]"),
    ],
)
def test_a_malformed_box_is_refused(convention, text):
    with pytest.raises(DataError, match="expected a box"):
        convention.decode(text, (100, 100))


@pytest.mark.parametrize(
    ("side", "size", "expected"),
    [
        (3, (512, 512), [0, 0, 0]),
        (3, (800, 800), [0, 0, 0]),
        (10, (512, 512), [81, 81, 81]),
        (10, (800, 800), [50, 49, 49]),
        (10, (1000, 500), [46, 44, 24]),
        (20, (800, 800), [100, 100, 100]),
    ],
)
def test_ceiling_by_object_size(side, size, expected):
    found = [ceiling(convention, squares(side, size)) for convention in CONVENTIONS]
    assert [round(value) for value in found] == expected


def test_ceiling_on_vhr10(real_data):
    examples = read_dataset(real_data / "vhr10", task="detect", layout="coco")
    sizes = [image_size(example.image) for example in examples]
    references = [(box.bbox, size) for e, size in zip(examples, sizes, strict=True) for box in e.boxes]
    assert [ceiling(convention, references) for convention in CONVENTIONS] == [100, 100, 100]
