import numpy as np
import pytest
from PIL import ImageColor

from geodit.boxes import Box
from geodit.imagery import open_scene
from geodit.imagery.drawing import PALETTE, draw_boxes, label_colours


def grey(width, height):
    return open_scene(np.full((height, width), 128, np.uint8))


@pytest.mark.parametrize(
    ("size", "drawn"), [((64, 32), (768, 384)), ((900, 700), (900, 700)), ((4096, 1), (2048, 1))]
)
def test_size(size, drawn):
    picture = draw_boxes(grey(*size), [])
    assert picture.size == drawn
    assert (np.asarray(picture) == 128).all()


def test_a_box_is_outlined_in_place_and_left_open():
    picture = draw_boxes(grey(256, 256), [Box("ship", (100, 50, 200, 150), 0.9)])
    colour = ImageColor.getrgb(label_colours(["ship"])["ship"])
    assert [picture.getpixel(point) for point in [(300, 300), (599, 300), (450, 449)]] == [colour] * 3
    assert (np.asarray(picture)[160:440, 310:590] == 128).all()


def test_colours_are_stable_and_distinct():
    labels = [f"class {number}" for number in range(len(PALETTE))]
    assert label_colours(labels) == label_colours(labels[::-1] * 2)
    assert set(label_colours(labels).values()) == set(PALETTE)
    assert label_colours(["ship", "airplane"])["ship"] == label_colours(["ship"])["ship"]


def test_dense_scenes_stay_visible():
    boxes = [Box("car", (x, y, x + 20, y + 20), 0.5) for x in range(0, 760, 24) for y in range(0, 760, 24)]
    assert (np.asarray(draw_boxes(grey(768, 768), boxes)) == 128).all(axis=2).mean() > 0.6


@pytest.mark.parametrize("size", [(64, 64), (1, 3000), (3000, 1)])
def test_awkward_boxes_and_labels(size):
    bboxes = [(-9, -9, 1e9, 1e9), (0, 0, 0.01, 0.01), (5, 5, 5, 5), (9, 9, 2, 2), (5000, 5000, 5001, 5001)]
    labels = ["", "two\nlines", "船", "long " * 99]
    draw_boxes(grey(*size), [Box(label, bbox) for label in labels for bbox in bboxes])
