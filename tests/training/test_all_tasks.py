"""Every kind of lesson through one tiny model, on the best device here."""

import pytest

import geodit
import miniature
from geodit.boxes import iou

OBJECTS = [("airplane", (10, 12, 26, 28)), ("ship", (58, 50, 76, 66)), ("ship", (122, 84, 140, 100))]


def trained(workshop, canvas, steps):
    recipe = miniature.write_recipe(workshop, canvas, miniature.ALL_TASKS, steps, canvas)
    return geodit.load(geodit.train(recipe, workshop / canvas))


def test_the_grid_canvas_learns_to_find_objects_across_windows(workshop):
    model = trained(workshop, "grid", 150)
    boxes = sorted(model.detect(miniature.with_objects(OBJECTS, (140, 100))).boxes, key=lambda box: box.bbox)
    assert [box.label for box in boxes] == [label for label, _ in OBJECTS]
    assert iou([box.bbox for box in boxes], [bbox for _, bbox in OBJECTS]).diagonal().min() > 0.5
    assert not model.detect(miniature.with_objects([])).boxes
    assert [model.classify(miniature.scene(label, 99)).text for label in miniature.SCENES] == [
        *miniature.SCENES
    ]
    assert model.manifest.calibration.keys() == {"detect/detector", "classify/core"}
    assert {box.label for box in model.ground(miniature.with_objects(OBJECTS[:1]), "airplane").boxes} == {
        "airplane"
    }


@pytest.mark.parametrize("canvas", ["sequence", "autoregressive"])
def test_a_sequence_canvas_learns_to_end_in_an_empty_window_and_to_write_boxes_elsewhere(workshop, canvas):
    model = trained(workshop, canvas, 400 if canvas == "sequence" else 150)
    found = model.detect(miniature.with_objects(OBJECTS[:1], (64, 64)), min_score=0, steps=8).boxes
    assert found[0].label == "airplane"
    assert not model.detect(miniature.with_objects([], (64, 64)), steps=8).boxes
