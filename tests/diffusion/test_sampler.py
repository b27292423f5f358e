import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from geodit.diffusion.decoding import Decoding
from geodit.diffusion.sampler import HOLD, Proposal, sample

REMASKING = st.sampled_from(["low_confidence", "random"])


def blank(inputs, length):
    return torch.zeros(inputs, length, dtype=torch.long)


def restless(state):
    """Proposes the step's own number, with random confidence."""
    return Proposal(torch.full_like(state.values, state.step + 1), state.noise, state.noise, state.noise > 1)


def constant(confidence, priority=None, threshold=2.0):
    def denoise(state):
        denoise.passes += 1
        sure = torch.tensor(confidence).expand_as(state.noise)
        order = sure if priority is None else torch.tensor(priority).expand_as(sure)
        return Proposal(state.values + 1, sure, order, sure >= threshold)

    denoise.passes = 0
    return denoise


@given(st.integers(1, 40), st.integers(1, 50), REMASKING, st.integers(0, 2**62))
def test_the_schedule_is_lladas_and_fixed_tokens_never_change(length, steps, remasking, seed):
    filled = sample(
        restless, blank(2, length), Decoding(steps=steps, remasking=remasking, seed=seed, candidates=2)
    )
    wanted = [length // steps + (step < length % steps) for step in range(steps)]
    assert torch.equal(filled.values, filled.fixed_at)
    for row in filled.fixed_at.flatten(0, 1):
        assert row.bincount(minlength=steps + 1).tolist() == [0, *wanted]


def test_the_surest_are_kept_first():
    filled = sample(constant([0.2, 0.9, 0.5, 0.7]), blank(1, 4), Decoding(steps=4))
    assert filled.fixed_at.flatten().tolist() == [4, 1, 3, 2]
    assert filled.confidence.flatten().tolist() == pytest.approx([0.2, 0.9, 0.5, 0.7])


def test_random_remasking_ignores_confidence():
    decoding = Decoding(steps=4, remasking="random", candidates=256)
    first = sample(constant([0.2, 0.9, 0.5, 0.7]), blank(1, 4), decoding).fixed_at[0] == 1
    assert (first.sum(dim=0) - 64).abs().max() < 25


def test_it_stops_once_all_is_confident():
    denoise = constant([0.95, 0.5, 0.99, 0.97], threshold=0.9)
    assert sample(denoise, blank(1, 4), Decoding(steps=8)).fixed_at.unique().tolist() == [1]
    assert denoise.passes == 1


def test_held_positions_wait_for_the_last_step():
    filled = sample(constant([0.5] * 3, priority=[HOLD, 0.1, HOLD]), blank(1, 3), Decoding(steps=3))
    assert filled.fixed_at.flatten().tolist() == [3, 1, 3]


@given(st.lists(st.integers(1, 12), min_size=2, max_size=4), st.integers(1, 8), REMASKING, st.integers(0, 99))
def test_a_padded_batch_gives_what_its_members_give_alone(lengths, steps, remasking, seed):
    decoding = Decoding(steps=steps, remasking=remasking, seed=seed, candidates=3)
    valid = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    together = sample(restless, blank(*valid.shape), decoding, valid)
    for row, length in enumerate(lengths):
        alone = sample(restless, blank(1, length), decoding)
        assert torch.equal(together.values[row, :, :length], alone.values[0])
        assert torch.equal(together.confidence[row, :, :length], alone.confidence[0])
        assert not together.fixed_at[row, :, length:].any()


def test_the_seed_alone_decides_the_draws():
    first, again, other = (sample(restless, blank(1, 16), Decoding(seed=seed)).values for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
