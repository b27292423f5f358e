import json
from collections import Counter

import pytest

from geodit.boxes import Box
from geodit.datasets import read_dataset
from geodit.datasets.box_text import GEOCHAT

GOLF = (Box("golffield", (133, 237, 684, 672)),)


@pytest.mark.parametrize(
    ("folder", "task", "counts"),
    [
        ("ucm", "caption", (1680, 105, 210)),
        ("ucm", "classify", (1680, 105, 210)),
        ("ucm", "ask", (2295, 125, 255)),
        ("rsicd", "caption", (8734, 547, 1093)),
        ("vhr10", "ground", (1355, 118, 380)),
        ("rsvqa_hr", "ask", (5001, 0, 0)),
        ("formats/sydney", "caption", (1, 0, 0)),
    ],
)
def test_split_sizes(real_data, folder, task, counts):
    found = Counter(example.split for example in read_dataset(real_data / folder, task=task))
    assert (found["train"], found["val"], found["test"]) == counts


def test_vhr10_agrees_with_its_coco_copy(real_data):
    original, coco = (
        {example.image: example.boxes for example in read_dataset(real_data / "vhr10", layout=layout)}
        for layout in ("vhr10", "coco")
    )
    assert original == coco and len(coco) == 585


def test_dior_in_its_three_forms(real_data):
    rsvg = real_data / "formats/dior_rsvg"
    (example,) = read_dataset(rsvg)
    assert (example.prompt, example.boxes) == ("A green and brown golf field", GOLF)
    for form in ("horizontal", "oriented"):
        assert read_dataset(real_data / f"formats/voc/dior_{form}_00001.xml", images=rsvg)[0].boxes == GOLF


def test_hrrsd(real_data, write):
    (example,) = read_dataset(real_data / "formats/voc/hrrsd_00001.xml", images=write({"00001.jpg": (1, 1)}))
    assert example.boxes == (Box("airplane", (453, 556, 552, 692)),)


def test_dota(real_data):
    (example,) = read_dataset(real_data / "formats/dota")
    assert len(example.boxes) == 64
    assert example.boxes[0] == Box("small-vehicle", (674, 375, 684, 395))


def test_vrsbench_corners_agree_with_its_text(real_data, write):
    path = real_data / "formats/vrsbench/referring_excerpt.json"
    records = json.loads(path.read_text())
    examples = read_dataset(path, images=write({record["image_id"]: (512, 512) for record in records}))
    for example, record in zip(examples, records, strict=True):
        (written,) = GEOCHAT.decode(record["ground_truth"], (512, 512))
        assert example.boxes[0].bbox == pytest.approx(written, abs=5.12)
