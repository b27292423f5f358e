"""The default model on the sample images, and on real data that it never trained on."""

import json
import os
import subprocess
import sys

import pytest
from PIL import Image, ImageDraw

import geodit
import miniature
from geodit.boxes import iou
from geodit.predict.familiarity import DOUBT
from geodit.samples import SAMPLES
from geodit.tasks.intents import number_word

ROAD = next(path for path in SAMPLES if path.stem == "road")


@pytest.fixture(scope="module")
def airport(real_data):
    """The validation image with the most airplanes."""
    examples = geodit.read_dataset(real_data / "vhr10", task="detect", split="val")
    return max(examples, key=lambda example: sum(box.label == "airplane" for box in example.boxes))


def test_the_sample_gets_its_known_caption_offline(bundled):
    done = miniature.geodit("caption", ROAD, env=os.environ | {"HF_HUB_OFFLINE": "1"})
    assert (done.stdout, done.stderr) == (bundled.caption(ROAD).text + "\n", "")
    assert "forest" in done.stdout


def test_loading_and_running_import_neither_transformers_nor_the_compiler_of_torch():
    script = (
        "import sys, geodit; image = sys.argv[1]; model = geodit.load(); model.caption(image); "
        "model.detect(image); geodit.load('vcc-small').caption(image); print(*sys.modules)"
    )
    imported = {*subprocess.check_output([sys.executable, "-c", script, ROAD], text=True).split()}
    assert "torch" in imported and not imported & {"transformers", "sympy", "torch._dynamo"}


def test_a_caption_does_not_depend_on_the_codec_or_the_size(bundled, tmp_path):
    with Image.open(ROAD) as image:
        image.save(tmp_path / "same.tif")
        image.resize((3000, 3000)).save(tmp_path / "large.jpg", quality=95)
    large, same = bundled.caption(tmp_path)
    assert same.text == bundled.caption(ROAD).text
    assert "forest" in large.text


def test_an_image_unlike_the_training_ones_says_so_in_its_notes_and_score(bundled, real_data):
    page = Image.new("RGB", (300, 300), "white")
    ImageDraw.Draw(page).multiline_text((10, 10), "Minutes of the meeting\n" * 9, "black", font_size=24)
    for result in (bundled.caption(page), bundled.classify(page), bundled.ask(page, "Is there a road?")):
        assert DOUBT in result.notes and result.score <= 0.5
    usual = [each.image for each in geodit.read_dataset(real_data / "rsicd/labels.csv", split="val")[::40]]
    assert sum(DOUBT in result.notes for result in bundled.classify(usual)) <= 2


def test_a_batch_gives_what_its_members_give_alone_in_fp32(real_data):
    images = [
        each.image for each in geodit.read_dataset(real_data / "rsicd/captions.json", split="val")[::90]
    ]
    for options in ({}, {"candidates": 8, "seed": 3}):
        together = geodit.load(precision="fp32").caption(images, **options)
        model = geodit.load(precision="fp32")
        assert [model.caption(image, **options).text for image in images] == [each.text for each in together]


def test_questions_share_one_encoder_pass_and_answer_as_they_do_alone():
    model, passes = geodit.load(precision="fp32"), []
    model.checkpoint.encoder.register_forward_hook(lambda *_: passes.append(1))
    questions = ["Any trees?", "What kind of place is shown in this picture?", "IS THIS AREA URBAN OR RURAL"]
    together = model.ask(ROAD, questions)
    assert [model.ask(ROAD, question).text for question in questions] == [each.text for each in together]
    assert (together[0].text, together[2].text, len(passes)) == ("yes", "rural", 1)


@pytest.mark.parametrize(
    "question", ["Who owns this land?", "When was this taken?", "How many cows are there?"]
)
def test_a_question_outside_what_it_learned_is_declined(bundled, question):
    with pytest.raises(geodit.NotLearnedError, match="outside what geodit-small learned"):
        bundled.ask(ROAD, question)


def test_an_unknown_class_is_declined_with_the_known_ones(bundled):
    with pytest.raises(geodit.NotLearnedError, match=r"'giraffe'.*airplane.*vehicle"):
        bundled.detect(ROAD, classes=["plane", "giraffe"])
    with pytest.raises(geodit.NotLearnedError, match=r"airplane.*vehicle"):
        bundled.ground(ROAD, "the leftmost wind turbine")


@pytest.mark.parametrize(
    ("text", "cause"), [("", "is empty"), (" ? ", "is empty"), ("tree " * 300, "limit is 256")]
)
def test_an_empty_or_endless_question_is_refused(bundled, text, cause):
    with pytest.raises(geodit.GeoditError, match=cause):
        bundled.ask(ROAD, text)


def test_an_image_with_nothing_in_it_gives_no_boxes(bundled):
    for result in bundled.detect([*SAMPLES, Image.new("RGB", (500, 500))]):
        assert (result.boxes, result.text) == ((), "nothing found")
    assert bundled.ground(ROAD, "the largest ship").boxes == ()
    assert bundled.ask(ROAD, "How many airplanes are there?").text == "zero"


def test_own_labels_go_through_the_text_tower_which_is_then_not_needed_again(bundled, monkeypatch):
    known = bundled.classify(ROAD, ["Forest", "Parking_Lot"])
    assert (known.text, known.method) == ("Forest", "core")
    labels = ["a container terminal", "woodland", "a glacier"]
    new = bundled.classify(ROAD, labels)
    assert (new.text, new.method) == ("woodland", "text tower")
    monkeypatch.delattr("geodit.predict.tower.embed_labels")
    assert bundled.classify(ROAD, labels) == new


def test_counts_grounding_and_regions_agree_with_detect(bundled, airport):
    boxes = bundled.detect(airport.image, classes="Planes").boxes
    truth = [box.bbox for box in airport.boxes if box.label == "airplane"]
    assert (iou(truth, [box.bbox for box in boxes]).max(axis=1) > 0.5).mean() > 0.8
    assert [box.score for box in boxes] == sorted((box.score for box in boxes), reverse=True)

    count, presence = bundled.ask(airport.image, ["Count the aircraft.", "Can you see any jets?"])
    assert (count.text, count.boxes, presence.text) == (number_word(len(boxes)), boxes, "yes")
    leftmost = min(boxes, key=lambda box: box.bbox[0] + box.bbox[2])
    assert bundled.ground(airport.image, "The plane furthest to the left").boxes[0].bbox == leftmost.bbox
    assert "airplane" in bundled.caption(airport.image, box=boxes[0].bbox).text


def test_detections_are_written_as_coco_and_drawn(airport, tmp_path):
    from pycocotools.coco import COCO

    printed = json.loads(
        miniature.geodit("detect", airport.image, "--json", "-o", tmp_path / "boxes.json").stdout
    )
    coco = COCO(tmp_path / "boxes.json")
    for box, annotation in zip(printed["boxes"], coco.anns.values(), strict=True):
        x, y, width, height = annotation["bbox"]
        assert [x, y, x + width, y + height] == pytest.approx(box["bbox"])
        assert coco.cats[annotation["category_id"]]["name"] == box["label"]
    assert geodit.score_file(tmp_path / "boxes.json", [airport], resamples=0).metrics["mAP@0.5"].value > 70

    done = miniature.geodit("ground", airport.image, "the topmost airplane", "-o", tmp_path / "one.png")
    assert done.stdout.startswith("airplane: 1\n")
    with Image.open(tmp_path / "one.png") as picture:
        assert picture.width >= coco.imgs[1]["width"]


@pytest.mark.parametrize(
    ("name", "task", "metric", "floor"),
    [
        ("ucm", "caption", "CIDEr", 330),
        ("ucm", "classify", "Accuracy", 94),
        ("ucm", "ask", "Accuracy", 68),
        ("vhr10", "detect", "mAP@0.5", 85),
    ],
)
def test_scores_on_val_stay_up(bundled, real_data, name, task, metric, floor):
    examples = geodit.read_dataset(real_data / name, task=task, split="val")
    report = geodit.evaluate(bundled, examples[:: 4 if task == "detect" else 1], resamples=0)
    assert report.metrics[metric].value > floor
    assert not any("trained on" in note for note in report.notes)


def test_a_declined_question_does_not_cost_the_others_their_answers():
    done = miniature.geodit("ask", ROAD, "Who owns it?", "Any trees?")
    assert (done.returncode, done.stdout) == (1, "yes\n")
    assert done.stderr.startswith("error: 'Who owns it?' is outside")
