"""The encoder in int8, and the tables that a recipe can ask for."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import geodit
import miniature
from geodit.models.integers import IntegerLinear
from geodit.models.packed import can_pack
from geodit.predict import cluster
from geodit.predict.loading import Loaded
from geodit.samples import SAMPLES

pytestmark = pytest.mark.skipif(not can_pack(torch.device("cpu"), torch.float32), reason="needs an x86 CPU")


@pytest.fixture(scope="module")
def measured(workshop):
    edit = ("format = 1", "format = 1\nint8 = true\nlandmarks = true")
    recipe = miniature.write_recipe(workshop, "measured", edit=edit)
    return geodit.train(recipe, workshop / "measured", device="cpu")


def error_of(widest):
    """Of a layer whose inputs are off centre, and a thousand times as large in three channels of one row."""
    torch.manual_seed(0)
    plain, x = nn.Linear(256, 64).requires_grad_(False), torch.randn(1, 400, 256) + 5 * torch.randn(256)
    x[0, 0, :3] *= 1000
    fast = IntegerLinear(plain, torch.stack([x[0].amin(0), x[0].mean(0), x[0].amax(0)]), widest)
    assert torch.equal(fast(x)[:, 7], fast(x[:, 7:8])[:, 0]) or widest
    return float((fast(x) - plain(x))[0, 1:].norm() / (plain(x)[0, 1:] - plain(x)[0, 1:].mean(0)).norm())


def test_a_few_huge_channels_do_not_ruin_the_others():
    assert error_of(widest=8) < 0.02 < error_of(widest=0)


def test_a_cpu_without_vnni_is_nearly_as_exact():
    script = "import runpy, sys; print(runpy.run_path(sys.argv[1])['error_of'](8))"
    limited = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "PYTHONPATH": os.pathsep.join(sys.path)}
    assert float(subprocess.check_output([sys.executable, "-c", script, __file__], env=limited)) < 0.03


def test_the_real_encoder_stays_near_its_plain_features():
    fast, plain = geodit.load(device="cpu"), geodit.load(device="cpu", precision="fp32")
    assert (fast.precision, plain.precision) == ("int8", "fp32")
    for view in fast.manifest.model.views:
        tiles = [np.asarray(Image.open(path).resize((view.size, view.size))) for path in SAMPLES]
        likeness = torch.cosine_similarity(fast.eyes(tiles, view).float(), plain.eyes(tiles, view), dim=2)
        assert likeness.mean() > 0.98


def test_a_recipe_trains_and_runs_in_integers_unless_told_otherwise(measured):
    model = geodit.load(measured, device="cpu")
    assert (model.precision, model.manifest.training.integers) == ("int8", True)
    images = [miniature.scene(label, 99) for label in miniature.SCENES]
    for fast, plain, label in zip(
        model.caption(images),
        geodit.load(measured, precision="fp32").caption(images),
        miniature.SCENES,
        strict=True,
    ):
        assert label in fast.text and label in plain.text


@pytest.mark.parametrize("floats", ["fp32", "bf16"])
def test_a_worker_without_integers_takes_the_clients_model_for_the_same(measured, monkeypatch, floats):
    client = Loaded.read(measured, "cpu", None, floats)
    monkeypatch.setattr("torch.backends.cpu.get_cpu_capability", lambda: "DEFAULT")
    worker = cluster._model(str(measured), client.precision, floats, (geodit.__version__, client.digest))
    assert (client.precision, worker.precision) == ("int8", floats)


def test_landmarks_without_validation_scenes_are_refused_before_training(workshop):
    template = miniature.CAPTIONS.replace('val = "val"', "")
    recipe = miniature.write_recipe(
        workshop, "unvalidated", template, edit=("save_every = 10", "landmarks = true")
    )
    with pytest.raises(geodit.RecipeError, match="landmarks need scenes with a val"):
        geodit.train(recipe, workshop / "unvalidated")


def test_a_model_without_ranges_refuses_int8(captioner):
    assert geodit.load(captioner, device="cpu").precision != "int8"
    with pytest.raises(geodit.GeoditError, match="int8 needs a model whose recipe has int8 = true"):
        geodit.load(captioner, device="cpu", precision="int8")


def test_a_recipe_remembers_where_its_training_and_validation_scenes_lie(measured):
    tables = geodit.load(measured, device="cpu").checkpoint.tables
    assert (tables.landmarks.shape, tables.likenesses.shape) == ((12, 32), (6,))
    assert tables.likenesses.min() > 0.5  # four of the five nearest landmarks show the same scene
