"""The forward process: tokens are masked independently, at a rate drawn for each sequence."""

import torch
from torch import Tensor

LOWEST_RATE = 1e-3
"""LLaDA's floor on the rate, which bounds the 1/t weight."""


def draw_rates(rows: int, blank: Tensor | float = 0) -> Tensor:
    """Masking rates t [rows], uniform up to 1, but exactly 1 with the chance ``blank``."""
    uniform, chance = torch.rand(2, rows)
    return torch.where(chance < blank, 1, LOWEST_RATE + (1 - LOWEST_RATE) * uniform)


def draw_masks(rates: Tensor, length: int) -> Tensor:
    """Which of [rows, length] positions are masked, each with its row's rate as the chance."""
    return torch.rand(len(rates), length) < rates[:, None]
