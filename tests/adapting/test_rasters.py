"""Training without a recipe, from a raster and a layer that was drawn on it."""

from collections import Counter
from itertools import combinations, product
from random import Random

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from PIL import Image, ImageDraw
from rasterio.transform import Affine
from rasterio.warp import transform

import geodit
import miniature
from geodit.app.cli import app
from geodit.boxes import intersections, iou
from geodit.datasets import Example
from geodit.imagery import open_scene
from geodit.training.adapting.from_layer import from_layer
from geodit.training.adapting.material import Cutter, Request
from test_manual import ROOT, commands

UTM, GSD = "EPSG:32633", 8  # coarser than any window of geodit-small is used for


def survey(seed, size=(480, 320)):
    """Yellow discs on the sea, and their boxes."""
    rng, image, bboxes = Random(seed), miniature.scene("sea", seed, size), []
    for left, top in product(range(0, size[0], 40), range(0, size[1], 40)):
        if rng.random() < 0.5:
            x, y, side = left + rng.randint(2, 20), top + rng.randint(2, 20), rng.randint(13, 18)
            ImageDraw.Draw(image).ellipse((x, y, x + side - 1, y + side - 1), "yellow")
            bboxes.append((x, y, x + side, y + side))
    return image, bboxes


def write_raster(path, image, spacing=(GSD, GSD)):
    place = Affine(spacing[0], 0, 500_000, 0, -spacing[1], 5_000_000)
    profile = {"width": image.width, "height": image.height, "count": 3, "dtype": "uint8"}
    with rasterio.open(path, "w", crs=UTM, transform=place, **profile) as raster:
        raster.write(np.asarray(image).transpose(2, 0, 1))
    return path


def write_layer(path, shapes, **columns):
    """Shapes in the rasters' pixels, stored in degrees."""

    def degrees(pixels):
        return np.column_stack(
            transform(UTM, "EPSG:4326", 500_000 + GSD * pixels[:, 0], 5_000_000 - GSD * pixels[:, 1])
        )

    values = [np.array(each, dtype=object) for each in columns.values()]
    shapes = shapely.to_wkb(shapely.transform(np.array(shapes), degrees))
    pyogrio.raw.write(path, shapes, values, [*columns], crs="EPSG:4326", geometry_type="Unknown")
    return path


def boxes(bboxes):
    return [shapely.box(*bbox) for bbox in bboxes]


def test_objects_are_learned_and_then_found_at_other_resolutions(train, start, tmp_path):
    image, bboxes = survey(0)
    layer = write_layer(tmp_path / "rafts.gpkg", boxes(bboxes), kind=["Fish_Pen"] * len(bboxes))
    model = train(write_raster(tmp_path / "a.tif", image), annotations=layer, steps=300)
    image, bboxes = survey(1, (200, 160))
    for across, down in ((1, 1), (2, 2), (1, 3)):
        resized = image.resize((200 * across, 160 * down))
        result = model.detect(write_raster(tmp_path / f"{down}.tif", resized, (GSD / across, GSD / down)))
        overlaps = iou(np.multiply(bboxes, (across, down) * 2), [box.bbox for box in result.boxes])
        assert {box.label for box in result.boxes} == {"Fish_Pen"}
        assert (overlaps.max(axis=1) > 0.5).mean() > 0.8 and len(result.boxes) <= len(bboxes) + 2
    assert model.detect(image, gsd=10 * GSD).skipped == ("Fish_Pen",)
    assert model.ground(image, "fish_pen").boxes[0].label == "Fish_Pen"
    old = miniature.with_objects([("ship", (10, 12, 26, 28))])
    before = geodit.load(start, precision="fp32").detect(old, ["ship"], min_score=0)
    assert model.detect(old, ["ship"], min_score=0) == before


def test_held_out_areas_share_no_ground_with_training_and_unmarked_land_is_left_alone(tmp_path):
    image, bboxes = survey(2, (1200, 400))
    marked = [bbox for bbox in bboxes if bbox[2] < 600]
    layer, frames = write_layer(tmp_path / "pens.gpkg", boxes(marked), name=[*map(str, marked)]), {}

    class Noting(Cutter):
        def cut(self, scene, bbox, *rest):
            example = super().cut(scene, bbox, *rest)
            frames[example.image] = bbox
            return example

    material = from_layer(Request(write_raster(tmp_path / "a.tif", image), layer), Noting(tmp_path / "cut"))
    assert not any(intersections(*pair).any() for pair in combinations(frames.values(), 2))
    assert max(bbox[2] for bbox in frames.values()) < 650
    assert 0.1 < sum(len(each.boxes) for each in material.val) / len(marked) < 0.35
    for example in material.train + material.val:
        placed = [np.add(box.bbox, frames[example.image][:2] * 2) for box in example.boxes]
        assert {box.label for box in example.boxes} <= {"pens"}
        assert (iou(placed, marked).max(axis=1) > 0.95).all()


@pytest.mark.parametrize("points", [False, True])
def test_zones_or_points_teach_scenes_and_set_the_maps_cell(train, tmp_path, points):
    image = miniature.scene("forest", 0, (320, 200))
    image.paste(miniature.scene("desert", 1, (160, 200)), (160, 0))
    shapes, labels = boxes([(0, 0, 160, 200), (160, 0, 320, 200)]), ["w1", "e2"]
    if points:
        shapes, labels = (
            [shapely.Point(x, y) for x in (60, 250) for y in range(20, 200, 40)],
            ["w1"] * 5 + ["e2"] * 5,
        )
    raster, layer = (
        write_raster(tmp_path / "a.tif", image),
        write_layer(tmp_path / "z.gpkg", shapes, label=labels),
    )
    cells = (
        train(raster, annotations=layer, task="classify", cell=40 * GSD if points else None).map(raster).boxes
    )
    assert len(cells) == 40
    assert {(box.label, box.bbox[0] < 160) for box in cells} == {("w1", True), ("e2", False)}


def test_the_tutorials_commands_run(start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("geodit.training.adapting.adapt.DEFAULT_MODEL", start)
    for folder, (label, scene), seed in product(
        ("scenes", "scenes-unseen"), {"k0": "sea", "k7": "forest"}.items(), range(4)
    ):
        (tmp_path / folder / label).mkdir(parents=True, exist_ok=True)
        miniature.scene(scene, seed).save(tmp_path / folder / label / f"{seed}.webp")
    image, bboxes = survey(0)
    write_raster("survey.tif", image)
    write_layer("survey.gpkg", boxes(bboxes), **{"class": ["zorb"] * len(bboxes)})
    write_raster("other.tif", survey(1, (120, 80))[0])
    for arguments, _ in commands(ROOT / "docs" / "tutorial.md"):
        if arguments[0] not in ("ask", "ground"):  # the tiny model can't read; test_names.py has those
            assert not app(arguments, standalone_mode=False), arguments
    assert pyogrio.read_info("cells.gpkg")["features"] == 6
    assert pyogrio.read_info("zorbs.gpkg")["crs"] == UTM


def material_of(tmp_path, image, shapes, columns, **options):
    raster = write_raster(tmp_path / "a.tif", image)
    layer = write_layer(tmp_path / "a.gpkg", shapes, **columns)
    material = from_layer(Request(raster, layer, **options), Cutter(tmp_path / "cut"))
    return [(each, np.asarray(Image.open(each.image))) for each in material.train + material.val]


def test_an_object_that_only_grazes_the_raster_is_left_out(tmp_path):
    image, bboxes = survey(0)
    examples = material_of(tmp_path, image, boxes([*bboxes, (-20, 50, 0.4, 70), (90, 319.7, 110, 340)]), {})
    assert sum(len(each.boxes) for each, _ in examples) == len(bboxes)


def test_unmarked_objects_beside_a_slanting_strip_are_not_learned_as_background(tmp_path):
    image, marked = miniature.scene("sea", 0, (600, 600)), [(x, x, x + 15, x + 15) for x in range(0, 590, 30)]
    for x in range(0, 450, 10):
        image.paste("red", (x + 130, x, x + 145, x + 15))
    for _, pixels in material_of(tmp_path, image, boxes(marked), {}):
        assert not (pixels == (255, 0, 0)).all(axis=2).any()


def test_zones_may_be_one_a_class_or_dissolved_and_give_only_cells_with_data_in_the_aoi(tmp_path):
    image = miniature.scene("forest", 0, (400, 320))
    image.paste("black", (0, 0, 400, 80))
    image.paste("red", (0, 240, 400, 320))
    zones = boxes((x, 0, x + 80, 320) for x in range(0, 320, 80))
    dots = shapely.MultiPoint([(x, y) for x in (340, 380) for y in (100, 160, 220)])
    aoi = (500_000, 5_000_000 - 240 * GSD, 500_000 + 400 * GSD, 5_000_000)
    columns = {"type": ["zone"] * 5, "landuse": [*"abcde"]}
    examples = material_of(tmp_path, image, [*zones, dots], columns, task="classify", cell=40 * GSD, aoi=aoi)
    assert Counter(each.answers[0] for each, _ in examples) == dict.fromkeys("abcd", 8) | {"e": 6}
    assert all(pixels.any() and not (pixels == (255, 0, 0)).all(axis=2).any() for _, pixels in examples)


def test_a_tile_is_learned_as_a_call_sees_it_with_its_gaps_filled(tmp_path):
    image = miniature.scene("forest", 0)
    image.paste("black", (0, 0, 20, 48))
    with open_scene(path := write_raster(tmp_path / "a.tif", image)) as scene:
        [example] = Cutter(tmp_path / "cut").adopt(scene, [Example(path, "classify", answers=("a",))])
    assert np.asarray(Image.open(example.image)).any(axis=2).all()


FIVE = [(x, 10, x + 15, 25) for x in range(10, 460, 90)]


@pytest.mark.parametrize(
    ("shapes", "columns", "cause"),
    [
        (boxes(np.add(FIVE, 5000)), {}, "none of its 5 shapes lies on .*a.tif"),
        (boxes([*FIVE, (900, 0, 920, 20)]), {"class": "aaaaab"}, "the class 'b' is empty"),
        (boxes(FIVE[:3]), {"class": "aaa"}, "too few objects: 'a' has 3"),
        (boxes(FIVE), {"owner": "aaaaa", "note": "bbbbb"}, "--label-field: owner, note"),
        (boxes(FIVE), {"class": ["a", None, "a", "a", " "]}, "2 shapes have no class"),
        (shapely.centroid(boxes(FIVE)), {}, "5 shapes are points"),
        (boxes((x, 10, x + 15, 25) for x in range(5)), {}, "too few examples that lie apart"),
    ],
)
def test_a_bad_layer_is_refused_and_leaves_nothing(train, tmp_path, shapes, columns, cause):
    layer = write_layer(tmp_path / "a.gpkg", shapes, **{key: [*values] for key, values in columns.items()})
    with pytest.raises(geodit.DataError, match=cause):
        train(write_raster(tmp_path / "a.tif", survey(0)[0]), annotations=layer)
    assert not (tmp_path / "model").exists()
