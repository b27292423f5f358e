"""ClipCap (Mokady et al. 2021), the autoregressive baseline, on VCC-DiffNet's backbone and GPT-2.

Shapes: B images, R captions of L tokens, P the length of the prefix, d the width.
"""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from geodit.diffusion.decoding import Decoding
from geodit.diffusion.drawing import draw_tokens
from geodit.diffusion.losses import masked_loss
from geodit.diffusion.sampler import Sample, draws
from geodit.models.captioner import Captioner, CaptionerConfig
from geodit.models.gpt2 import GPT2
from geodit.models.hub import Source
from geodit.models.projector import Standardising
from geodit.tasks.vocabulary import Vocabulary


class ClipCapConfig(CaptionerConfig):
    """``prefix``: how many embeddings stand for the image."""

    prefix: PositiveInt = 10

    @property
    def summary(self) -> str:
        return f"ClipCap, {super().summary}, autoregressive"


class MappingNetwork(Standardising):
    """An MLP from the mean of Swin's last map to the prefix [B, P, d]."""

    def __init__(self, config: ClipCapConfig, encoder_width: int) -> None:
        super().__init__(config.scene.channels(encoder_width))
        self.last, self.width = config.scene.widths(encoder_width)[-1], config.decoder.width
        out = config.prefix * self.width
        self.mlp = nn.Sequential(nn.Linear(self.last, out // 2), nn.Tanh(), nn.Linear(out // 2, out))

    def forward(self, features: Tensor, dropout: float = 0) -> Tensor:
        mean = self.scaled(features.mean(dim=1, keepdim=True), dropout)[:, 0, -self.last :]
        return self.mlp(mean).unflatten(1, (-1, self.width))


class ClipCap(Captioner):
    """GPT-2 continues the prefix from left to right."""

    def __init__(self, config: ClipCapConfig, encoder_width: int, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.projector = MappingNetwork(config, encoder_width)
        self.core = GPT2(config.decoder, len(vocabulary), config.prefix + config.lengths.caption)

    def load_pretrained(self, gpt2: Source) -> None:
        self.core.load_pretrained(gpt2)

    def loss(self, visual: Tensor, owners: Tensor, targets: Tensor, blank: Tensor) -> Tensor:
        counts = (targets != self.vocabulary.end).sum(dim=1, keepdim=True)
        scored = torch.arange(targets.size(1), device=targets.device) <= counts
        longest = int(scored.sum(dim=1).max())
        words = self.core.wte(targets[:, : longest - 1])
        hidden, _ = self.core(torch.cat([visual.index_select(0, owners).to(words.dtype), words], dim=1))
        logits = self.core.logits(hidden[:, -longest:][scored[:, :longest]])
        return masked_loss(F.cross_entropy(logits, targets[scored], reduction="none"), scored)

    def fill(self, visual: Tensor, decoding: Decoding, cached: bool = True) -> Sample:
        """One token a pass, until every caption has ended. ``steps`` and ``threshold`` don't apply.

        Unless ``cached``, each pass computes the prefix and all earlier tokens again.
        """
        decoding.refuse_guidance()
        room, end, copies = self.room(decoding), self.vocabulary.end, decoding.candidates
        x, past, tokens, chances = visual.repeat_interleave(copies, dim=0), None, [], []
        noise = draws(decoding, 0, room)[0].repeat(len(visual), 1).to(x.device)
        ended = x.new_zeros(len(x), dtype=torch.bool)
        for step in range(room):
            hidden, cache = self.core(x, past)
            probabilities = self._next(hidden).softmax(dim=1)
            token = draw_tokens(probabilities, noise[:, step], decoding.temperature).masked_fill(ended, end)
            tokens.append(token)
            chances.append(probabilities.gather(1, token[:, None]))
            if (ended := token == end).all():
                break
            word = self.core.wte(token[:, None])
            x, past = (word, cache) if cached else (torch.cat([x, word], dim=1), None)
        rest = (0, room - len(tokens))
        values = F.pad(torch.stack(tokens, dim=1), rest, value=end)
        fixed_at = F.pad(torch.arange(len(tokens), device=x.device) + 1, rest).expand_as(values)
        parts = values, F.pad(torch.cat(chances, dim=1), rest), fixed_at
        return Sample(*(part.unflatten(0, (-1, copies)) for part in parts))

    def beam_search(self, prefix: Tensor, beams: int) -> tuple[list[int], int]:
        """The tokens after one prefix [1, P, d] with the best mean log-probability, and the passes taken."""
        end, size = self.vocabulary.end, len(self.vocabulary)
        x, past = prefix, None
        tokens = prefix.new_zeros(1, 0, dtype=torch.long)
        totals, lengths = torch.zeros(2, 1, device=prefix.device)
        ended = totals > 0
        for _ in range(self.config.lengths.caption):
            hidden, cache = self.core(x, past)
            gains = self._next(hidden).log_softmax(dim=1).masked_fill(ended[:, None], -torch.inf)
            gains[ended, end] = 0
            sums, lengths = totals[:, None] + gains, lengths + ~ended
            best = (sums / lengths[:, None]).flatten().topk(min(beams, sums.numel())).indices
            source, token = best // size, best % size
            tokens = torch.cat([tokens[source], token[:, None]], dim=1)
            totals, lengths, ended = sums.flatten()[best], lengths[source], token == end
            if ended.all():
                break
            x, past = self.core.wte(token[:, None]), [(k[source], v[source]) for k, v in cache]
        return self.vocabulary.written(tokens[0].tolist()), tokens.size(1)

    def _next(self, hidden: Tensor) -> Tensor:
        """The logits [R, vocabulary] after each row's last position."""
        logits = self.core.logits(hidden[:, -1])
        logits[:, self.vocabulary.mask] = -torch.inf
        return logits
