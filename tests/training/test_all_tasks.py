"""Every kind of lesson through one tiny model, on the best device here."""

import pytest

import geodit
import miniature
from geodit.boxes import iou

OBJECTS = [("airplane", (10, 12, 26, 28)), ("ship", (58, 50, 76, 66)), ("ship", (122, 84, 140, 100))]


def trained(workshop, canvas, steps):
    recipe = miniature.write_recipe(workshop, canvas, miniature.ALL_TASKS, steps, canvas)
    return geodit.load(geodit.train(recipe, workshop / canvas))


def test_the_grid_canvas_learns_to_find_objects_across_windows(finder):
    model = geodit.load(finder)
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
def test_a_sequence_canvas_trains_from_a_recipe_and_says_when_it_is_full(workshop, canvas):
    model = trained(workshop, canvas, 60)
    crowded = [("ship", (x, y, x + 16, y + 16)) for x in (6, 40) for y in (6, 40)]
    result = model.detect(miniature.with_objects(crowded, (64, 64)), min_score=0, steps=5)
    assert result.notes == ("the box canvas was full in 1 of its windows, so objects may be missing",)
    assert len(result.boxes) <= 1
