"""Whatever is wrong in a file, only a GeoditError comes out. Data sets and images have their own."""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest

import geodit
import geotiffs
import miniature
from geodit.boxes import Box
from geodit.datasets import Example
from geodit.imagery import open_scene
from geodit.imagery.area import find_area
from geodit.training.recipe import BUNDLED, read_recipe

JUNK = [
    *'"{}[]<>,:;=-\n\0',
    "",
    "null",
    "[]",
    "{}",
    "true",
    "0",
    "-1",
    "1e999",
    "NaN",
    "9" * 3,
    '""',
    "é",
    "[" * 3000,
]
BOX = {"label": "ship", "bbox": [1, 2, 30, 40], "score": 0.5}
COCO = {
    "images": [{"id": 1, "file_name": "a.jpg"}],
    "categories": [{"id": 1, "name": "ship"}],
    "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 3], "score": 0.5}],
}


def damaged(text, rounds):
    rng, pieces = Random(text), re.findall(r'"[^"\n]*"|[\w.]+|\W', text)
    for _ in range(rounds):
        at = rng.choice([at for at, piece in enumerate(pieces) if not piece.isspace()])
        yield "".join([*pieces[:at], rng.choice(JUNK), *pieces[at + 1 :]])


def refusals(path, text, read, rounds=150):
    count = 0
    for variant in damaged(text, rounds):
        path.write_text(variant, encoding="utf-8")
        with suppress(geodit.GeoditError):
            count += 1
            read(path)
            count -= 1
    return count


@pytest.mark.parametrize(
    ("task", "name", "text"),
    [
        ("caption", "p.csv", "image,caption\na.jpg,a road\n"),
        ("caption", "p.json", json.dumps({"a.jpg": "a road"})),
        ("ask", "p.jsonl", json.dumps({"image": "a.jpg", "prompt": "Why?", "text": "yes", "score": 0.5})),
        ("ground", "p.jsonl", json.dumps({"image": "a.jpg", "prompt": "Why?", "boxes": [BOX]})),
        ("detect", "p.jsonl", json.dumps({"image": "a.jpg", "boxes": [BOX]})),
        ("detect", "p.json", json.dumps(COCO)),
    ],
)
def test_predictions(tmp_path, task, name, text):
    prompt = "Why?" * (task in ("ask", "ground"))
    truth = [
        Example(Path("a.jpg"), task, prompt=prompt, answers=("yes",), boxes=(Box("ship", (1, 2, 30, 40)),))
    ]
    assert refusals(tmp_path / name, text, lambda path: geodit.score_file(path, truth, resamples=0), 60) < 60


@pytest.mark.parametrize("recipe", sorted(path.stem for path in BUNDLED.glob("*.toml")))
def test_recipes(tmp_path, recipe):
    text = re.sub(r"(?m)^#.*", "", (BUNDLED / f"{recipe}.toml").read_text())
    assert 0 < refusals(tmp_path / "recipe.toml", text, read_recipe, 60) <= 60


def test_a_checkpoints_settings(finder, tmp_path):
    folder, image = shutil.copytree(finder, tmp_path / "model"), miniature.with_objects([])

    def use(_):
        model = geodit.load(folder, device="cpu", precision="fp32")
        return model.caption(image), model.detect(image, gsd=1)

    assert 0 < refusals(folder / "config.json", (finder / "config.json").read_text(), use, 200) < 200


def test_areas_of_interest_and_world_files(tmp_path):
    ring = [[-117.0001, 36.14], [-116.99, 36.14], [-116.99, 36.15], [-117.0001, 36.14]]
    text = json.dumps(
        {"type": "Feature", "properties": {}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
    )
    with open_scene(geotiffs.write(tmp_path / "a.tif", miniature.scene("sea", 0))) as scene:
        assert refusals(tmp_path / "a.geojson", text, lambda path: find_area(scene, aoi=path))
        assert refusals(tmp_path / "a", text, lambda path: find_area(scene, aoi=parsed(path)))
    miniature.scene("sea", 0).save(tmp_path / "b.png")
    assert not refusals(
        tmp_path / "b.pgw", "0.5\n0\n0\n-0.5\n10\n20\n", lambda _: open_scene(tmp_path / "b.png")
    )


def parsed(path):
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except (ValueError, RecursionError):
        return {}
