"""How the bundled model reads the names of classes that a user added."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from geodit import NotLearnedError
from geodit.boxes import Box
from geodit.datasets import Example
from geodit.models.manifest import Added
from geodit.predict.reading import read_class, read_question
from geodit.training.adapting.holding_out import hold_out
from geodit.training.adapting.phrases import with_classes


@pytest.fixture(scope="module")
def model(bundled):
    added = Added(classes=("zorb", "Solar_Panel", "A", "Ship", "factories", "tank", "3"))
    return replace(bundled.checkpoint, manifest=bundled.manifest.model_copy(update={"added": added}))


@pytest.mark.parametrize(
    ("question", "meaning"),
    [
        ("How many zorbs are there?", ("<count>", "zorb")),
        ("Is there a zorb?", ("<any>", "zorb")),
        ("count the solar-panels", ("<count>", "Solar_Panel")),
        ("Where is the factory?", ("<where>", "factories")),
        ("How many A are there?", ("<count>", "A")),
        ("How many 3 are there?", ("<count>", "3")),
        ("How many boats are there?", ("<count>", "Ship")),
        ("Is there a bridge?", ("<any>", "bridge")),
        ("How many storage tanks are there?", ("<count>", "storage tank")),
        ("What kind of scene is this?", ("<look>", "")),
    ],
)
def test_questions(model, question, meaning):
    assert read_question(model, question) == meaning


@pytest.mark.parametrize(
    ("phrase", "label"),
    [
        ("the leftmost zorb", "zorb"),
        ("solar panels", "Solar_Panel"),
        ("the largest tank", "tank"),
        ("a plane", "airplane"),
    ],
)
def test_phrases(model, phrase, label):
    assert read_class(model, phrase) == label


def test_what_the_detector_cannot_tell_is_declined(model):
    for read, text in (
        (read_question, "Who owns the zorbs?"),
        (read_class, "the red zorb"),
        (read_class, "giraffe"),
    ):
        with pytest.raises(NotLearnedError, match="zorb, Solar_Panel"):
            read(model, text)


def test_a_plural_in_a_phrase_is_no_class_of_its_own():
    phrases = ["all buses", "the largest bus", "the ferries on the left", "a ferry", "2 red cars", "the car"]
    examples = [Example(0, "ground", prompt=each, boxes=(Box("", (0, 0, 1, 1)),)) for each in phrases]
    labels = [example.boxes[0].label for example in with_classes(examples)]
    assert labels == ["bus", "bus", "ferry", "ferry", "car", "car"]


@given(st.lists(st.lists(st.sampled_from("abc"), max_size=4), min_size=1, max_size=40))
def test_holding_out_divides_images_and_leaves_training_half_of_each_class(images):
    examples = [
        Example(number, "detect", boxes=tuple(Box(label, (0, 0, 1, 1)) for label in labels))
        for number, labels in enumerate(images)
    ]
    material = hold_out("detect", examples)
    assert sorted(each.image for each in material.train + material.val) == [*range(len(images))]
    for label in "abc":
        train, val = (
            sum(box.label == label for each in part for box in each.boxes)
            for part in (material.train, material.val)
        )
        assert train >= val
