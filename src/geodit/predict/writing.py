"""Text from the core: written by the sampler, or chosen from a list."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from torch import Tensor

from geodit.diffusion.consensus import consensus, strangeness
from geodit.diffusion.decoding import Decoding
from geodit.diffusion.sampler import Sample
from geodit.models.captioner import Captioner
from geodit.models.checkpoint import Checkpoint
from geodit.models.core import Prefix
from geodit.models.geodit import GeoDiT
from geodit.predict.results import Token
from geodit.tasks import prompts
from geodit.tasks.vocabulary import stutters

BROKEN = 1000
"""The faults of a text that stutters, is empty or is cut short: more than any amount of odd wording."""
UNFINISHED = 3
"""The faults of stopping at a word that ends no caption: as many as one odd join makes."""
REDRAW_TEMPERATURE = 0.8
CAREFUL = 0.97
"""The least threshold for an unusual image, whose likely words may belong to different sentences."""


@dataclass(frozen=True)
class Written:
    """A text, its tokens, and the probability of the end token after them (None if the canvas was full)."""

    text: str
    trace: tuple[Token, ...]
    ending: float | None
    sound: bool

    @property
    def probability(self) -> float:
        return math.prod(token.confidence for token in self.trace) * (self.ending or 1)

    @property
    def mean_confidence(self) -> float:
        return geometric_mean(max(token.confidence, 1e-9) for token in self.trace) if self.trace else 0.0


def write(
    checkpoint: Checkpoint, prefix: Prefix, length: int, decoding: Decoding, familiar: bool = False
) -> list[Written]:
    """A text after each row of the prefix."""
    network = checkpoint.geodit
    filled = network.text.fill(network.core, prefix, decoding.length or length, decoding)
    return _best(checkpoint, filled, decoding, familiar)


def _best(checkpoint: Checkpoint, filled: Sample, decoding: Decoding, familiar: bool) -> list[Written]:
    """Of each input's soundest candidates, the one that agrees best with all.

    With ``familiar``, wording that the training captions lack is a fault too. A threshold can fix one word in
    two neighbouring places at once; it is then written once.
    """
    vocabulary, results, mend = checkpoint.network.vocabulary, [], decoding.threshold is not None
    for canvases, steps, confidences in zip(
        filled.values.tolist(), filled.fixed_at.tolist(), filled.confidence.tolist(), strict=True
    ):
        whole = [vocabulary.written(canvas) for canvas in canvases]
        places = [vocabulary.unrepeated(tokens) if mend else range(len(tokens)) for tokens in whole]
        candidates = [[tokens[place] for place in own] for tokens, own in zip(whole, places, strict=True)]
        texts = [vocabulary.decode(tokens) for tokens in candidates]
        faults = strangeness(candidates, checkpoint.rarity) if familiar else [0] * len(texts)
        for index, (tokens, text) in enumerate(zip(candidates, texts, strict=True)):
            faults[index] += BROKEN * (stutters(text) or not 0 < len(whole[index]) < len(canvases[0]))
            faults[index] += UNFINISHED * (familiar and bool(tokens) and not checkpoint.endings[tokens[-1]])
        best = consensus(candidates, checkpoint.rarity, faults) if len(candidates) > 1 else 0
        fixed = [*map(Token, map(vocabulary.piece, whole[best]), steps[best], confidences[best])]
        ending = next(iter(confidences[best][len(fixed) :]), None)
        trace = tuple(fixed[place] for place in places[best])
        results.append(Written(texts[best], trace, ending, sound=not faults[best]))
    return results


def with_care(decoding: Decoding) -> Decoding:
    return decoding.model_copy(update={"threshold": decoding.threshold and max(decoding.threshold, CAREFUL)})


def captioner(checkpoint: Checkpoint, prompt: str) -> Checkpoint:
    """The expert in a user's own captions, if it learned this kind; otherwise the model."""
    expert = checkpoint.experts.get("caption", checkpoint)
    return expert if prompt == prompts.CAPTION or "region" in expert.manifest.learned.skills else checkpoint


def write_captions(
    checkpoint: Checkpoint, features: Tensor, asked: Sequence[str], decoding: Decoding, strange: Tensor
) -> list[Written]:
    """A caption for each image's features [B, N, channels], after the prompt that it is ``asked`` with.

    Those that are ``strange`` [B] are written more slowly.
    """
    texts: dict[int, Written] = {}
    ways = [*zip(asked, (with_care(decoding) if odd else decoding for odd in strange.tolist()), strict=True)]
    for prompt, own in set(ways):
        rows = [index for index, way in enumerate(ways) if way == (prompt, own)]
        writer = captioner(checkpoint, prompt)
        visual = writer.network.projector(features)[rows]
        texts |= dict(zip(rows, _captions(writer, visual, prompt, own), strict=True))
    return [texts[index] for index in range(len(asked))]


def _captions(checkpoint: Checkpoint, visual: Tensor, prompt: str, decoding: Decoding) -> list[Written]:
    """Captions for visual tokens [B, N, d]. An unsure model mixes sentences, so unsound ones are redrawn."""

    def attempt(rows: Tensor, decoding: Decoding) -> list[Written]:
        if isinstance(checkpoint.network, Captioner):
            return _best(checkpoint, checkpoint.network.fill(rows, decoding), decoding, familiar=True)
        prefix = checkpoint.network.prefix([prompt] * len(rows), rows)
        length = checkpoint.manifest.model.lengths.caption
        return write(checkpoint, prefix, length, decoding, familiar=prompt == prompts.CAPTION)

    texts = attempt(visual, decoding)
    unsound = [index for index, text in enumerate(texts) if not text.sound]
    if unsound and decoding.redraws > decoding.candidates:
        drawn = decoding.model_copy(
            update={"candidates": decoding.redraws, "temperature": REDRAW_TEMPERATURE}
        )
        for index, text in zip(unsound, attempt(visual[unsound], drawn), strict=True):
            texts[index] = text
    return texts


def weigh(network: GeoDiT, prefix: Prefix, options: Sequence[str]) -> Tensor:
    """The probability [B, len(options)] of each option as the answer after each row of the prefix."""
    length = max(network.config.lengths.answer, *(len(network.vocabulary.encode(text)) for text in options))
    canvas = network.vocabulary.canvas(options, length).to(prefix.valid.device)
    return network.text.weigh(network.core, prefix, canvas)
