from random import Random

import numpy as np
import pytest

import miniature
from geodit.imagery import open_scene
from geodit.training.crops import Crop, turned
from geodit.training.painted import Painting
from geodit.training.windows import painted


@pytest.mark.parametrize("seed", range(4))
def test_a_painted_boat_is_brighter_than_the_water_wherever_the_crop_turns_it(tmp_path, seed):
    miniature.scene("forest", 0).save(tmp_path / "ground.png")
    crop = painted(Crop(tmp_path / "ground.png", turn=2 * seed + 1), "marinas", Random(seed))
    with open_scene(crop.image) as scene:
        pixels, again = crop.render(scene, 224), crop.render(scene, 224)
    assert (pixels == again).all()
    boxes = np.array([turned(bbox, crop.turn) for bbox in crop.painting.objects]) * 224
    covered = np.zeros((224, 224), dtype=bool)
    for x1, y1, x2, y2 in boxes.round().astype(int).clip(0):
        covered[y1:y2, x1:x2] = True
    assert pixels[covered].mean() > pixels[~covered].mean() + 30


def test_cars_have_their_size_on_the_ground_and_each_painting_its_own_features():
    paintings = [Painting("car parks", seed) for seed in range(20)]
    lengths = [max(x2 - x1, y2 - y1) * each.metres for each in paintings for x1, y1, x2, y2 in each.objects]
    assert 4 < np.median(lengths) < 5.3
    assert len({Crop("a", painting=each).key for each in paintings}) == 20
