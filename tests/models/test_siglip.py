import pytest
import torch
from torch.nn import functional as F
from transformers import SiglipVisionModel

import geodit
from geodit import CheckpointError
from geodit.imagery import open_scene
from geodit.models.hardware import choose_device, choose_precision
from geodit.models.hub import Source
from geodit.models.siglip import SigLIP, View
from geodit.samples import SAMPLES


def reference(folder, pixels):
    model = SiglipVisionModel.from_pretrained(folder).eval()
    scaled = pixels.permute(0, 3, 1, 2) / 127.5 - 1
    return model(scaled, interpolate_pos_encoding=True, output_hidden_states=True)


@pytest.mark.parametrize("size", [32, 24, 64])  # a checkpoint at another resolution is interpolated
@torch.no_grad()
def test_it_gives_the_features_of_transformers(workshop, size):
    view = View(size=size, layers=(1, 2), grid=size // 8, pooled=True, normalise=False)
    pixels = torch.randint(256, (2, size, size, 3), dtype=torch.uint8)
    first, second, pooled = SigLIP.pretrained(Source(source=str(workshop / "siglip")), [view], torch.float32)(
        pixels, view
    ).chunk(3, dim=2)
    wanted = reference(workshop / "siglip", pixels)
    torch.testing.assert_close(first, wanted.hidden_states[1], atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(second, wanted.hidden_states[2], atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(pooled[:, 0], wanted.pooler_output, atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_the_real_encoder_at_this_machines_precision_stays_near_transformers_in_fp32():
    bundled = geodit.load(precision=choose_precision(choose_device()))
    view = bundled.manifest.model.scene.view
    with open_scene(SAMPLES[0]) as scene:
        pixels = torch.from_numpy(scene.read(None, (view.size, view.size)).pixels)[None]
    wanted = reference(bundled.manifest.model.encoder.file("model.safetensors").parent, pixels)
    outputs = [wanted.hidden_states[layer] for layer in view.layers] + [wanted.pooler_output[:, None]]
    got = bundled.checkpoint.encoder(pixels, view).float().cpu().mean(dim=1).chunk(view.outputs, dim=1)
    for ours, theirs in zip(got, outputs, strict=True):
        assert F.cosine_similarity(ours, F.layer_norm(theirs, (768,)).mean(dim=1)) > 0.998


def test_a_view_deeper_than_the_encoder_is_refused(workshop):
    with pytest.raises(CheckpointError, match="has 2 layers"):
        SigLIP.pretrained(
            Source(source=str(workshop / "siglip")), [View(size=32, layers=(3,), grid=1)], torch.float32
        )


def test_another_kind_of_model_is_refused(workshop):
    with pytest.raises(CheckpointError, match="is not a whole SigLIP model"):
        SigLIP.pretrained(Source(source=str(workshop / "bert")), [], torch.float32)
