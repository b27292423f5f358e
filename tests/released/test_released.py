"""A checkpoint, a recipe and an unfinished run that geodit 0.1.0 wrote."""

import json
import tarfile
from pathlib import Path

import pytest

import geodit
from geodit.models.shards import read_tensors, write_tensors
from geodit.training.recipe import read_recipe

OPTIONS = {"device": "cpu", "precision": "fp32"}


@pytest.fixture
def facts(tmp_path, monkeypatch):
    """What that release computed. Its files are unpacked into the test's folder."""
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    return json.loads((tmp_path / "facts.json").read_text())


def test_its_checkpoint_gives_the_same_answers(facts, tmp_path):
    model, image = geodit.load(tmp_path / "model", **OPTIONS), tmp_path / "images" / "sea_19.png"
    assert model.caption(image).text == facts["caption"]
    assert [model.classify(image).text, model.classify(image).score] == pytest.approx(
        facts["scene"], abs=1e-3
    )


def test_its_run_goes_on_to_the_same_losses(facts, tmp_path, capsys):
    assert read_recipe(tmp_path / "run.toml").digest() == facts["digest"]
    folder = geodit.train(tmp_path / "run.toml", tmp_path / "run", **OPTIONS)
    assert "Continuing from step 20 of 30" in capsys.readouterr().err
    last, wanted = json.loads((folder / "loss.json").read_text())[-1], facts["losses"][-1]
    for part in ("train", "val"):
        assert last[part] == pytest.approx(wanted[part], rel=1e-4)


def test_a_run_goes_on_with_the_digest_of_its_starting_model_that_version_0_2_stored(facts, tmp_path, capsys):
    tensors, metadata = read_tensors(state := tmp_path / "run/state.safetensors")
    run = json.loads(metadata["run"])
    run["identity"]["starting model"] = "0" * 64
    write_tensors(state, tensors, {"run": json.dumps(run)})
    geodit.train(tmp_path / "run.toml", state.parent, **OPTIONS)
    assert "Continuing from step 20 of 30" in capsys.readouterr().err


def test_a_newer_format_of_each_asks_for_an_upgrade(facts, tmp_path):
    state, config, recipe = (
        tmp_path / "run/state.safetensors",
        tmp_path / "model/config.json",
        tmp_path / "run.toml",
    )
    tensors, metadata = read_tensors(state)
    write_tensors(state, tensors, {"run": json.dumps(json.loads(metadata["run"]) | {"format": 2})})
    with pytest.raises(
        geodit.CheckpointError, match=r"state\.safetensors: has format 2, newer than 1; upgrade"
    ):
        geodit.train(recipe, state.parent, **OPTIONS)
    config.write_text(config.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(geodit.CheckpointError, match=r"config\.json: has format 2, newer than 1; upgrade"):
        geodit.load(config.parent)
    recipe.write_text(recipe.read_text().replace("format = 1", "format = 2"))
    with pytest.raises(geodit.RecipeError, match=r"run\.toml: has format 2, newer than 1; upgrade"):
        geodit.train(recipe, state.parent, **OPTIONS)
