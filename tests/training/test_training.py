import json
import shutil
import subprocess
import sys
import time

import pytest
import torch
from safetensors.torch import load_file

import geodit
import miniature
from geodit.models.checkpoint import read_checkpoint
from geodit.training.schedule import Stage
from geodit.training.stage import learning_rate


def weights(folder):
    return load_file(folder / "weights.safetensors")


def changed(first, second):
    return {name for name in first if not torch.equal(first[name], second[name])}


def test_the_model_learns_its_data_and_leaves_a_record(captioner):
    model = geodit.load(captioner)
    for label, (_, caption) in miniature.SCENES.items():
        assert model.caption(miniature.scene(label, seed=99)).text == caption
    losses = [
        row["val"]["captions"] for row in json.loads((captioner / "loss.json").read_text()) if "val" in row
    ]
    assert losses[-1] < losses[0] / 5
    assert (captioner / "loss.png").read_bytes().startswith(b"\x89PNG")
    assert not (captioner / "state.safetensors").exists()
    assert model.manifest.training.data[0].images == 12


def test_a_killed_run_ends_with_the_same_weights(workshop, captioner, tmp_path):
    arguments = [
        "train",
        workshop / "captioner.toml",
        "--out",
        tmp_path,
        "--precision",
        "fp32",
        "--device",
        "cpu",
    ]
    state = tmp_path / "state.safetensors"
    for saves in (1, 4):  # at the boundary of the stages, then inside the second
        process = subprocess.Popen(
            [sys.executable, "-m", "geodit", *map(str, arguments)], stderr=subprocess.PIPE, text=True
        )
        for line in process.stderr:
            if (saves := saves - line.startswith("Step ")) == 0:
                break
        time.sleep(0.05)
        process.kill()
        process.communicate()
        assert state.exists()
    with pytest.raises(geodit.CheckpointError, match=r"config\.json"):
        geodit.load(tmp_path)
    with pytest.raises(geodit.RecipeError, match="recipe differed"):
        geodit.train(miniature.write_recipe(workshop, "longer", steps=151), tmp_path, precision="fp32")

    done = miniature.geodit(*arguments)
    assert done.returncode == 0, done.stderr
    assert "Continuing from step" in done.stderr
    assert not changed(weights(captioner), weights(tmp_path))
    assert (tmp_path / "loss.json").read_text() == (captioner / "loss.json").read_text()


@pytest.mark.parametrize(
    ("parts", "prefixes"),
    [
        ('["projector"]', {"network.projector"}),
        ('["core"]', {"network.core", "network.text"}),
    ],
)
def test_a_stage_changes_only_its_own_parts(workshop, captioner, tmp_path, parts, prefixes):
    recipe = miniature.write_recipe(workshop, "parts", steps=3, edit=('["projector", "core"]', parts))
    text = recipe.read_text().replace('train = ["projector"]', f"train = {parts}")
    recipe.write_text(f"start_from = '{captioner.as_posix()}'\n{text}")
    moved = changed(weights(captioner), weights(geodit.train(recipe, tmp_path, precision="fp32")))
    assert {".".join(name.split(".")[:2]) for name in moved} == prefixes


def test_an_unfrozen_encoder_is_stored_and_used_with_full_attention(workshop, tmp_path):
    recipe = miniature.write_recipe(workshop, "whole", steps=3, edit=('"core"]', '"core", "encoder"]'))
    recipe.write_text(recipe.read_text().replace("rope_theta = 100", 'attention = "full"'))
    tuned = weights(geodit.train(recipe, tmp_path))["encoder.layers.0.mlp.fc1.weight"]
    [original] = [
        t
        for n, t in load_file(workshop / "siglip" / "model.safetensors").items()
        if n.endswith("0.mlp.fc1.weight")
    ]
    assert not torch.equal(tuned, original)
    assert torch.equal(
        read_checkpoint(tmp_path, torch.float32).encoder.layers[0].mlp["fc1"].weight.cpu(), tuned
    )


def test_a_finished_model_is_only_replaced_when_asked(workshop, captioner, tmp_path):
    folder, recipe = (
        shutil.copytree(captioner, tmp_path / "model"),
        miniature.write_recipe(workshop, "short", steps=2),
    )
    with pytest.raises(geodit.GeoditError, match="holds a finished model"):
        geodit.train(recipe, folder)
    assert not changed(weights(captioner), weights(folder))
    assert changed(weights(captioner), weights(geodit.train(recipe, folder, overwrite=True)))


def test_a_diverging_run_stops_and_keeps_its_last_good_state(workshop, tmp_path):
    with pytest.raises(geodit.GeoditError, match="diverged"):
        geodit.train(miniature.write_recipe(workshop, "wild", edit=("1e-2", "1e30")), tmp_path)
    assert all(tensor.isfinite().all() for tensor in load_file(tmp_path / "state.safetensors").values())
    assert geodit.load(tmp_path / "last-good").manifest.training.steps == 10


def test_a_stage_stops_when_validation_worsens_and_goes_back_to_its_best(workshop, tmp_path):
    """Validation's captions contradict training's, so it can only improve for a while."""
    content = json.loads((workshop / "captions.json").read_text())
    for image in content["images"]:
        if image["split"] == "val":
            image["sentences"] = [{"raw": "calm yellow trees is the desert"}]
    (workshop / "contrary.json").write_text(json.dumps(content))
    recipe = miniature.write_recipe(workshop, "stop", steps=500, edit=("captions.json", "contrary.json"))
    recipe.write_text(recipe.read_text() + "stop = { every = 5, patience = 2 }")
    model = geodit.load(geodit.train(recipe, tmp_path / "a", precision="fp32"))
    val = {row["step"]: row["val"]["captions"] for row in json.loads((tmp_path / "a/loss.json").read_text())}
    best = min(val, key=val.get)
    assert (model.manifest.training.steps, max(val)) == (best, best + 10)

    text = recipe.read_text().replace("1e-2", "1e-30").replace("1e-3", "1e-30").rpartition("[[stages]]")[0]
    recipe.write_text(f"start_from = '{(tmp_path / 'a').as_posix()}'\n{text}weighted = true")
    again = json.loads((geodit.train(recipe, tmp_path / "b", precision="fp32") / "loss.json").read_text())
    assert again[-1]["val"]["captions"] == pytest.approx(val[best])


def test_copies_of_kept_out_images_are_not_trained_on(workshop, tmp_path):
    data = shutil.copytree(workshop / "images", tmp_path / "data" / "images").parent
    shutil.copy(workshop / "captions.json", data)
    shutil.copy(data / "images" / "forest_18.png", data / "images" / "forest_0.png")
    keep_out = 'keep_out = [{ path = "captions.json", task = "caption", split = "test" }]\n[model]'
    recipe = miniature.write_recipe(workshop, "clean", steps=1, edit=("[model]", keep_out))
    assert (
        geodit.load(geodit.train(recipe, tmp_path / "out", data=data)).manifest.training.data[0].images == 11
    )


def test_the_learning_rate_warms_up_then_follows_a_cosine():
    stage = Stage(name="s", train=("core",), batch={"a": 1}, steps=110, learning_rate=2, warm_up=0.09)
    assert [learning_rate(stage, step) for step in (0, 9, 10, 60)] == pytest.approx([0.2, 2, 2, 1])
    assert 0 < learning_rate(stage, 109) < 1e-3


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (("format = 1", "format = 2"), "newer than 1"),
        (("format = 1", "format ="), "is not TOML.*line 2"),
        (("turns = 2", "turn = 2"), "turn: unknown key"),
        (("steps = 10", "steps = 0"), "stages.0.steps"),
        (("heads = 2", "heads = 3"), "multiple of twice the heads"),
        (('train = ["projector"]', 'train = ["head"]'), "stages.0.train"),
        (("{ captions = 6 }", "{ caption = 6 }"), "'caption' must be both"),
    ],
)
def test_a_broken_recipe_is_named_with_its_cause_before_anything_is_written(workshop, tmp_path, edit, cause):
    with pytest.raises(geodit.RecipeError, match=rf"broken\.toml: .*{cause}"):
        geodit.train(miniature.write_recipe(workshop, "broken", edit=edit), tmp_path / "out")
    assert not (tmp_path / "out").exists()
