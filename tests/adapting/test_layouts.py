"""Training without a recipe, from annotations in published layouts."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

import geodit
import miniature
from geodit.training.adapting.adapt import Teacher
from geodit.training.learner import Learner

COLOURS = {"Qux_1": (200, 40, 200), "zorb": (240, 140, 20), "A": (120, 120, 120)}
OLD = miniature.with_objects([("airplane", (10, 12, 26, 28)), ("ship", (58, 50, 76, 66))])


def patch(label, seed):
    noise = np.random.default_rng(seed).normal(0, 15, (40, 40, 3))
    return Image.fromarray((COLOURS[label] + noise).clip(1, 255).astype(np.uint8))


@pytest.fixture
def folders(tmp_path):
    for label in COLOURS:
        (tmp_path / "scenes" / label).mkdir(parents=True)
        for seed in range(5):
            patch(label, seed).save(tmp_path / "scenes" / label / f"{seed}.png")
    return tmp_path / "scenes"


def old_answers(model, skip=()):
    calls = {
        "caption": lambda: model.caption(OLD),
        "classify": lambda: model.classify(OLD, labels=[*miniature.SCENES]),
        "detect": lambda: model.detect(OLD, classes=[*miniature.CLASSES], min_score=0),
        "ground": lambda: model.ground(OLD, "ship"),
    }
    return {task: call() for task, call in calls.items() if task not in skip}


def test_the_command_learns_scenes_and_prints_scores(start, folders, tmp_path):
    done = miniature.geodit(
        "train", folders, "--out", tmp_path / "m", "--model", start, "--precision", "fp32"
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.strip() == str(tmp_path / "m")
    assert "from 12 images, with 3 held out" in done.stderr
    assert done.stderr.splitlines()[-1].split()[:3] == ["Accuracy", "declined", "100.0"]
    model, before = geodit.load(tmp_path / "m", precision="fp32"), geodit.load(start, precision="fp32")
    assert [model.classify(patch(label, 99)).text for label in COLOURS] == [*COLOURS]
    assert model.classify(patch("Qux_1", 99), labels=["qux 1", "zorb"]).text == "qux 1"
    halves = np.hstack([patch("zorb", 98), patch("A", 97)])
    assert sorted((box.bbox[0], box.label) for box in model.map(halves).boxes) == [(0, "zorb"), (40, "A")]
    assert old_answers(model) == old_answers(before)
    assert json.loads((tmp_path / "m" / "scores.json").read_text())["classify"]["after"]["examples"] == 3
    assert not (tmp_path / "m" / "unfinished").exists()
    assert "trained on 15 of these" in geodit.evaluate(model, geodit.read_dataset(folders)).notes[0]


def test_captions_bring_their_words_and_add_to_earlier_scenes(train, start, folders, tmp_path):
    texts = {
        "Qux_1": "violet saltworks glitter",
        "zorb": "orange tailings spread",
        "A": "grey slag lies here",
    }
    rows = [f"scenes/{label}/{seed}.png,{texts[label]}" for label in COLOURS for seed in range(5)]
    (tmp_path / "captions.csv").write_text("\n".join(["image,caption", *rows]))
    train(folders, "first")
    model = train(tmp_path / "captions.csv", model=tmp_path / "first", steps=300)
    results = [model.caption(patch(label, 99)) for label in COLOURS]
    assert [result.text for result in results] == [*texts.values()]
    assert [token.text for token in results[0].trace] == [" violet", " saltworks", " glitter"]
    assert model.classify(patch("zorb", 99)).text == "zorb"
    assert old_answers(model, ["caption"]) == old_answers(geodit.load(start, precision="fp32"), ["caption"])


def test_only_the_users_own_questions_go_to_their_expert_and_a_stopped_run_goes_on(
    train, start, folders, tmp_path, monkeypatch, capsys
):
    for label in COLOURS:
        for image in (folders / label).iterdir():
            shutil.copy(image, tmp_path / f"{label}-{image.name}")
    lines = [
        f"{label}-{n}.png:Is the soil salty?{'yes' if label == 'zorb' else 'no'}"
        for label in COLOURS
        for n in range(5)
    ]
    (tmp_path / "vqa.txt").write_text("\n".join(lines))
    step = Learner.step

    def interrupted(self, lessons, number, rate):
        if number == 50:
            raise KeyboardInterrupt
        return step(self, lessons, number, rate)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Learner, "step", interrupted)
        train(tmp_path / "vqa.txt", steps=240)
    model, before = train(tmp_path / "vqa.txt", steps=240), geodit.load(start, precision="fp32")
    assert "Continuing from step 40 " in capsys.readouterr().err
    assert [model.ask(patch(label, 99), "is this soil salty").text for label in COLOURS] == [
        "no",
        "yes",
        "no",
    ]
    both = model.ask(
        [OLD, patch("zorb", 99)], ["What is the theme of this picture?", "Is the soil salty?"], on_error=id
    )
    old = before.ask([OLD, patch("zorb", 99)], ["What is the theme of this picture?"], on_error=id)
    assert ([each.text for each in both if "theme" in each.prompt], both[-1].text) == (
        [each.text for each in old],
        "yes",
    )


def test_phrases_teach_the_objects_that_they_refer_to(train, workshop, tmp_path):
    rows = [
        {"image_id": each.image.name, "question": f"the {side}most red pontoon", "bbox": box.bbox}
        for each in geodit.read_dataset(workshop / "instances_train.json")
        if (ships := sorted((box for box in each.boxes if box.label == "ship"), key=lambda box: box.bbox))
        for side, box in (("left", ships[0]), ("right", ships[-1]))
    ]
    (tmp_path / "phrases.jsonl").write_text("\n".join(map(json.dumps, rows)))
    model = train(tmp_path / "phrases.jsonl", images=workshop / "images", steps=12)
    assert model.manifest.added.classes == ("red pontoon",)
    assert [*json.loads((tmp_path / "model" / "scores.json").read_text())] == ["ground"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda scenes: (scenes / "blip").mkdir(), "the class 'blip' is empty"),
        (
            lambda scenes: [(scenes / "A" / f"{n}.png").unlink() for n in range(2)],
            "too few images: 'A' has 3",
        ),
        (lambda scenes: (scenes / "A" / "0.png").write_bytes(b"\x89PNG\r\n\x1a\ncut"), r"0\.png"),
        (shutil.rmtree, "is no file or folder, nor one of the recipes"),
    ],
)
def test_bad_data_are_refused_and_leave_nothing(train, folders, tmp_path, change, cause):
    change(folders)
    with pytest.raises(geodit.GeoditError, match=cause):
        train(folders)
    assert not (tmp_path / "model").exists()


def test_a_folder_is_only_overwritten_when_asked(train, folders, tmp_path):
    train(folders)
    shutil.rmtree(folders / "A")
    for out, content in (("model", "a finished model"), ("scenes", "other files")):
        with pytest.raises(geodit.GeoditError, match=f"holds {content}"):
            train(folders, out)
    assert len(geodit.load(tmp_path / "model").manifest.scenes) == 3
    assert len(train(folders, overwrite=True).manifest.scenes) == 2


def test_an_interrupted_replacement_does_not_unlock_the_earlier_model(train, folders, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    train(folders)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Teacher, "teach", interrupt)
        train(folders, overwrite=True)
    with pytest.raises(geodit.GeoditError, match="holds a finished model"):
        train(folders)


def test_a_replaced_model_leaves_nothing_that_it_had_learned(train, folders, workshop, tmp_path):
    train(folders)
    train(workshop / "captions.json", steps=1, overwrite=True)
    assert not (tmp_path / "model" / "probe.safetensors").exists()
    assert (tmp_path / "model" / "caption").exists()
    train(folders, overwrite=True)
    assert not (tmp_path / "model" / "caption").exists()


def test_a_users_folder_is_not_taken_for_unfinished_work(train, folders):
    (folders / "A").rename(folders / "unfinished")
    with pytest.raises(geodit.GeoditError, match="unfinished: is in the way"):
        train(folders, "scenes", overwrite=True)
    assert len([*(folders / "unfinished").iterdir()]) == 5


@pytest.mark.parametrize("out", ["scenes/model", "scenes/runs/model"])
def test_the_models_folder_may_lie_among_the_classes(train, folders, out):
    assert train(folders, out).manifest.scenes == tuple(sorted(COLOURS))


def test_options_of_the_other_kind_of_training_are_refused(train, workshop, captioner, folders):
    with pytest.raises(geodit.GeoditError, match="--shard is for a recipe"):
        train(folders, shard=True)
    with pytest.raises(geodit.GeoditError, match="--model is for your own data"):
        train("geodit-small")
    with pytest.raises(geodit.NotLearnedError, match="was not trained to detect"):
        train(workshop / "instances_train.json", model=captioner)
