from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

from geodit.boxes import Box
from geodit.datasets.example import Example
from geodit.errors import DataError
from geodit.evaluation.scorer import Metric, Prediction, calibration_pairs, score


def question(image, answer, kind=""):
    return Example(Path(f"{image}.png"), "ask", "What is it?", (answer,), kind=kind)


def values(*arguments, **options):
    return {name: metric.value for name, metric in score(*arguments, **options).items()}


@pytest.mark.parametrize(
    ("answer", "reference", "right"),
    [
        (" Yes. ", "yes", True),
        ("Storage_Tanks", "storage tanks", True),
        ("twenty three", "twenty-three", True),
        ("up center and bottom", "up, center and bottom", True),
        ("cafe\u0301", "caf\u00e9", True),
        ("3", "three", False),
        ("1.5", "15", False),
        ("-3", "3", False),
        ("yes and no", "yes", False),
        ("", "?", False),
        ("100m2", "between 100m2 and 1000m2", False),
        ("1000 m\u00b2", "between 100m2 and 1000m2", True),
        ("0", "between 0 and 10", False),
        ("1001", "more than 1000", True),
    ],
)
def test_exact_match(answer, reference, right):
    assert values([question(0, reference)], [Prediction(answer)]) == {"Accuracy": 100 * right}


def test_accuracy_by_kind():
    examples = [
        question(0, "yes", "presence"),
        question(0, "no", "presence"),
        question(1, "2", "count"),
        question(2, "a"),
    ]
    predictions = [Prediction("yes"), Prediction(), Prediction("2"), Prediction("b")]
    assert values(examples, predictions) == {"Accuracy": 50, "Accuracy: count": 100, "Accuracy: presence": 50}


def test_bert_accepts_other_wordings_but_not_other_meanings():
    cases = {
        "same": [
            "aircraft|airplane",
            "Harbour.|harbor",
            "23|twenty-three",
            "top left|upper left",
            "5|between 0 and 10",
        ],
        "other": [
            "no|yes",
            "three|two",
            "three airplanes|two airplanes",
            "twenty-two|twenty-three",
            "upper right|upper left",
            "there isn't a road|there is a road",
            "dense residential|medium residential",
            "dense residential area|medium residential area",
            "medium residential area|dense residential area",
            "blue|red",
            "|yes",
        ],
    }
    rows = [(kind, *pair.split("|")) for kind, pairs in cases.items() for pair in pairs]
    examples = [question(0, reference, kind) for kind, _, reference in rows]
    metrics = values(examples, [Prediction(answer) for _, answer, _ in rows], bert=True)
    assert (metrics["Accuracy (BERT): same"], metrics["Accuracy (BERT): other"]) == (100, 0)


def test_grounding_judges_the_first_box_against_any_true_one():
    truths = (Box("car", (0, 0, 10, 10)), Box("car", (50, 50, 53, 53)))
    half, under, elsewhere = (Box("", bbox) for bbox in [(0, 0, 10, 5), (0, 0, 10, 4.9), (20, 20, 30, 30)])
    answers = [(half,), (truths[1],), (under,), (elsewhere, truths[0]), ()]
    examples = [Example(Path("a.png"), "ground", "a car", boxes=truths)] * len(answers)
    assert values(examples, [Prediction(boxes=boxes) for boxes in answers]) == {"Acc@0.5": 40}


def test_the_interval_is_the_binomial_one_and_follows_the_seed():
    examples = [question(index, "yes") for index in range(400)]
    predictions = [Prediction("yes" if index < 280 else "no") for index in range(400)]
    metric = score(examples, predictions)["Accuracy"]
    assert (metric.low, metric.high) == pytest.approx(np.array(binom.interval(0.95, 400, 0.7)) / 4, abs=0.6)
    assert metric == score(examples, predictions)["Accuracy"]
    assert len({score(examples, predictions, seed=seed)["Accuracy"] for seed in range(4)}) > 1
    assert score(examples, predictions, resamples=0)["Accuracy"] == Metric(70)


def test_asking_the_same_images_again_does_not_narrow_the_interval():
    examples = [question(index, "yes") for index in range(30)]
    predictions = [Prediction("yes" if index % 3 else "no") for index in range(30)]
    assert score(examples * 8, predictions * 8) == score(examples, predictions)


def test_calibration_error_weighs_each_bin_by_its_answers():
    predictions = [
        Prediction("yes", score=1.0),
        Prediction("no", score=0.9),
        Prediction("no", score=0.2),
        Prediction(),
    ]
    examples = [question(index, "yes") for index in range(4)]
    assert values(examples, predictions)["Calibration error"] == pytest.approx(100 * (0.45 * 2 + 0.2) / 3)
    scores, correct = calibration_pairs(examples, predictions)
    assert (scores.tolist(), correct.tolist()) == ([1.0, 0.9, 0.2], [True, False, False])


@pytest.mark.parametrize("given", [None, -2.3, 87.0])
def test_no_calibration_error_without_probabilities(given):
    assert list(score([question(0, "yes")], [Prediction("yes", score=given)])) == ["Accuracy"]


@pytest.mark.parametrize(
    ("examples", "count", "message"),
    [
        ([], 0, "no examples"),
        ([question(0, "yes")], 2, "2 predictions for 1 examples"),
        ([question(0, "yes"), Example(Path("a.png"), "detect")], 2, "mix tasks"),
        ([Example(Path("a.png"), "caption")], 1, "a.png: has no reference"),
        ([Example(Path("a.png"), "detect")], 1, "no boxes"),
    ],
)
def test_what_cannot_be_scored_is_refused(examples, count, message):
    with pytest.raises(DataError, match=message):
        score(examples, [Prediction()] * count)
