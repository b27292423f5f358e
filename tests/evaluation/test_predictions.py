import json
from pathlib import Path

import pytest

from geodit.boxes import Box
from geodit.datasets.example import Example
from geodit.errors import DataError
from geodit.evaluation.predictions import read_predictions
from geodit.evaluation.scorer import Prediction, score
from geodit.predict.results import Result

SHIP, CAR = Box("ship", (10, 20, 40, 60), 0.9), Box("car", (1, 2, 4, 5), 0.5)
SCENES = [
    Example(Path("images/a.tif"), "detect", boxes=(SHIP, CAR)),
    Example(Path("images/b.tif"), "detect"),
]
COCO_TABLES = {
    "images": [{"id": 7, "file_name": "a.jpg"}, {"id": 8, "file_name": "b.jpg"}],
    "categories": [{"id": 1, "name": "car"}, {"id": 2, "name": "ship"}],
}
COCO_BOXES = [
    {"image_id": 7, "category_id": 1, "bbox": [1, 2, 3, 3], "score": 0.5},
    {"image_id": 7, "category_id": 2, "bbox": [10, 20, 30, 40], "score": 0.9},
]


def lines(*rows):
    return "".join((row if isinstance(row, str) else json.dumps(row)) + "\n" for row in rows)


def captioned(*names):
    return [Example(Path(name), "caption", answers=("a road",)) for name in names]


def texts(predictions):
    return [prediction.text for prediction in predictions]


@pytest.fixture
def read(tmp_path):
    def read(content, examples, name="predictions.json", annotations=None):
        (tmp_path / name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        (tmp_path / "truth.json").write_text(json.dumps(annotations))
        return read_predictions(tmp_path / name, examples, annotations=tmp_path / "truth.json")

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "p.jsonl",
            lines(
                {"image": "x/b.png", "text": "two, cars", "boxes": []}, {"image": "a.png", "text": "a road"}
            ),
        ),
        (
            "p.json",
            "\ufeff"
            + lines({"Image": "C:\\x\\A.JPG", "Text": "a road"}, "", {"image": "b", "text": "two, cars"}),
        ),
        ("p.json", [{"image_id": "a", "caption": "a road"}, {"image_id": "b.jpg", "caption": "two, cars"}]),
        ("p.json", {"a.jpg": "a road", "b": ["two, cars"]}),
        ("p.json", {"a": [{"caption": "a road"}], "b": {"caption": "two, cars"}}),
        ("p.csv", 'image,caption,prediction\na.png,true,a road\nb.png,true,"two, cars"\n'),
        ("p.txt", "\ufeffMy run\r\n\r\nFile Name;Caption\r\na.png;a road\r\n;\r\nb.png;two, cars\r\n"),
    ],
)
def test_every_format_gives_the_same_captions(read, name, content):
    predictions, notes = read(content, captioned("data/a.tif", "data/b.tif"), name)
    assert (texts(predictions), notes) == (["a road", "two, cars"], [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "p.jsonl",
            lines({"image": "a.png", "boxes": [vars(CAR), vars(SHIP)]}, {"image": "b.png", "boxes": []}),
        ),
        ("p.json", COCO_BOXES),
        (
            "p.json",
            [
                row | {"image_id": "a", "category_name": box.label}
                for row, box in zip(COCO_BOXES, (CAR, SHIP), strict=True)
            ],
        ),
        ("p.json", COCO_TABLES | {"annotations": COCO_BOXES}),
        (
            "p.csv",
            "image;label;score;xmin;ymin;xmax;ymax\na;car;0,5;1;2;4;5,0\na;ship;0,900;10;20;40;60\nb\n",
        ),
    ],
)
def test_every_format_gives_the_same_boxes(read, name, content):
    assert read(content, SCENES, name, COCO_TABLES) == ([Prediction(boxes=(SHIP, CAR)), Prediction()], [])


@pytest.mark.parametrize("position", range(3))
@pytest.mark.parametrize(
    "malformed",
    [
        '{"image": "c.png", "text": "be',
        "oops",
        "[1]",
        {"image": "c"},
        {"image": "c", "text": ["x", "y"]},
        {"image": "c", "text": "beach", "score": "high"},
    ],
)
def test_a_malformed_row_of_three_counts_as_wrong(read, malformed, position):
    examples = [Example(Path(f"{name}.png"), "classify", answers=("beach",)) for name in "abc"]
    rows = [{"image": "a.png", "text": "beach"}, {"image": "b.png", "text": "Beach."}]
    rows.insert(position, malformed)
    predictions, notes = read(lines(*rows), examples, "p.jsonl")
    assert score(examples, predictions)["Accuracy"].value == pytest.approx(200 / 3)
    assert f"p.jsonl: line {position + 1}: " in notes[0]


def test_missing_repeated_and_unmatched_rows_get_a_note_each(read):
    rows = [{"image": name, "text": text} for name, text in [("a", "first"), ("a", "second"), ("z", "other")]]
    predictions, (repeated, unmatched, missing) = read(rows, captioned("a.png", "b.png"))
    assert predictions == [Prediction("first"), Prediction()]
    assert "record 2: repeats" in repeated
    assert "record 3: the image 'z' is not among" in unmatched
    assert "no prediction for b.png" in missing


@pytest.mark.parametrize("fault", [{"bbox": [1, 2, None]}, {"bbox": [1, 2, -3, 4]}, {"score": "n/a"}])
def test_a_malformed_box_is_a_false_one(read, fault):
    broken = COCO_BOXES[1] | {"image_id": 8, "score": 0.95} | fault
    predictions, (note,) = read([*COCO_BOXES, broken], SCENES, annotations=COCO_TABLES)
    assert "record 3: " in note
    assert score(SCENES, predictions)["AP@0.5: ship"].value == pytest.approx(50)


def test_unlisted_images_and_unknown_classes_are_noted(read):
    coco = {
        "images": COCO_TABLES["images"][:1],
        "categories": [{"id": 1, "name": "boat"}],
        "annotations": COCO_BOXES[:1],
    }
    _, (unknown, missing) = read(coco, SCENES)
    assert "no class 'boat'" in unknown
    assert "b.tif" in missing
    assert read([], SCENES) == ([Prediction()] * 2, [])


def test_questions_match_by_their_words(read):
    examples = [
        Example(Path("a.png"), "ask", prompt, ("2",)) for prompt in ("Any cars?", "How many?", "How many?")
    ]
    rows = [
        {"question": "how  many", "answer": 0},
        {"prompt": "Any cars?", "text": "no"},
        {"question": "How many?", "answer": 3},
        {"text": "yes"},
    ]
    predictions, (note,) = read([{"image": "a"} | row for row in rows], examples)
    assert texts(predictions) == ["no", "0", "3"]
    assert "several examples" in note


def test_regions_and_phrases_tell_examples_apart(read):
    regions = [Example(Path("a.png"), "caption", region=region) for region in (None, CAR.bbox)]
    rows = [
        {"image": "a", "text": "part", "region": CAR.bbox},
        {"image": "a", "text": "whole", "prompt": "Describe."},
    ]
    assert texts(read(rows, regions)[0]) == ["whole", "part"]
    phrases = [Example(Path("a.png"), "ground", box.label, boxes=(box,)) for box in (SHIP, CAR)]
    rows = [
        {"image_id": "a", "question": "car", "bbox": CAR.bbox},
        {"image": "a", "prompt": "ship", "boxes": [vars(CAR), vars(SHIP)]},
    ]
    assert score(phrases, read(rows, phrases)[0])["Acc@0.5"].value == 100


def test_class_folders_tell_equal_stems_apart(read):
    examples = captioned("data/beach/1.tif", "data/forest/1.tif", "data/forest/2.v1.tif")
    rows = {
        "1.jpg": "which?",
        "beach/2.v1.jpg": "no",
        "x/forest/1.jpg": "trees",
        "Beach\\1": "sand",
        "2.v1": "pines",
    }
    predictions, (ambiguous, unmatched) = read(rows, examples)
    assert texts(predictions) == ["sand", "trees", "pines"]
    assert "add its folder" in ambiguous
    assert "not among" in unmatched


@pytest.mark.parametrize(
    ("numbers", "has_ids", "expected", "note"),
    [
        ((80, 81, 82), True, ["80", "81", "82"], ""),
        ((81, 82, 83), True, ["81", "82", "83"], "read as file names"),
        ((81, 82, 83), False, ["81", "82", "83"], "read as file names"),
        ((81, 82), True, ["", "81", "82"], "read as ids"),
        (("081", "082", "083"), True, ["081", "082", "083"], ""),
    ],
)
def test_numbers_that_are_off_by_one_never_misalign_silently(read, numbers, has_ids, expected, note):
    karpathy = {"images": [{"imgid": number, "filename": f"{number + 1:03}.tif"} for number in range(99)]}
    rows = [{"image_id": number, "caption": str(number)} for number in numbers]
    predictions, notes = read(
        rows, captioned("081.png", "082.png", "083.png"), annotations=karpathy if has_ids else None
    )
    assert texts(predictions) == expected
    assert note in notes[0] if note else not notes


@pytest.mark.parametrize(
    ("content", "examples", "message"),
    [
        ("\n", SCENES, "is empty"),
        ('[\n{"image": "a"},\n{"image": "b"}', SCENES, "line 3: is not valid JSON"),
        ("name,words\na,b\n", captioned("a.png"), "no header with the columns"),
        ({"z.png": "a road"}, captioned("a.png"), "no row of the file can be scored"),
        ({"0": "a road", "1": "a car"}, captioned("1.png", "2.png"), "which image has the number 0"),
        ([COCO_BOXES[0] | {"image_id": "a"}], SCENES, "which class has the number 1"),
    ],
)
def test_an_unusable_file_is_refused_with_its_cause(read, content, examples, message):
    with pytest.raises(DataError, match=rf"predictions\.json: .*{message}"):
        read(content, examples)


@pytest.mark.parametrize("heading", ["Predicted Label", "pred_class", "y_pred", "response"])
def test_the_reference_beside_a_prediction_is_not_taken_for_it(read, heading):
    examples = [Example(Path("a.png"), "classify", answers=("port",))]
    assert texts(read(f"filename,label,{heading}\na.png,port,farm\n", examples, "p.csv")[0]) == ["farm"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.csv", "image_id,label,score\n7.0,3.0,90%\n"),
        ("p.json", [{"image_id": 7.0, "label": 3, "score": 0.9}]),
    ],
)
def test_numbers_as_pandas_and_spreadsheets_write_them(read, name, content):
    examples = [Example(Path("a.png"), "classify", answers=("3",))]
    assert read(content, examples, name, COCO_TABLES) == ([Prediction("3", score=0.9)], [])


def test_the_csv_of_a_result_is_a_prediction_file(tmp_path):
    Result("a.tif", (99, 99), "", 0.7, (SHIP, CAR)).save(tmp_path / "p.csv")
    assert read_predictions(tmp_path / "p.csv", SCENES) == ([Prediction(boxes=(SHIP, CAR)), Prediction()], [])


def test_one_decimal_comma_speaks_for_the_table(read):
    content = "source;class_name;confidence;x_min;y_min;x_max;y_max\na;ship;0,9;1,125;2;1040,125;4\n"
    assert read(content, SCENES, "p.csv")[0][0].boxes == (Box("ship", (1.125, 2, 1040.125, 4), 0.9),)


@pytest.mark.parametrize(
    ("score", "x2"), [("0.9", "1,200"), ("0,9", "1.200"), ("1", "1\xa0200"), ("1", "1.200,5")]
)
def test_a_thousands_separator_is_never_read_as_a_decimal_mark(read, score, x2):
    with pytest.raises(DataError, match=r"line 2: .* may have a thousands separator"):
        read(f"image;label;score;x1;y1;x2;y2\na;ship;{score};1;2;{x2};4\n", SCENES, "p.csv")


def test_words_that_differ_in_a_vowel_sign_or_only_in_unicode_form():
    fort = [Example(Path("a.png"), "classify", answers=("किला",))]
    assert [score(fort, [Prediction(text)])["Accuracy"].value for text in ("किला", "केला")] == [100, 0]
    cafe = [Example(Path("a.png"), "caption", answers=("a caf\u00e9",))]
    assert score(cafe, [Prediction("a cafe\u0301")])["ROUGE-L"].value == 100
