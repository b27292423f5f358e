import json
import shutil

import pytest
import torch

import geodit
from geodit.models import hardware
from geodit.models.checkpoint import BUNDLED


@pytest.fixture
def copy(captioner, tmp_path):
    return shutil.copytree(captioner, tmp_path / "model")


def edit(folder, change):
    config = json.loads((folder / "config.json").read_text())
    change(config)
    (folder / "config.json").write_text(json.dumps(config))


@pytest.mark.parametrize("name", ["config.json", "weights.safetensors", "tokenizer.json"])
@pytest.mark.parametrize("kept", [None, 0, 0.5])
def test_a_missing_empty_or_truncated_file_is_named_in_one_line(copy, name, kept):
    content = (copy / name).read_bytes()
    (copy / name).unlink()
    if kept is not None:
        (copy / name).write_bytes(content[: int(kept * len(content))])
    with pytest.raises(geodit.CheckpointError, match=name) as caught:
        geodit.load(copy)
    assert str(copy) in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda config: config.update(format=2), "newer than 1; upgrade geodit"),
        (lambda config: config.pop("format"), "no format version"),
        (lambda config: config["model"]["core"].update(depth=2), "model.core.depth: unknown key"),
        (
            lambda config: config["model"]["core"].update(mlp_width=96),
            "does not fit config.json: size mismatch",
        ),
        (lambda config: config["model"]["core"].update(layers=3), "does not fit config.json: Missing key"),
    ],
)
def test_a_wrong_manifest_is_explained(copy, change, cause):
    edit(copy, change)
    with pytest.raises(geodit.CheckpointError, match=cause):
        geodit.load(copy)


def test_an_unknown_name_lists_the_bundled_ones():
    with pytest.raises(geodit.CheckpointError, match="geodit-small"):
        geodit.load("geodit-smal")


def test_a_hub_id_loads_from_the_hubs_cache(captioner, tmp_path, monkeypatch):
    repository = tmp_path / "models--somebody--tiny"
    shutil.copytree(captioner, repository / "snapshots" / ("0" * 40))
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("0" * 40)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert geodit.load("somebody/tiny").manifest == geodit.load(captioner).manifest
    with pytest.raises(geodit.CheckpointError, match=r"somebody/other: .* can't be downloaded"):
        geodit.load("somebody/other")


def test_the_bundled_weights_stay_small_and_match_their_recipe():
    assert sum(path.stat().st_size for path in BUNDLED.rglob("*") if path.is_file()) < 40e6
    from geodit.training.recipe import find_recipe, read_recipe

    recipe = read_recipe(find_recipe("geodit-small"))
    manifest = geodit.models.checkpoint.read_manifest(geodit.models.checkpoint.locate("geodit-small"))
    assert (manifest.model, manifest.defaults, manifest.training.steps) == (
        recipe.model,
        recipe.defaults,
        recipe.steps,
    )


@pytest.mark.parametrize(
    ("level", "flag", "wanted"), [("AVX512", True, "bf16"), ("AVX512", False, "fp32"), ("AVX2", True, "fp32")]
)
def test_a_cpu_uses_bf16_only_with_the_instructions_for_it(monkeypatch, level, flag, wanted):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: level)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: flag)
    assert hardware.choose_precision(torch.device("cpu")) == wanted
    assert hardware.choose_precision(torch.device("mps")) == "fp32"


@pytest.mark.parametrize("option", [{"device": "cuda:99"}, {"device": "tpu"}, {"precision": "int4"}])
def test_hardware_that_is_not_here_is_refused(captioner, option):
    with pytest.raises(geodit.GeoditError, match="choose from"):
        geodit.load(captioner, **option)
