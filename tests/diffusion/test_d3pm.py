from functools import reduce

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from geodit.diffusion.noising import D3PM, draw_rates


def product(noise, t, size, mask):
    return reduce(torch.matmul, (noise.transition(step, size, mask) for step in range(1, t + 1)))


@given(st.integers(1, 25), st.floats(0, 1), st.integers(3, 9), st.data())
def test_the_closed_form_is_the_product_of_the_transition_matrices(steps, replace, size, data):
    noise, t = D3PM(steps=steps, replace=replace), data.draw(st.integers(1, steps))
    mask = data.draw(st.integers(0, size - 1))
    step = noise.transition(t, size, mask)
    assert step.min() > -1e-12
    assert step.sum(dim=1).tolist() == pytest.approx([1] * size)
    assert step[mask, mask] == 1

    kept, masked = map(float, noise.after(torch.tensor(t, dtype=torch.float64)))
    for token, row in enumerate(product(noise, t, size, mask).tolist()):
        if token != mask:
            other = (1 - kept - masked) / (size - 1)
            wanted = [masked if j == mask else other + kept * (j == token) for j in range(size)]
            assert row == pytest.approx(wanted, abs=1e-9)


@pytest.mark.parametrize("replace", [0, 0.6])
@pytest.mark.parametrize("t", [1, 11, 20])
def test_one_jump_draws_what_the_steps_would(replace, t):
    torch.manual_seed(0)
    noise = D3PM(replace=replace)
    drawn = noise.corrupt(torch.full((200, 200), 3), torch.full((200,), t), size=5, mask=1)
    shares = drawn.flatten().bincount(minlength=5) / drawn.numel()
    assert shares.tolist() == pytest.approx(product(noise, t, 5, 1)[3].tolist(), abs=0.008)


def test_timesteps_are_uniform_in_training_and_follow_the_masked_share_in_decoding():
    torch.manual_seed(0)
    counts = D3PM().timestep(draw_rates(40_000)).bincount()
    assert counts[0] == 0
    assert (counts[1:] - 2000).abs().max() < 150
    assert D3PM().timestep(torch.arange(1, 21) / 20).tolist() == [*range(1, 21)]
    assert D3PM().timestep(torch.tensor([1 / 3, 1 / 100])).tolist() == [7, 1]
