"""The reverse process: predict everything, keep what is sure, mask the rest again (GeoDiT's section 3.3)."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from geodit.diffusion.decoding import Decoding

HOLD = -torch.inf
"""The priority of a position that should stay open until the last step."""


@dataclass(frozen=True)
class State:
    """The R unfinished rows of a canvas of L positions, as a denoiser sees them.

    Attributes:
        owners: The input [R] that each row belongs to.
        values: What was fixed, and the last proposal elsewhere [R, L, ...].
        masked: Which positions are still open [R, L].
        noise: Uniform numbers [R, L] for the denoiser's own draws.
        step: How many passes came before.
    """

    owners: Tensor
    values: Tensor
    masked: Tensor
    noise: Tensor
    step: int


@dataclass(frozen=True)
class Proposal:
    """A denoiser's prediction of the open positions (equation 7).

    Attributes:
        values: [R, L, ...].
        confidence: The probability [R, L] of each value.
        priority: The order [R, L] in which low-confidence remasking keeps them, highest first.
        settled: Which [R, L] are sure enough to keep whatever the schedule.
    """

    values: Tensor
    confidence: Tensor
    priority: Tensor
    settled: Tensor


Denoiser = Callable[[State], Proposal]


@dataclass(frozen=True)
class Sample:
    """K filled canvases for each of B inputs.

    Attributes:
        values: [B, K, L, ...].
        confidence: Each value's probability [B, K, L] when it was fixed.
        fixed_at: The step [B, K, L], from 1, at which it was fixed; 0 for padding.
    """

    values: Tensor
    confidence: Tensor
    fixed_at: Tensor


def sample(denoise: Denoiser, blank: Tensor, decoding: Decoding, valid: Tensor | None = None) -> Sample:
    """Fill ``decoding.candidates`` copies of each blank canvas [B, L, ...]. A fixed value never changes.

    ``valid`` is false at padding: [B, L], or [B, K, L] where the copies differ in length. Each input gets the
    random draws that it would get alone.
    """
    (inputs, length), copies, device = blank.shape[:2], decoding.candidates, blank.device
    values = blank.repeat_interleave(copies, dim=0)
    masked = torch.ones(inputs, length, dtype=torch.bool, device=device) if valid is None else valid
    masked = masked.view(inputs, -1, length).expand(-1, copies, -1).flatten(0, 1).clone()
    confidence = torch.zeros(masked.shape, device=device)
    fixed_at = torch.zeros(masked.shape, dtype=torch.long, device=device)

    for step in range(decoding.steps):
        rows = masked.any(dim=1).nonzero().squeeze(1)
        if not len(rows):
            break
        noise, lottery = draws(decoding, step, length).to(device)[:, rows % copies]
        opened = masked[rows]
        proposal = denoise(State(rows // copies, values[rows], opened, noise, step))
        priority = lottery if decoding.remasking == "random" else proposal.priority
        keep = _kept(opened, proposal.settled, priority, decoding.steps - step)
        wide = opened.view(opened.shape + (1,) * (values.ndim - 2))
        values[rows] = torch.where(wide, proposal.values, values[rows])
        confidence[rows] = torch.where(keep, proposal.confidence, confidence[rows])
        fixed_at[rows] = torch.where(keep, step + 1, fixed_at[rows])
        masked[rows] = opened & ~keep
    return Sample(*(part.unflatten(0, (inputs, copies)) for part in (values, confidence, fixed_at)))


def _kept(masked: Tensor, settled: Tensor, priority: Tensor, steps_left: int) -> Tensor:
    """The settled positions and an even share of the others, any remainder going to the earliest steps."""
    if steps_left == 1:
        return masked
    unsure = masked & ~settled
    share = (unsure.sum(dim=1, keepdim=True) + steps_left - 1) // steps_left
    priority = priority.masked_fill(~unsure, HOLD)
    rank = priority.argsort(dim=1, descending=True, stable=True).argsort(dim=1)
    return (masked & settled) | ((rank < share) & (priority > HOLD))


def draws(decoding: Decoding, step: int, length: int) -> Tensor:
    """Uniform numbers [2, K, L]. Positions are drawn in order, so that padding changes no earlier one."""
    generator = torch.Generator().manual_seed(hash((decoding.seed, step)))
    return torch.rand(length, 2, decoding.candidates, generator=generator).permute(1, 2, 0)
