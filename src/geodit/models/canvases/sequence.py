"""The paper's box canvas: a sequence of a class and four coordinate tokens for each object."""

import torch
from torch import Tensor
from torch.nn import functional as F

from geodit.models.canvases.geometry import Objects, centres
from geodit.models.canvases.tokens import TokenCanvas

FIELDS = 5
BINS = 112
"""Coordinates are whole multiples of 1 / BINS of a window, from 0 to 1 inclusive."""
SOFTNESS = 1.0
"""The spread, in bins, of a coordinate's target: a near miss costs less than a far one."""


class SequenceCanvas(TokenCanvas):
    """Up to ``capacity`` objects from left to right, then end tokens.

    Token ids are the BINS + 1 coordinates, the classes, the end and the mask, in that order.
    """

    def __init__(self, classes: int, width: int, capacity: int, autoregressive: bool) -> None:
        end = BINS + 1 + classes
        super().__init__(
            end + 2, width, mask=end + 1, end=end, slots=FIELDS * capacity, autoregressive=autoregressive
        )
        self.classes, self.length = classes, FIELDS * capacity
        coordinates = torch.linspace(0, 1, BINS + 1, device=self.wte.weight.device)
        waves = coordinates[:, None] * 16 * torch.randn(width) + 7 * torch.rand(width)
        with torch.no_grad():  # neighbouring coordinates start with like embeddings and readouts
            self.wte.weight[: BINS + 1] = 0.5 * waves.sin()
            self.ff_out.weight[: BINS + 1] = 0.05 * waves.sin()

    def encode(self, truth: Objects) -> Tensor:
        """Tokens [B, length]. Objects past the capacity, the rightmost, are left out."""
        wanted = truth.valid & ~truth.doubtful
        order = centres(truth.corners)[..., 0].masked_fill(~wanted, 2).argsort(dim=1, stable=True)
        corners = (truth.corners.clamp(0, 1) * BINS).round().long()
        tokens = torch.cat([truth.labels[..., None] + BINS + 1, corners], dim=2)
        tokens = tokens.masked_fill(~wanted[..., None], self.end).take_along_dim(order[..., None], dim=1)
        return F.pad(tokens.flatten(1), (0, self.length), value=self.end)[:, : self.length]

    def decode(self, tokens: Tensor, confidence: Tensor) -> tuple[Tensor, Tensor]:
        """Values [B, capacity, 4 + C] as the grid's, and whether each canvas [B] is full.

        A malformed object has no probability. Any other's is that of its class token, times the geometric
        mean of its coordinates' probabilities, these relative to the peak of a soft target.
        """
        tokens, confidence = tokens.unflatten(1, (-1, FIELDS)), confidence.unflatten(1, (-1, FIELDS))
        labels, corners = tokens[..., 0] - BINS - 1, tokens[..., 1:]
        whole = (labels >= 0) & (labels < self.classes) & (corners <= BINS).all(dim=2)
        whole &= (corners[..., 2:] > corners[..., :2]).all(dim=2)
        sharpness = (confidence[..., 1:] * SOFTNESS * (2 * torch.pi) ** 0.5).clamp(max=1).prod(dim=2) ** 0.25
        score = confidence[..., 0] * sharpness * whole
        probabilities = F.one_hot(labels.clamp(0, self.classes - 1), self.classes) * score[..., None]
        return torch.cat([corners / BINS, probabilities], dim=2), tokens[:, -1, 0] != self.end

    def _surprise(self, logits: Tensor, targets: Tensor) -> Tensor:
        ids = torch.arange(logits.size(1), device=logits.device)
        near = (-(((ids - targets[:, None]) / SOFTNESS) ** 2) / 2).exp() * (ids <= BINS)
        soft = torch.where(targets[:, None] <= BINS, near, (ids == targets[:, None]).float())
        return F.cross_entropy(logits, soft / soft.sum(dim=1, keepdim=True), reduction="none")
