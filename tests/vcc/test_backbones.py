import pytest
import torch
from torch.nn import functional as F
from transformers import GPT2LMHeadModel, SwinModel

from geodit import CheckpointError
from geodit.models.gpt2 import GPT2, GPT2Config
from geodit.models.hub import Source
from geodit.models.swin import MEAN, SPREAD, Pyramid, Swin

SMALL = GPT2Config(width=32, layers=1, heads=2)


@pytest.mark.parametrize("finest", [16, 4])
@torch.no_grad()
def test_each_of_swins_stages_is_that_of_transformers(shop, finest):
    torch.manual_seed(0)
    pixels = torch.randint(256, (2, 64, 64, 3), dtype=torch.uint8)
    scaled = ((pixels / 255 - torch.tensor(MEAN)) / torch.tensor(SPREAD)).permute(0, 3, 1, 2)
    reference = SwinModel.from_pretrained(shop / "swin").eval()
    x, size = reference.embeddings(scaled)
    wanted = reference.encoder(
        x, size, output_hidden_states=True, output_hidden_states_before_downsampling=True
    ).reshaped_hidden_states[1:]

    view = Pyramid(size=64, layers=(1, 2, 3, 4), grid=2, finest=finest, normalise=False)
    features = Swin.pretrained(Source(source=str(shop / "swin")), view, torch.float32)(pixels, view)
    assert features.shape == (2, 4, view.channels(8))
    for ours, theirs in zip(view.unpack(features), wanted, strict=True):
        pooled = F.adaptive_avg_pool2d(theirs, min(finest, theirs.size(2)))
        torch.testing.assert_close(ours.permute(0, 3, 1, 2), pooled, atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_gpt2_gives_the_logits_of_transformers_with_and_without_its_cache(shop):
    reference = GPT2LMHeadModel.from_pretrained(shop / "gpt2").eval()
    ours = GPT2(SMALL, reference.config.vocab_size + 1, 12)
    ours.load_pretrained(Source(source=str(shop / "gpt2")))
    tokens = torch.randint(200, (3, 12), generator=torch.Generator().manual_seed(0))
    wanted = reference(tokens).logits
    torch.testing.assert_close(ours.logits(ours(ours.wte(tokens))[0])[..., :-1], wanted)
    past, pieces = None, []
    for part in tokens.split([7, 1, 4], dim=1):
        hidden, past = ours(ours.wte(part), past)
        pieces.append(ours.logits(hidden))
    torch.testing.assert_close(torch.cat(pieces, dim=1)[..., :-1], wanted)


def test_a_backbone_that_does_not_fit_is_explained(shop):
    swin, gpt2 = (Source(source=str(shop / name)) for name in ("swin", "gpt2"))
    view = Pyramid(size=96, layers=(1, 2, 3, 4), grid=3, finest=3)
    with pytest.raises(CheckpointError, match="can't give the view"):
        Swin.pretrained(swin, view, torch.float32)
    with pytest.raises(CheckpointError, match="not a whole Swin model"):
        Swin.pretrained(gpt2, view, torch.float32)
    with pytest.raises(CheckpointError, match="not a whole GPT-2 model"):
        GPT2(SMALL, 9, 9).load_pretrained(swin)
    with pytest.raises(CheckpointError, match=r"has width=32 .* decoder has width=16"):
        GPT2(SMALL.model_copy(update={"width": 16}), 9, 9).load_pretrained(gpt2)
