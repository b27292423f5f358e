"""The forward process: tokens are masked independently, at a rate drawn for each sequence."""

import torch
from torch import Tensor

LOWEST_RATE = 1e-3
"""LLaDA's floor on the rate, which bounds the 1/t weight."""


def draw_rates(rows: int, generator: torch.Generator | None = None) -> Tensor:
    """Masking rates t [rows], uniform up to 1."""
    return LOWEST_RATE + (1 - LOWEST_RATE) * torch.rand(rows, generator=generator)


def draw_masks(rates: Tensor, length: int, generator: torch.Generator | None = None) -> Tensor:
    """Which of [rows, length] positions are masked, each with its row's rate as the chance."""
    return torch.rand(len(rates), length, generator=generator) < rates[:, None]
