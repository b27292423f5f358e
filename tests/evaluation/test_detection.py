import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from geodit.boxes import Box
from geodit.datasets.example import Example
from geodit.evaluation.bootstrap import Bootstrap
from geodit.evaluation.detection import detection_metrics
from geodit.evaluation.scorer import Prediction, calibration_pairs, score

LABELS = ["bridge", "ship", "vehicle"]


def scenes(truths, found):
    examples = [
        Example(Path(f"{index}.png"), "detect", boxes=tuple(boxes)) for index, boxes in enumerate(truths)
    ]
    return examples, [Prediction(boxes=tuple(boxes)) for boxes in found]


def random_boxes(seed, digits):
    rng = np.random.default_rng(seed)

    def box():
        corner = rng.uniform(0, 60, 2)
        return Box(str(rng.choice(LABELS)), (*corner, *(corner + rng.uniform(15, 40, 2))))

    def guess(true):
        return Box(true.label, tuple(true.bbox + rng.normal(0, 2, 4)), round(rng.random(), digits))

    truths = [[box() for _ in range(rng.integers(6))] for _ in range(12)]
    return truths, [
        [guess(b) for b in [*boxes, *boxes, box(), box()] if rng.random() < 0.6] for boxes in truths
    ]


def pycocotools_precision(truths, found):
    def coco(images):
        flat = [(image, box, *box.bbox) for image, boxes in enumerate(images) for box in boxes]
        result = COCO()
        result.dataset = {
            "images": [{"id": image} for image in range(len(images))],
            "categories": [{"id": category} for category in range(len(LABELS))],
            "annotations": [
                {"id": number, "image_id": image, "category_id": LABELS.index(box.label), "score": box.score}
                | {"bbox": [x1, y1, x2 - x1, y2 - y1], "area": 1, "iscrowd": 0}
                for number, (image, box, x1, y1, x2, y2) in enumerate(flat, 1)
            ],
        }
        result.createIndex()
        return result

    evaluator = COCOeval(coco(truths), coco(found), "bbox")
    evaluator.evaluate()
    evaluator.accumulate()
    return np.ma.masked_less(evaluator.eval["precision"][..., 0, -1], 0).mean(axis=1)  # [thresholds, classes]


@pytest.mark.parametrize("seed", range(10))
def test_average_precision_equals_pycocotools_even_with_tied_scores(seed):
    truths, found = random_boxes(seed, digits=1)
    ours, expected = score(*scenes(truths, found), resamples=0), 100 * pycocotools_precision(truths, found)
    assert ours["mAP@0.5"].value == pytest.approx(expected[0].mean())
    assert ours["mAP@0.5:0.95"].value == pytest.approx(expected.mean())
    assert [ours[f"AP@0.5: {label}"].value for label in LABELS] == pytest.approx(expected[0].tolist())


def test_each_bootstrap_sample_equals_pycocotools_on_the_images_drawn():
    truths, found = random_boxes(0, digits=9)
    truths = [[box for box in boxes if box.label != "ship"] for boxes in truths]
    truths[0].append(Box("ship", (0, 0, 9, 9)))  # some samples lack this class
    bootstrap = Bootstrap([Path(str(index)) for index in range(12)], 8, seed=0)
    ours = detection_metrics(truths, found, bootstrap)
    assert np.isnan(ours["AP@0.5: ship"]).any()
    for value, counts in zip(ours["mAP@0.5:0.95"], bootstrap.total(np.eye(12)), strict=True):
        drawn = np.repeat(np.arange(12), counts.astype(int))
        expected = pycocotools_precision([truths[i] for i in drawn], [found[i] for i in drawn])
        assert value == pytest.approx(expected.mean())


def test_the_references_score_full_marks_however_many_and_small():
    truths = [[Box("small vehicle", (4 * x, 0, 4 * x + 3, 3)) for x in range(250)], []]
    found = [[replace(box, label="Small-Vehicle") for box in boxes] for boxes in truths]
    values = {name: metric.value for name, metric in score(*scenes(truths, found)).items()}
    assert values == {"mAP@0.5": 100, "mAP@0.5:0.95": 100, "AP@0.5: small vehicle": 100, "Duplicates": 0}


def test_no_boxes_score_nothing():
    metrics = score(*scenes([[Box("ship", (0, 0, 9, 9))], []], [[], []]))
    assert all(metric.value == 0 for metric in metrics.values())


def test_duplicates_and_calibration_pairs():
    here, near, far = (0, 0, 10, 10), (0, 0, 10, 9), (50, 50, 60, 60)
    found = [
        Box("ship", near, 0.6),
        Box("ship", here, 0.9),
        Box("bridge", here, 0.7),
        Box("ship", far, 0.5),
        Box("ship", here, 0.4),
    ]
    arguments = scenes([[Box("ship", here)]], [found])
    assert score(*arguments)["Duplicates"].value == 25
    scores, correct = calibration_pairs(*arguments)
    assert (len(scores), scores[correct].tolist()) == (5, [0.9])


def test_a_whole_rasters_boxes_are_scored_in_little_memory():
    truths = [Box("ship", (x, y, x + 9, y + 9)) for x in range(0, 600, 10) for y in range(0, 600, 10)]
    found = [replace(box, score=chance) for chance in (0.9, 0.8) for box in truths[::2]]
    tracemalloc.start()
    metrics = score(*scenes([truths], [found]), resamples=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (metrics["mAP@0.5"].value, metrics["Duplicates"].value) == pytest.approx((100 * 51 / 101, 50))
    assert peak < 20e6  # comparing every pair takes 100 MB an array
