from itertools import product

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional as F

from geodit.diffusion.decoding import Decoding
from geodit.models.clipcap import ClipCap, ClipCapConfig
from geodit.models.vcc.config import VCCConfig
from geodit.models.vcc.network import VCCDiffNet
from geodit.tasks.vocabulary import Vocabulary

VOCABULARY = Vocabulary.learn(["many green trees"], 270)
MASK, END = VOCABULARY.mask, VOCABULARY.end
SHAPE = {
    "encoder": {"source": "unused"},
    "scene": {"size": 64, "layers": [1, 2, 3, 4], "grid": 2, "finest": 16},
    "decoder": {"width": 16, "layers": 2, "heads": 2},
    "lengths": {"caption": 8},
}


def untrained(kind=VCCDiffNet, **switches):
    """A network with no weight at zero, and its visual tokens for three images."""
    torch.manual_seed(0)
    config = VCCConfig(**SHAPE, fpn_width=4, **switches) if kind is VCCDiffNet else ClipCapConfig(**SHAPE)
    network = kind(config, 4, VOCABULARY).requires_grad_(False).eval()
    for parameter in network.parameters():
        parameter += 0.2 * torch.randn_like(parameter)
    features = torch.randn(3, 4, config.scene.channels(4)) + torch.randn(3, 1, config.scene.channels(4))
    return network, features, network.projector(features)


def hidden(network, visual, tokens, t=5, length=None):
    rows = torch.tensor([tokens]), torch.tensor([length or len(tokens)]), torch.tensor([t])
    return network.core(*rows, network.core.condition(visual), torch.tensor([0]))[0]


@pytest.mark.parametrize(("multi_scale", "refine", "enhance"), [*product([True, False], repeat=3)])
def test_every_parameter_of_every_variant_learns(multi_scale, refine, enhance):
    network, features, _ = untrained(multi_scale=multi_scale, refine=refine, enhance=enhance, image_free=0.5)
    visual = network.requires_grad_().train().projector(features.repeat(4, 1, 1))
    assert visual.size(1) == 1 + (16 if multi_scale else 2) ** 2
    targets = VOCABULARY.canvas(["many green trees", "trees"] * 6, 8)
    network.loss(visual, torch.arange(12), targets, torch.zeros(12)).sum().backward()
    assert [name for name, each in network.named_parameters() if not each.grad.any()] == []


def test_one_transformer_refines_the_grid_and_its_mean_apart():
    network, features, visual = untrained(stride=4)
    rmfe = network.projector
    grid = rmfe.reduce(rmfe.fpn(rmfe.scene.unpack(features))).flatten(2).mT
    for part, ours in ((grid.mean(dim=1, keepdim=True), visual[:, :1]), (grid, visual[:, 1:])):
        torch.testing.assert_close(ours, rmfe.norm(rmfe.transformer(part, None)[0]), atol=1e-4, rtol=1e-4)


def test_the_enhancement_is_equation_6():
    network, _, visual = untrained()
    z, module, of_global = torch.randn(3, 5, 16), network.core.enhancements[1], network.core.of_global
    w1, w2 = torch.cat([module.of_tokens.weight, of_global.weight[32:]], dim=1).chunk(2)
    b1, b2 = of_global.bias[32:].chunk(2)
    joined = torch.cat([z, visual[:, :1].expand_as(z)], dim=2)
    wanted = module.norm(z + F.linear(joined, w1, b1) * F.gelu(F.linear(joined, w2, b2)))
    torch.testing.assert_close(module(z, network.core.condition(visual).gates[:, 1]), wanted)


@pytest.mark.parametrize("nearby", [False, True])
def test_a_position_sees_words_on_both_sides_and_the_timestep_but_no_mask_or_padding(nearby):
    network, _, visual = untrained(nearby=nearby)
    tokens = [5, MASK, MASK, 9]
    before = hidden(network, visual, tokens)
    assert not torch.allclose(before[1], hidden(network, visual, [5, MASK, MASK, 7])[1])
    assert not torch.allclose(before[1], hidden(network, visual, tokens, t=6)[1])
    assert not torch.allclose(before[1], hidden(network, visual[1:], tokens)[1])
    torch.testing.assert_close(before, hidden(network, visual, [*tokens, MASK, MASK], length=4)[:4])
    network.core.gpt2.wpe.weight[2] += torch.randn(16)
    after = hidden(network, visual, tokens)
    torch.testing.assert_close(before[[0, 1, 3]], after[[0, 1, 3]])
    assert not torch.allclose(before[2], after[2])


@pytest.mark.parametrize("guidance", [1, 1.06, 3])
def test_twenty_steps_are_ddcaps_best_first_inference_with_guidance(guidance):
    network, _, visual = untrained()
    filled = network.fill(visual, Decoding(steps=20, guidance=guidance))
    for image, ours, order in zip(visual[:, None], filled.values[:, 0], filled.fixed_at[:, 0], strict=True):
        length = int(network.length(image[0, 0]).argmax()) + 1
        tokens = [MASK] * length
        for step in range(length):
            t = -(-(length - step) * 20 // length)
            seen, unseen = (
                network.core.gpt2.logits(hidden(network, each, tokens, t)).log_softmax(dim=1)
                for each in (image, network.no_image.expand_as(image))
            )
            scores = unseen + guidance * (seen - unseen)
            scores[:, [MASK, END]] = -torch.inf
            chances, best = scores.softmax(dim=1).max(dim=1)
            place = int(chances.masked_fill(torch.tensor(tokens) != MASK, 0).argmax())
            tokens[place] = int(best[place])
            assert order[place] == step + 1
        assert ours.tolist() == tokens + [END] * (8 - length)


@settings(max_examples=15)
@given(st.sampled_from([VCCDiffNet, ClipCap]), st.integers(1, 9), st.integers(1, 8), st.integers(0, 99))
def test_a_batch_of_drawn_candidates_gives_what_its_images_give_alone(kind, steps, length, seed):
    network, _, visual = untrained(kind)
    decoding = Decoding(steps=steps, length=length, candidates=3, temperature=1, threshold=0.5, seed=seed)
    together = network.fill(visual, decoding).values
    assert together.shape == (3, 3, length)
    assert MASK not in together
    assert torch.equal(together, torch.cat([network.fill(each, decoding).values for each in visual[:, None]]))


def test_clipcaps_cache_and_a_single_beam_change_nothing_and_more_beams_find_likelier_text():
    network, _, visual = untrained(ClipCap)
    greedy = network.fill(visual, Decoding()).values[:, 0]
    assert torch.equal(greedy, network.fill(visual, Decoding(), cached=False).values[:, 0])
    assert [network.beam_search(each, 1)[0] for each in visual[:, None]] == [
        *map(VOCABULARY.written, greedy.tolist())
    ]
    searched = torch.tensor([(network.beam_search(each, 20)[0] + [END] * 8)[:8] for each in visual[:, None]])
    losses = [
        network.loss(visual, torch.arange(3), each, torch.zeros(3)).sum() for each in (searched, greedy)
    ]
    assert losses[0] < losses[1]
