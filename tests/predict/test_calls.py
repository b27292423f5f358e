"""The Python interface, on a tiny model."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import geodit
import miniature

FOREST = miniature.SCENES["forest"][1]


@pytest.fixture(scope="module")
def model(captioner):
    return geodit.load(captioner, precision="fp32")


@pytest.mark.parametrize("suffix", [".png", ".JPG", ".webp", ".tif"])
@pytest.mark.parametrize("size", [(48, 48), (70, 41)])
def test_files_of_each_format(model, tmp_path, suffix, size):
    miniature.scene("forest", 0, size).save(path := tmp_path / f"é 1{suffix}", quality=100)
    result = model.caption(path)
    assert (result.text, result.image, result.size, result.boxes) == (FOREST, str(path), size, ())
    assert 0.5 < result.score <= 1


def test_paths_images_arrays_lists_and_folders(model, tmp_path):
    image = miniature.scene("forest", 0)
    for name in ("b.png", "a.png"):
        image.save(tmp_path / name)
    results = model.caption([image, np.asarray(image), str(tmp_path / "b.png"), tmp_path])
    assert [result.image for result in results[2:]] == [str(tmp_path / f"{name}.png") for name in "bab"]
    assert {result.text for result in results} == {FOREST}
    assert len(model.caption(tmp_path)) == 2
    assert model.caption([]) == []


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"candidates": 6, "temperature": 3, "seed": 5},
        {"remasking": "random", "temperature": 4, "steps": 3},
    ],
)
def test_a_batch_gives_what_its_members_give_alone(captioner, options):
    images = [miniature.scene(label, seed) for seed in range(4) for label in miniature.SCENES]
    together = geodit.load(captioner, precision="fp32").caption(images, **options)
    model = geodit.load(captioner, precision="fp32")
    for image, result in zip(images, together, strict=True):
        alone = model.caption(image, **options)
        assert [(t.text, t.step) for t in alone.trace] == [(t.text, t.step) for t in result.trace]
        assert alone.score == pytest.approx(result.score, abs=1e-4)
        assert model.caption(image, **options) == alone


def test_the_trace_spells_the_text_and_any_length_and_steps_work(model):
    result = model.caption(miniature.scene("forest", 0), length=30, steps=100)
    assert "".join(token.text for token in result.trace).strip() == result.text == FOREST
    assert len({token.step for token in result.trace}) == len(result.trace)
    assert "cut short" in model.caption(miniature.scene("forest", 0), length=3).notes[0]


def test_a_box_is_captioned_by_what_is_in_it(model):
    image = Image.fromarray(np.hstack([miniature.scene("sea", 0), miniature.scene("forest", 0)]))
    assert model.caption(image, box=(48, 0, 96, 48)).text == FOREST
    assert model.caption(image, box=(-2, 0, 48, 50)).text == miniature.SCENES["sea"][1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"box": (60, 0, 90, 20)}, "the box 60,0,90,20 lies outside its 48 x 48 pixels"),
        ({"box": (9, 9, 2, 20)}, "needs x1 < x2"),
        ({"box": (0, 0, float("nan"), 20)}, "needs x1 < x2"),
        ({"box": (1, 2, 3)}, "not four numbers"),
        ({"step": 4}, "unknown option 'step'"),
        ({"steps": 0}, "steps: .* greater than or equal to 1"),
        ({"remasking": "best"}, "remasking: .*low_confidence"),
        ({"min_score": 2}, "between 0 and 1"),
    ],
)
def test_a_bad_argument_is_named(model, options, cause):
    with pytest.raises(geodit.GeoditError, match=cause):
        model.caption(miniature.scene("sea", 0), **options)


@pytest.mark.parametrize("colour", ["black", "white"])
def test_a_blank_image_gets_no_invented_caption(model, colour):
    with pytest.raises(geodit.ImageError, match="is blank"):
        model.caption(Image.new("RGB", (40, 40), colour))


def test_a_list_raises_at_a_bad_image_unless_errors_are_taken(model, tmp_path):
    images, errors = [tmp_path / "gone.png", miniature.scene("forest", 0)], []
    with pytest.raises(geodit.ImageError, match=r"gone\.png"):
        model.caption(images)
    assert [result.text for result in model.caption(images, on_error=errors.append)] == [FOREST]
    assert len(errors) == 1


@pytest.mark.parametrize(
    ("task", "text"), [("ask", ["why?"]), ("ground", ["a ship"]), ("detect", []), ("classify", [])]
)
def test_a_task_that_was_never_learned_is_declined(model, task, text):
    with pytest.raises(geodit.NotLearnedError, match=f"was not trained to {task}; it can caption"):
        getattr(model, task)(miniature.scene("sea", 0), *text)


def test_results_of_two_arrays_are_saved_as_two_images(tmp_path):
    def result(prompt):
        return geodit.Result("<array>", (9, 9), "", 1, (geodit.Box("ship", (1, 2, 4, 8)),), prompt)

    geodit.save_results([*map(result, "abab")], tmp_path / "boxes.json")
    annotations = json.loads((tmp_path / "boxes.json").read_text())["annotations"]
    assert [(each["image_id"], each["bbox"]) for each in annotations] == [
        (n, [1, 2, 3, 6]) for n in (1, 1, 2, 2)
    ]


def test_a_blank_image_counts_as_wrong_and_the_evaluation_goes_on(model, workshop, tmp_path):
    Image.new("RGB", (40, 40)).save(tmp_path / "blank.png")
    examples = geodit.read_dataset(workshop / "captions.json", split="test")
    report = geodit.evaluate(model, [replace(examples[0], image=tmp_path / "blank.png"), *examples[1:]])
    assert report.metrics["ROUGE-L"].value == pytest.approx(100 * 5 / 6)
    assert "blank.png: is blank" in report.notes[0]
