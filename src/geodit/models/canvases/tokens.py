"""A canvas of discrete tokens: words, or the paper's sequences of coordinates."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from geodit.diffusion.decoding import Decoding
from geodit.diffusion.drawing import propose_tokens
from geodit.diffusion.losses import masked_loss
from geodit.diffusion.noising import draw_masks, draw_rates
from geodit.diffusion.sampler import Proposal, Sample, State, sample
from geodit.models.core import Core, Prefix


class TokenCanvas(nn.Module):
    """The embedding and readout (GeoDiT's equation 5) of a vocabulary with a mask and an end token.

    The first ``slots`` places get a learned embedding each, and any later ones share the last.
    An ``autoregressive`` canvas is the baseline: the same parameters, trained to predict each token from
    those before it, and filled from left to right. A chat template's ``stop`` token ends a text as well.
    """

    def __init__(
        self,
        size: int,
        width: int,
        mask: int,
        end: int,
        slots: int = 0,
        autoregressive: bool = False,
        stop: int | None = None,
    ) -> None:
        super().__init__()
        self.mask, self.end, self.stop, self.autoregressive = mask, end, stop, autoregressive
        self.wte = nn.Embedding(size, width)
        self.ff_out = nn.Linear(width, size, bias=False)
        self.places = nn.Parameter(0.3 * torch.randn(slots, width)) if slots else None
        nn.init.normal_(self.wte.weight, std=0.3)

    def loss(
        self,
        core: Core,
        prefix: Prefix,
        owners: Tensor | None,
        targets: Tensor,
        weighted: bool,
        blank: Tensor | float = 0,
    ) -> Tensor:
        """The loss [R] of targets [R, L] that are padded with end tokens, with or without the 1/t weight.

        ``blank`` is each row's chance of being masked entirely.
        """
        rates = draw_rates(len(targets), blank=1 if self.autoregressive else blank)
        masked = draw_masks(rates, targets.size(1)).to(targets.device)
        tokens = targets if self.autoregressive else targets.masked_fill(masked, self.mask)
        logits = self._logits(core, prefix, owners, tokens, masked)
        surprise = self._surprise(logits, targets[masked])
        return masked_loss(surprise, masked, rates.to(targets.device) if weighted else None)

    def fill(self, core: Core, prefix: Prefix, length: int, decoding: Decoding) -> Sample:
        """Write ``length`` tokens after each row of the prefix."""
        decoding.refuse_guidance()
        if self.autoregressive:
            decoding = decoding.model_copy(update={"steps": length, "remasking": "low_confidence"})

        def denoise(state: State) -> Proposal:
            proposal = propose_tokens(self._predict(core, prefix, state), state, decoding, self.end)
            if decoding.ends_last and self.stop is not None:
                held = proposal.values == self.stop
                priority, settled = proposal.priority - held.float(), proposal.settled & ~held
                proposal = replace(proposal, priority=priority, settled=settled)
            return self._left_to_right(proposal, state) if self.autoregressive else proposal

        return sample(denoise, self._blank(prefix, length), decoding)

    def weigh(self, core: Core, prefix: Prefix, options: Tensor) -> Tensor:
        """The probability [B, N] of each of N whole answers [N, L], from one pass over a blank canvas."""
        blank = self._blank(prefix, options.size(1))
        logits = self._logits(core, prefix, None, blank, blank == self.mask).unflatten(0, blank.shape)
        each = logits.log_softmax(dim=2).gather(2, options.T.expand(len(blank), -1, -1))
        return each.sum(dim=1).softmax(dim=1)

    def _blank(self, prefix: Prefix, length: int) -> Tensor:
        return torch.full((len(prefix.valid), length), self.mask, device=prefix.valid.device)

    def _surprise(self, logits: Tensor, targets: Tensor) -> Tensor:
        return F.cross_entropy(logits, targets, reduction="none")

    def _embed(self, tokens: Tensor) -> Tensor:
        if self.places is None:
            return self.wte(tokens)
        slots = torch.arange(tokens.size(1), device=tokens.device).clamp(max=len(self.places) - 1)
        return self.wte(tokens) + self.places[slots]

    def _logits(
        self, core: Core, prefix: Prefix, owners: Tensor | None, tokens: Tensor, wanted: Tensor
    ) -> Tensor:
        """Logits [M, vocabulary] at the wanted positions alone."""
        if self.autoregressive:
            tokens = F.pad(tokens[:, :-1], (1, 0), value=self.mask)
        gist = prefix.gist_for(owners)
        x = self._embed(tokens).to(prefix.embeddings.dtype) + gist
        hidden = core(x, prefix, owners, order="causal" if self.autoregressive else "sequence") + gist
        return self.ff_out(hidden[wanted]).float()

    def _predict(self, core: Core, prefix: Prefix, state: State) -> Tensor:
        """Probabilities [M, vocabulary] at the masked positions. Rows that are alike are computed once."""
        rows = torch.cat([state.owners[:, None], state.values.masked_fill(state.masked, self.mask)], dim=1)
        distinct, source = rows.unique(dim=0, return_inverse=True)
        tokens = distinct[:, 1:]
        masked = tokens == self.mask
        logits = self._logits(core, prefix, distinct[:, 0], tokens, masked)
        logits[:, self.mask] = -torch.inf
        index = masked.flatten().cumsum(dim=0).view(masked.shape) - 1
        return logits.softmax(dim=1)[index[source][state.masked]]

    def _left_to_right(self, proposal: Proposal, state: State) -> Proposal:
        """Keep the next token only, or all the rest if it is the end."""
        ended = (proposal.values[:, state.step] == self.end)[:, None].expand_as(state.masked)
        order = -torch.arange(state.masked.size(1), device=ended.device).float().expand_as(ended)
        return replace(
            proposal, values=proposal.values.masked_fill(ended, self.end), priority=order, settled=ended
        )
