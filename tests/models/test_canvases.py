import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from geodit.diffusion.decoding import Decoding
from geodit.models.canvases.geometry import Objects, overlap
from geodit.models.canvases.sequence import BINS, SequenceCanvas
from geodit.models.canvases.tokens import TokenCanvas
from geodit.models.core import Core, CoreConfig, Prefix

END, MASK = 0, 1
PREFIX = Prefix(torch.zeros(1, 1, 5), torch.ones(1, 1, dtype=torch.bool))


def stub(probabilities, **options):
    """A canvas, and a core that makes it predict these probabilities at each position."""
    canvas = TokenCanvas(5, 5, MASK, END, **options)
    canvas.ff_out.weight.data = torch.eye(5)
    logits = (torch.tensor(probabilities) + 1e-12).log()
    return canvas.requires_grad_(False), lambda x, *_, **__: logits.expand(len(x), -1, -1)


@pytest.mark.parametrize(("ends_last", "order"), [(False, [4, 3, 2, 1]), (True, [2, 1, 4, 3])])
def test_end_tokens_can_be_fixed_last_however_sure_they_are(ends_last, order):
    canvas, core = stub([[0, 0, 0.5, 0.3, 0.2], [0, 0, 0.4, 0.6, 0], [0.9, 0, 0.1, 0, 0], [1, 0, 0, 0, 0]])
    filled = canvas.fill(core, PREFIX, 4, Decoding(steps=4, ends_last=ends_last))
    assert filled.values.flatten().tolist() == [2, 3, END, END]
    assert filled.fixed_at.flatten().tolist() == order


@pytest.mark.parametrize(
    ("temperature", "shares"), [(1, [0.6, 0.3, 0.1]), (0.5, [0.783, 0.196, 0.022]), (0, [1, 0, 0])]
)
def test_draws_follow_the_model_and_never_give_the_mask(temperature, shares):
    canvas, core = stub([[0, 0.5, 0.3, 0.15, 0.05]] * 20)
    filled = canvas.fill(core, PREFIX, 20, Decoding(steps=1, candidates=256, temperature=temperature))
    counts = filled.values.flatten().bincount(minlength=5) / (20 * 256)
    assert counts.tolist() == pytest.approx([0, 0, *shares], abs=0.025)


def test_the_autoregressive_twin_writes_from_the_left_and_stops_at_the_end():
    canvas, core = stub(
        [[0, 0, 0.6, 0.4, 0], [0, 0, 0, 1, 0], [1, 0, 0, 0, 0], [0, 0, 0, 0, 1]], autoregressive=True
    )
    filled = canvas.fill(core, PREFIX, 4, Decoding(steps=1))
    assert filled.values.flatten().tolist() == [2, 3, END, END]
    assert filled.fixed_at.flatten().tolist() == [1, 2, 3, 3]


def test_options_are_weighed_by_all_their_tokens():
    canvas, core = stub([[0, 0, 0.8, 0.2, 0], [0.25, 0, 0, 0, 0.75]])
    chances = canvas.weigh(core, PREFIX, torch.tensor([[2, END], [2, 4], [3, END]]))
    assert chances[0].tolist() == pytest.approx([0.2 / 0.85, 0.6 / 0.85, 0.05 / 0.85])


def round_trip(corners, labels, capacity=4):
    canvas, corners = SequenceCanvas(3, 8, capacity, False), torch.tensor([corners])
    valid = torch.ones(corners.shape[:2], dtype=torch.bool)
    tokens = canvas.encode(Objects(corners, torch.tensor([labels]), valid, ~valid, torch.ones(1, 3)))
    values, full = canvas.decode(tokens, torch.ones(tokens.shape))
    return values[0][values[0, :, 4:].amax(dim=1) > 0], bool(full)


@given(
    st.lists(
        st.tuples(*[st.floats(0, 0.5)] * 2, *[st.floats(0.02, 0.5)] * 2, st.integers(0, 2)),
        min_size=1,
        max_size=7,
    )
)
def test_a_sequence_holds_boxes_to_half_a_bin_and_says_when_it_is_full(objects):
    corners = [[x, y, x + width, y + height] for x, y, width, height, _ in objects]
    values, full = round_trip(corners, [each[4] for each in objects])
    assert (len(values), full) == (min(len(objects), 4), len(objects) >= 4)
    for value in values:
        near = (torch.tensor(corners) - value[:4]).abs().amax(dim=1) <= 0.5 / BINS + 1e-6
        assert int(value[4:].argmax()) in [
            each[4] for each, close in zip(objects, near, strict=True) if close
        ]


@pytest.mark.parametrize(("pixels", "ceiling"), [(3, (0.2, 0.5)), (12, (1, 1))])
def test_the_sequences_quantisation_ceiling_in_a_window_of_352_pixels(pixels, ceiling):
    hits = []
    for x, y in (0.9 * torch.rand(200, 2, generator=torch.Generator().manual_seed(0))).tolist():
        box = [x, y, x + pixels / 352, y + pixels / 352]
        values, _ = round_trip([box], [0])
        hits.append(bool((overlap(values[:, :4], torch.tensor(box)) >= 0.5).any()))
    assert ceiling[0] <= sum(hits) / len(hits) <= ceiling[1]


def test_a_malformed_object_has_no_probability():
    canvas, ship = SequenceCanvas(3, 8, 3, False), BINS + 2
    tokens = torch.tensor([[ship, 9, 9, 5, 20, 7, 1, 1, 5, 5, ship, 1, 1, ship, 5]])
    assert not canvas.decode(tokens, torch.ones(tokens.shape))[0][..., 4:].any()


@pytest.mark.parametrize("autoregressive", [False, True])
def test_a_sequence_learns_to_write_the_boxes_of_its_windows(autoregressive):
    torch.manual_seed(0)
    core, canvas = (
        Core(CoreConfig(width=32, layers=1, heads=2, mlp_width=64)),
        SequenceCanvas(2, 32, 2, autoregressive),
    )
    corners = torch.tensor(
        [[[0.1, 0.2, 0.3, 0.5], [0.6, 0.1, 0.9, 0.4]], [[0.4, 0.5, 0.7, 0.9], [0, 0, 0, 0]]]
    )
    valid = corners.any(dim=2)
    truth = Objects(corners, torch.tensor([[0, 1], [1, 0]]), valid, ~valid, torch.ones(2, 2))
    visual, owners = torch.randn(2, 3, 32), torch.arange(2).repeat(4)
    optimiser = torch.optim.AdamW([*core.parameters(), *canvas.parameters()], 1e-2)
    for _ in range(200):
        optimiser.zero_grad()
        canvas.loss(core, core.prefix(visual), owners, canvas.encode(truth)[owners], False).mean().backward()
        optimiser.step()
    with torch.no_grad():
        filled = canvas.fill(core, core.prefix(visual), canvas.length, Decoding())
    values, full = canvas.decode(filled.values[:, 0], filled.confidence[:, 0])
    assert (values[..., 4:].amax(dim=2) > 0.5).tolist() == valid.tolist()
    assert values[valid][:, 4:].argmax(dim=1).tolist() == [0, 1, 1]
    assert overlap(values[valid][:, :4], corners[valid]).min() > 0.85
    assert full.tolist() == [True, False]
