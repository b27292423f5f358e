"""The forward process: tokens are masked independently, at a rate drawn for each sequence.

GeoDiT's rate is continuous. VCC-DiffNet's rises in whole steps, which may also replace tokens.
"""

import torch
from pydantic import Field
from torch import Tensor

from geodit.settings import Settings

LOWEST_RATE = 1e-3
"""LLaDA's floor on the rate, which bounds the 1/t weight."""


def draw_rates(rows: int, blank: Tensor | float = 0) -> Tensor:
    """Masking rates t [rows], uniform up to 1, but exactly 1 with the chance ``blank``."""
    uniform, chance = torch.rand(2, rows)
    return torch.where(chance < blank, 1, LOWEST_RATE + (1 - LOWEST_RATE) * uniform)


def draw_masks(rates: Tensor, length: int) -> Tensor:
    """Which of [rows, length] positions are masked, each with its row's rate as the chance."""
    return torch.rand(len(rates), length) < rates[:, None]


class D3PM(Settings):
    """A chain of steps that each keep, mask or replace a token (VCC-DiffNet's equations 1 to 3).

    After t of T steps a token is masked with the chance t / T. A replacement is uniform over all tokens
    but the mask, so it may be the token itself.

    Attributes:
        steps: T.
        replace: The share of the unmasked tokens that have been replaced rises linearly to this.
    """

    steps: int = Field(20, ge=1, le=1024)
    replace: float = Field(0, ge=0, le=1)

    def step(self, t: Tensor) -> tuple[Tensor, Tensor]:
        """Equation 1's alpha and beta: the chances that step t, from 1, keeps a token, and masks it."""
        (kept_before, masked_before), (kept, masked) = self.after(t - 1), self.after(t)
        return kept / kept_before, (masked - masked_before) / (1 - masked_before)

    def after(self, t: Tensor) -> tuple[Tensor, Tensor]:
        """The closed form: the chances that t steps have left a token alone, and have masked it."""
        rate = t / self.steps
        return (1 - rate) * (1 - self.replace * rate), rate

    def transition(self, t: int, size: int, mask: int) -> Tensor:
        """Q_t [size, size]: row i is where step t takes token i. The mask stays (equation 2)."""
        keep, hide = self.step(torch.tensor(t, dtype=torch.float64))
        matrix = keep * torch.eye(size, dtype=torch.float64) + (1 - keep - hide) / (size - 1)
        matrix[:, mask], matrix[mask] = hide, 0
        matrix[mask, mask] = 1
        return matrix

    def timestep(self, rates: Tensor) -> Tensor:
        """The first step, from 1, by which these shares of the tokens are expected to be masked."""
        return (rates * self.steps - 1e-4).ceil().long().clamp(min=1)

    def corrupt(self, tokens: Tensor, t: Tensor, size: int, mask: int) -> Tensor:
        """A draw of x_t [R, L] from x_0 [R, L] and each row's step [R], in one jump (equation 3)."""
        kept, rates = self.after(t.cpu())
        if self.replace:
            replaced = draw_masks(1 - kept / (1 - rates).clamp(min=1e-9), tokens.size(1))
            others = torch.randint(size - 1, tokens.shape)
            others += others >= mask
            tokens = torch.where(replaced.to(tokens.device), others.to(tokens.device), tokens)
        return tokens.masked_fill(draw_masks(rates, tokens.size(1)).to(tokens.device), mask)
