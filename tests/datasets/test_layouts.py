"""What each published layout gives, and what damage does to it."""

import json
import random
import re

import pytest

from geodit.boxes import Box
from geodit.datasets import LAYOUT_NAMES, read_dataset
from geodit.errors import DataError
from layout_samples import SETS, UPRIGHT, WIDE, classify, xml


def rounded(bbox):
    return bbox and tuple(round(value, 6) for value in bbox)


def facts(example):
    boxes = tuple(Box(box.label, rounded(box.bbox)) for box in example.boxes)
    fields = {**vars(example), "boxes": boxes, "region": rounded(example.region)}
    return {key: value for key, value in fields.items() if key != "image" and value}


def texts(name):
    files = SETS[name][0].items()
    return {path: text if isinstance(text, str) else json.dumps(text, indent=1) for path, text in files}


@pytest.fixture
def write_set(write):
    return lambda files: write({"images/a.png": WIDE, "images/b.png": WIDE, **files})


def test_every_layout_has_a_miniature():
    assert {name.split()[0] for name in SETS} | {"folders"} == set(LAYOUT_NAMES)


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("name", SETS)
def test_a_layout_is_recognised_and_read(write_set, name, windows):
    files = texts(name)
    if windows:
        files = {path: "\ufeff" + text.replace("\n", "\r\n") + "\r\n\r\n" for path, text in files.items()}
    root = write_set(files)
    examples = read_dataset(root, layout="mmrs" if name == "mmrs" else None)
    expected = [{key: value for key, value in fields.items() if value} for fields in SETS[name][1]]
    assert [facts(example) for example in examples] == expected
    assert examples[0].image == root / "images/a.png"
    assert read_dataset(root, layout=name.split()[0]) == examples


@pytest.mark.parametrize("name", SETS)
def test_damage_raises_nothing_but_a_one_line_data_error(write_set, name):
    junk = [*'"{}[]<>,:;-?\n\0/', "", "null", "[]", "{}", "true", "1e999", "NaN", "9" * 400, "\\n", '""', "é"]
    generator = random.Random(name)
    files = texts(name)
    root = write_set(files)
    for _ in range(100):
        path, text = generator.choice(list(files.items()))
        pieces = re.findall(r'"[^"\n]*"|[\w.]+|\W', text) or [""]
        pieces[generator.randrange(len(pieces))] = generator.choice(junk)
        (root / path).write_bytes("".join(pieces).encode())
        try:
            read_dataset(root, layout=generator.choice([None, name.split()[0]]))
        except DataError as error:
            assert "\n" not in str(error)
        (root / path).write_bytes(text.encode())


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (
            "karpathy",
            '"raw": " ."',
            '"raw": []',
            "'images' record 1: 'sentences' record 3: 'raw' should be text",
        ),
        ("coco instances", '"category_id": 3', '"category_id": 4', "record 1: 'category_id' refers to '4'"),
        ("coco instances", '"id": 8', '"id": 7', "record 2: id '7' is used twice"),
        ("coco instances", "40,", "-40,", "negative width"),
        ("labels", "b.jpg", "z.jpg", "labels.csv: line 3: image 'z.jpg' is not in"),
        ("rsivqa", "?no", "?", "vqa_test.txt: line 3: expected file:question?answer"),
        ("refgeo", ", 50]", "]", "avvg_test.jsonl: line 1: expected 4 numbers"),
        ("voc", "</ymax>", "", "a.xml: is not valid XML: mismatched tag: line 4"),
        ("voc", "<xmin>20</xmin>", "", "a.xml: object 1: 'xmin' is missing"),
        ("dior-rsvg", "0\n2\n", "0\n1\n", "test.txt: line 1: '1' is also in train.txt"),
        ("yolo", "1 0.2 0.3", "2 0.2 0.3", "a.txt: line 1: '2' is not the number of one of the 2 named"),
        ("yolo", "0.2 0.4", "40 40", "a.txt: line 1: coordinates should be fractions"),
        ("yolo", "names", "nouns", "the classes have no names"),
        ("dota", "40 50 car", "40 car", "a.txt: line 3: expected the x and y of four corners"),
        ("vhr10", ",10 ", ",11", "a.txt: line 1: expected (x1,y1),(x2,y2),class"),
        ("geochat", "<30><40>|", "<30>|", "instruct.json: record 1: expected a box"),
        ("geochat", '"gpt"', '"human"', "record 1: the turns should alternate"),
    ],
)
def test_a_malformed_annotation_is_located(write_set, refusal, name, old, new, message):
    assert message in refusal(write_set({path: text.replace(old, new) for path, text in texts(name).items()}))


def test_bracketed_boxes_need_their_convention_named(write_set, refusal):
    root = write_set(texts("mmrs"))
    assert "layout mmrs" in refusal(root) and "layout conversations" in refusal(root)
    assert rounded(read_dataset(root, layout="conversations")[0].boxes[0].bbox) == (20, 30, 60, 50)


def test_dior_rsvg_gives_no_splits_from_part_of_its_files(write_set, refusal):
    root = write_set(texts("dior-rsvg"))
    (root / "Annotations/a.xml").unlink()
    assert [example.split for example in read_dataset(root)] == [None]
    assert "splits need the whole folder" in refusal(root, split="train")


def test_voc_falls_back_on_the_file_name_inside(write_set):
    root = write_set({"renamed.xml": xml(UPRIGHT)})
    assert read_dataset(root / "renamed.xml")[0].image == root / "images/a.png"


def test_vhr10_tells_its_two_folders_of_images_apart(write):
    images = {"negative image set/001.jpg": WIDE, "positive image set/001.jpg": WIDE}
    examples = read_dataset(write({**images, "ground truth/001.txt": "(1,2),(3,4),1", "readme.txt": b"\xff"}))
    assert [(e.image.parent.name, len(e.boxes)) for e in examples] == [
        ("positive image set", 1),
        ("negative image set", 0),
    ]


def test_class_folders(write):
    root = write({"Images/beach/1.TIF": WIDE, "Images/beach/._1.tif": b"", "Images/dense forest/1.jpg": WIDE})
    assert [facts(example) for example in read_dataset(root)] == [classify("beach"), classify("dense forest")]


def test_class_folders_within_splits(write):
    root = write({"train/a/1.png": WIDE, "train/b/1.png": WIDE, "valid/b/2.png": WIDE})
    assert [example.split for example in read_dataset(root)] == ["train", "train", "val"]
    assert [example.image.name for example in read_dataset(root, split="val")] == ["2.png"]
