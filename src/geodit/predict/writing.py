"""Text from the core: written by the sampler, or chosen from a list."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from torch import Tensor

from geodit.diffusion.consensus import consensus
from geodit.diffusion.decoding import Decoding
from geodit.models.checkpoint import Checkpoint
from geodit.models.core import Prefix
from geodit.models.geodit import GeoDiT
from geodit.predict.results import Token
from geodit.tasks.vocabulary import stutters


@dataclass(frozen=True)
class Written:
    """A text, its tokens, and the probability of the end token after them (None if the canvas was full)."""

    text: str
    trace: tuple[Token, ...]
    ending: float | None

    @property
    def probability(self) -> float:
        return math.prod(token.confidence for token in self.trace) * (self.ending or 1)

    @property
    def mean_confidence(self) -> float:
        return geometric_mean(max(token.confidence, 1e-9) for token in self.trace) if self.trace else 0.0


def write(checkpoint: Checkpoint, prefix: Prefix, length: int, decoding: Decoding) -> list[Written]:
    """A text after each row of the prefix: of several candidates, the one that agrees best with the rest."""
    network, vocabulary = checkpoint.network, checkpoint.network.vocabulary
    filled = network.text.fill(network.core, prefix, decoding.length or length, decoding)
    results = []
    for canvases, steps, confidences in zip(
        filled.values.tolist(), filled.fixed_at.tolist(), filled.confidence.tolist(), strict=True
    ):
        candidates = [vocabulary.written(canvas) for canvas in canvases]
        texts = [vocabulary.decode(tokens) for tokens in candidates]
        best = 0
        if len(candidates) > 1:
            whole = [0 < len(tokens) < len(canvases[0]) for tokens in candidates]
            sound = [ended and not stutters(text) for ended, text in zip(whole, texts, strict=True)]
            best = consensus(candidates, checkpoint.rarity, sound)
        trace = tuple(map(Token, map(vocabulary.piece, candidates[best]), steps[best], confidences[best]))
        results.append(Written(texts[best], trace, next(iter(confidences[best][len(trace) :]), None)))
    return results


def weigh(network: GeoDiT, prefix: Prefix, options: Sequence[str]) -> Tensor:
    """The probability [B, len(options)] of each option as the answer after each row of the prefix."""
    length = max(network.config.lengths.answer, *(len(network.vocabulary.encode(text)) for text in options))
    canvas = network.vocabulary.canvas(options, length).to(prefix.valid.device)
    return network.text.weigh(network.core, prefix, canvas)
