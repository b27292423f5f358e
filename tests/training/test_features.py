import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

import miniature
from geodit.diffusion.consensus import BUCKETS
from geodit.imagery import open_scene
from geodit.models.hub import Source
from geodit.models.siglip import SigLIP, View
from geodit.tasks.vocabulary import Vocabulary
from geodit.training.calibrating import fit
from geodit.training.crops import TURNS, Crop, turned
from geodit.training.exemplars import Exemplars, choose_exemplars
from geodit.training.features import CachedFeatures, Features

VIEW = View(size=32, layers=(1,), grid=2)


@pytest.fixture
def encoder(workshop, tmp_path, monkeypatch):
    monkeypatch.setenv("GEODIT_CACHE", str(tmp_path / "cache"))
    return SigLIP.pretrained(Source(source=str(workshop / "siglip")), [VIEW], torch.float32)


@pytest.fixture
def crop(tmp_path):
    miniature.scene("sea", 0).save(tmp_path / "a.png")
    return Crop(tmp_path / "a.png")


def test_the_cache_is_keyed_on_content_encoder_and_preprocessing(encoder, crop, tmp_path):
    CachedFeatures(encoder).fill([crop], VIEW)
    renamed = Crop(shutil.copy(crop.image, tmp_path / "b.png"))
    others = [replace(crop, turn=1), replace(crop, tint=1), replace(crop, bbox=(0, 0, 20, 20))]
    assert CachedFeatures(encoder).missing([crop, renamed, *others], VIEW) == others
    assert CachedFeatures(encoder).missing([crop], VIEW.model_copy(update={"size": 40})) == [crop]
    miniature.scene("sea", 1).save(crop.image)
    assert CachedFeatures(encoder).missing([crop, renamed], VIEW) == [crop]
    encoder.layers[0].mlp["fc1"].bias += 1
    assert CachedFeatures(encoder).missing([renamed], VIEW) == [renamed]


def test_a_damaged_entry_is_made_again(encoder, crop):
    cached = CachedFeatures(encoder)
    cached.fill([crop], VIEW)
    [entry] = cached.folder.rglob("*.safetensors")
    entry.write_bytes(entry.read_bytes()[:100])
    assert torch.equal(cached([crop], VIEW), Features(encoder)([crop], VIEW))


@pytest.mark.parametrize("turn", range(TURNS))
def test_boxes_turn_with_their_pixels(tmp_path, turn):
    pixels = np.full((20, 20, 3), 9, dtype=np.uint8)
    pixels[2:6, 4:14] = 255
    Image.fromarray(pixels).save(tmp_path / "a.png")
    with open_scene(tmp_path / "a.png") as scene:
        ys, xs = np.nonzero(Crop(tmp_path / "a.png", turn=turn).render(scene, 20)[..., 0] == 255)
    assert turned((0.2, 0.1, 0.7, 0.3), turn) == pytest.approx(
        np.array([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]) / 20
    )


def test_exemplars_are_what_look_alikes_agree_on():
    sea, odd, wood = "the sea is very blue", "a cat sat here once", "many trees form a wood"
    references = [[odd, "the sea is blue"], *[[sea]] * 5, *[[wood]] * 6]
    features = torch.eye(2).repeat_interleave(6, dim=0) + 0.01 * torch.randn(
        12, 2, generator=torch.Generator().manual_seed(0)
    )
    vocabulary = Vocabulary.learn([sea, odd, wood], 400)
    chosen = choose_exemplars(
        Exemplars(count=1, neighbours=8), features, references, vocabulary, torch.ones(BUCKETS), 9
    )
    assert chosen == [[sea]] * 6 + [[wood]] * 6


def test_calibration_recovers_a_known_distortion():
    rng = np.random.default_rng(0)
    odds = rng.normal(0, 3, 20_000)
    calibration = fit(1 / (1 + np.exp(-odds)), rng.random(20_000) < 1 / (1 + np.exp(1 - 0.5 * odds)))
    assert (calibration.slope, calibration.shift) == pytest.approx((0.5, -1), abs=0.05)
