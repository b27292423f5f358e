"""The grounding canvas: one slot for each detected object, saying whether the phrase means it."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from geodit.diffusion.decoding import Decoding
from geodit.diffusion.losses import masked_loss
from geodit.diffusion.noising import draw_masks, draw_rates
from geodit.diffusion.sampler import Proposal, State, sample
from geodit.models.canvases.geometry import centres, sizes
from geodit.models.core import Core, Prefix

YES, MASK = 1, 2
"""The rows of the embedding; 0 is no."""
RANKS = 4
"""Ranks from each end are told apart up to this many."""
MEASURES = 8


class ChoiceCanvas(nn.Module):
    """Chooses among boxes [B, N, 4] in the unit square of their image, padded where ``valid`` is false."""

    def __init__(self, width: int) -> None:
        super().__init__()
        described = MEASURES * (1 + 2 * RANKS)
        self.embed_box = nn.Sequential(nn.Linear(described, width), nn.GELU(), nn.Linear(width, width))
        self.wte = nn.Embedding(3, width)
        self.ff_out = nn.Linear(width, described + 1)
        nn.init.normal_(self.wte.weight, std=0.1)
        nn.init.normal_(self.ff_out.weight, std=0.005)

    def loss(self, core: Core, prefix: Prefix, boxes: Tensor, valid: Tensor, meant: Tensor) -> Tensor:
        """The loss [B] of the true choices ``meant`` [B, N]. Decoding starts blank, so high rates prevail."""
        rates = draw_rates(len(boxes), blank=0.8)
        masked = draw_masks(rates, boxes.size(1)).to(boxes.device) & valid
        logits = self._logits(core, prefix, None, _described(boxes, valid), valid, meant.long(), masked)
        surprise = F.binary_cross_entropy_with_logits(logits[masked], meant[masked].float(), reduction="none")
        return masked_loss(surprise, masked) * boxes.size(1) / valid.sum(dim=1).sqrt()

    def fill(self, core: Core, prefix: Prefix, boxes: Tensor, valid: Tensor, decoding: Decoding) -> Tensor:
        """The probability [B, N] that each box is meant, as it stood when its slot was fixed."""
        described = _described(boxes, valid)

        def denoise(state: State) -> Proposal:
            rows = state.owners
            logits = self._logits(
                core, prefix, rows, described[rows], valid[rows], state.values, state.masked
            )
            confidence = logits.abs().sigmoid()
            settled = confidence >= (decoding.threshold or torch.inf)
            return Proposal((logits > 0).long(), confidence, confidence, settled)

        blank = torch.full(valid.shape, MASK, device=valid.device)
        filled = sample(denoise, blank, decoding.model_copy(update={"candidates": 1}), valid)
        return torch.where(filled.values == YES, filled.confidence, 1 - filled.confidence)[:, 0] * valid

    def _logits(
        self,
        core: Core,
        prefix: Prefix,
        owners: Tensor | None,
        described: Tensor,
        valid: Tensor,
        tokens: Tensor,
        masked: Tensor,
    ) -> Tensor:
        dtype, gist = prefix.embeddings.dtype, prefix.gist_for(owners)
        x = self.embed_box(described.to(dtype)) + self.wte(tokens.masked_fill(masked, MASK)).to(dtype)
        # The core says how much each of a box's measures counts, which it learns far sooner than a verdict.
        weights = self.ff_out(core(x + gist, prefix, owners, valid=valid, order="set") + gist).float()
        return weights[..., 0] + (weights[..., 1:] * described).sum(dim=2)


def _described(boxes: Tensor, valid: Tensor) -> Tensor:
    """Each box's place and size, and its rank among the others by each of them, from either end."""
    x, y = (2 * centres(boxes) - 1).unbind(dim=2)
    size = sizes(boxes).log().sum(dim=2) / 4 + 1
    measures = torch.stack([x, y, size, x + y, x - y, x.hypot(y), (6 * x).tanh(), (6 * y).tanh()], dim=2)
    ranks = []
    for signed in (measures, -measures):
        order = signed.masked_fill(~valid[..., None], torch.inf).argsort(dim=1, stable=True).argsort(dim=1)
        ranks.append(F.one_hot(order.clamp(max=RANKS), RANKS + 1)[..., :RANKS].flatten(2))
    return torch.cat([measures, *ranks], dim=2)
