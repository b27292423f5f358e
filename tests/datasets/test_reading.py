"""Choosing among annotation sets, and finding their images."""

import subprocess
import sys

import numpy as np
import pytest
import rasterio
from PIL import Image

from geodit.datasets import read_dataset

TINY = (8, 8)


@pytest.fixture
def mixed(write):
    return write(
        {
            "images/a.png": TINY,
            "labels.csv": "filename,label,split\na.png,port,train\nabsent.png,port,test\n",
            "vqa_train.txt": "a.png:Why?so",
            "vqa_val.txt": "a.png:Where?here",
            "notes.txt": "Collected in 2020.",
        }
    )


def test_task_and_split_choose_among_sets(mixed):
    assert [e.prompt for e in read_dataset(mixed, task="ask", split="Validation")] == ["Where?"]
    assert [e.split for e in read_dataset(mixed, task="ask")] == ["train", "val"]


def test_only_the_wanted_split_needs_its_images(mixed):
    assert len(read_dataset(mixed, task="classify", split="train")) == 1


def test_refusals_list_what_there_is(mixed, refusal):
    assert "labels.csv (layout labels: classify) or vqa_train.txt, vqa_val.txt" in refusal(mixed)
    assert "nothing for 'detect', only labels.csv" in refusal(mixed, task="detect")
    assert "no split 'test'; it has train, val" in refusal(mixed, task="ask", split="test")
    assert "no split 'val'; it has test, train" in refusal(mixed / "labels.csv", split="val")
    assert "unknown layout 'kitti'; choose from coco," in refusal(mixed, layout="kitti")
    assert "no annotations recognised" in refusal(mixed / "notes.txt")
    assert "no annotations recognised" in refusal(mixed / "images/a.png")
    assert "no such file or folder" in refusal(mixed / "nothing")


def test_a_named_layout_says_what_is_wrong(mixed, refusal):
    assert "notes.txt: no header with the columns" in refusal(mixed / "notes.txt", layout="labels")


def test_a_set_without_splits_gives_none(write, refusal):
    root = write({"a.png": TINY, "contest.csv": "image,label\na,port"})
    assert read_dataset(root)[0].split is None
    assert "records no splits" in refusal(root, split="test")


def test_a_broken_split_is_not_passed_over(write, refusal):
    line = '{"image_id": "a", "question": "it", "bbox": [0, 0, 1, 1]}'
    root = write({"a.png": TINY, "x_train.jsonl": line, "x_val.jsonl": line[:20]})
    assert "x_val.jsonl: line 1" in refusal(root)
    write({"x_val.jsonl": line.replace("bbox", "box") + "\n" + line})
    assert "x_val.jsonl: line 1: 'bbox' is missing" in refusal(root)


@pytest.mark.parametrize(
    ("named", "stored"),
    [
        ("a.tif", "a.webp"),
        ("A.JPG", "imgs/a.jpg"),
        ("a.v2", "RSICD_images/a.v2.png"),
        (r"C:\export\a.png", "JPEGImages/a.png"),
        ("tiles/2020/a.png", "tiles/2020/a.png"),
        ("../elsewhere/a.png", "../elsewhere/a.png"),
        ("港 1.png", "images/port/港 1.png"),
    ],
)
def test_an_image_is_found(write, named, stored):
    root = write({"labels.csv": f"image,label\n{named},port", stored: TINY})
    assert read_dataset(root / "labels.csv")[0].image == (root / stored).resolve()


def test_images_can_be_anywhere(write, refusal):
    root = write({"one/labels.csv": "image,label\na.png,port", "images/deep/a.png": TINY})
    assert "image 'a.png' is not in" in refusal(root / "one")
    assert read_dataset(root / "one", images=root / "images")[0].image == root / "images/deep/a.png"


def test_the_exact_name_wins_and_a_tie_is_refused(write, refusal):
    root = write({"a.png": TINY, "a.jpg": TINY, "x.txt": "a.png:Why?so", "y.txt": "a.tif:Why?so"})
    assert read_dataset(root / "x.txt")[0].image.name == "a.png"
    assert "could be" in refusal(root / "y.txt")


def test_a_namesake_never_stands_in(write, refusal):
    images = {f"images/{name}.png": TINY for name in ("train/1", "train/2", "val/1")}
    root = write({**images, "q_val.txt": "1:Why?so", "r_val.txt": "2:Why?so", "s.txt": "val/2:Why?so"})
    assert read_dataset(root / "q_val.txt")[0].image == root / "images/val/1.png"
    assert "is not in" in refusal(root / "r_val.txt")
    assert "is not in" in refusal(root / "s.txt")


@pytest.fixture
def whole_image_box(write):
    root = write({"labels/a.txt": "0 0.5 0.5 1 1", "classes.txt": "all"})
    return root, lambda: read_dataset(root)[0].boxes[0].bbox


def test_fractions_follow_exif_rotation(whole_image_box):
    root, box = whole_image_box
    exif = Image.Exif()
    exif[274] = 6
    Image.new("RGB", (30, 10)).save(root / "a.jpg", exif=exif)
    assert box() == (0, 0, 10, 30)
    (root / "a.jgw").write_text("1\n0\n0\n-1\n10\n20\n")  # a picture on the map is not turned
    assert box() == (0, 0, 30, 10)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_a_multispectral_image_has_a_size(whole_image_box):
    root, box = whole_image_box
    with rasterio.open(root / "a.tif", "w", width=30, height=10, count=13, dtype="uint16") as raster:
        raster.write(np.zeros((13, 10, 30), "uint16"))
    assert box() == (0, 0, 30, 10)


def test_an_image_without_a_size_is_named(whole_image_box, refusal):
    root, _ = whole_image_box
    (root / "a.png").write_bytes(b"")
    assert "a.png: can't be read as an image" in refusal(root)


def test_importing_is_light():
    code = "import sys, geodit.datasets; sys.exit('torch' in sys.modules or 'rasterio' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
