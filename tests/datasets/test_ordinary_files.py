"""Data sets as people, spreadsheets and pandas save them give what their clean twins give."""

import json
import unicodedata

import pytest

from geodit.datasets import read_dataset
from geodit.datasets.streaming import Stream
from layout_samples import SETS, UPRIGHT, WIDE, talk, xml

IMAGES = {f"images/{name}.png": WIDE for name in ("a", "b", "7", "8")}


def labels(root):
    return [(example.image.stem, *example.answers) for example in read_dataset(root)]


@pytest.mark.parametrize("name", ["voc", "dior-rsvg", "rsvqa low resolution"])
@pytest.mark.parametrize("spell", [str.upper, str.lower])
def test_companion_files_are_found_in_any_letter_case(write, name, spell):
    files, expected = SETS[name]
    examples = read_dataset(write(IMAGES | {spell(path): content for path, content in files.items()}))
    assert [example.split for example in examples] == [each["split"] for each in expected]


def test_a_table_from_pandas_with_a_gap(write):
    root = write(IMAGES | {"t.csv": ",ImageID,Class\n0,7.0,11.0\n1,,\n2,8.0,12.0\n"})
    assert labels(root) == [("7", "11"), ("8", "12")]


@pytest.mark.parametrize("blank", ["#N/A", "n/a", "NaN", "NULL", "#REF!"])
def test_a_missing_value_is_no_class(write, blank):
    assert labels(write(IMAGES | {"t.csv": f"image,label\na,None\nb,{blank}\n"})) == [("a", "None")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("image,label\na,port\nb,NA\n", "line 3: 'NA' could be a name or R's missing value"),
        ("image_path,xmin,ymin,xmax,ymax,label\na,1,2,3,4,car\na,5,6,7,8,ship\n", "line 3: 'a' has several"),
        ("image\tlabel\na\tport\n".encode("utf-16"), "t.csv: line 1: is not UTF-8"),
        ("photo,kind\na,port\n", "with the columns 'filename' and 'label'"),
    ],
)
def test_a_doubtful_table_names_its_cause(write, refusal, content, cause):
    root = write(IMAGES | {"t.csv": content})
    assert cause in refusal(root) and cause in refusal(root / "t.csv")


def test_tiles_may_have_bounds_beside_their_labels(write):
    root = write(IMAGES | {"t.csv": "image,xmin,ymin,xmax,ymax,label\na,0,0,9,9,port\nb,9,0,18,9,farm\n"})
    assert labels(root) == [("a", "port"), ("b", "farm")]


def test_a_split_in_utf_16_is_not_passed_over(write, refusal):
    root = write(IMAGES | {"vqa_train.txt": "a:Why?so", "vqa_val.txt": "b:Why?so".encode("utf-16")})
    assert "vqa_val.txt: line 1: is not UTF-8" in refusal(root)


def test_an_image_is_found_whichever_way_its_accents_are_stored(write):
    root = write({unicodedata.normalize("NFD", "forêt.png"): WIDE, "t.csv": "image,label\nforêt.png,wood"})
    assert read_dataset(root)[0].image.exists()


def test_each_class_of_objects_has_one_spelling(write):
    text = xml(UPRIGHT, UPRIGHT, UPRIGHT).replace(">car<", ">Small_Car<", 1).replace(">car<", ">small car<")
    [example] = read_dataset(write(IMAGES | {"a.xml": text}))
    assert [box.label for box in example.boxes] == ["small car"] * 3


def test_no_break_spaces_leave_a_turn_its_task(write):
    root = write(IMAGES | {"t.json": talk("Classify\xa0the\xa0image.", "port")})
    assert [example.task for example in read_dataset(root)] == ["classify"]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_stream_takes_the_tables_that_the_reader_takes(write, ending):
    rows = [
        "\ufeffSurvey",
        "Image;Caption",
        'a;a 5" pipe',
        ";",
        "image;caption",
        'b;"two',
        'lines"',
        "7.0;x",
        "8;NaN",
    ]
    root = write(IMAGES | {"T.CSV": ending.join(rows)})
    streamed = list(Stream(root, "skyscript"))
    assert [example.answers for example in streamed] == [('a 5" pipe',), ("two\nlines",), ("x",)]
    assert streamed == read_dataset(root)


def test_ids_may_be_numbers_or_text(write):
    coco = {"images": [{"id": 7, "file_name": "a"}], "annotations": [{"image_id": "7.0", "caption": "one"}]}
    assert labels(write(IMAGES | {"t.json": json.dumps(coco)})) == [("a", "one")]
