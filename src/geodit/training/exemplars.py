"""Consensus in advance: for each training image, the captions that it and its look-alikes agree on.

People's captions of one image differ widely, and a parallel decoder that learns them all mixes their
words. Learning the exemplars instead gives in one greedy draw what consensus decoding finds in many.
"""

from collections.abc import Sequence

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from geodit.diffusion.consensus import agreement
from geodit.settings import Settings
from geodit.tasks.vocabulary import Vocabulary


class Exemplars(Settings):
    """How exemplars are chosen.

    Attributes:
        count: How many an image gets.
        neighbours: How many look-alikes offer their captions and have a vote.
        own_vote: The share of the vote that the image's own captions have.
        sharpness, ridge: Of the kernel ridge regression that shares the rest among the neighbours.
    """

    count: PositiveInt = 4
    neighbours: PositiveInt = 64
    own_vote: float = Field(0.3, ge=0, le=1)
    sharpness: PositiveFloat = 2
    ridge: PositiveFloat = 0.7


def choose_exemplars(
    config: Exemplars,
    features: Tensor,
    references: Sequence[Sequence[str]],
    vocabulary: Vocabulary,
    rarity: Tensor,
    length: int,
) -> list[list[str]]:
    """The exemplars of N images from their features [N, D] and references. All fit a canvas of ``length``."""
    vectors = standardised(features, features)
    tokens = {text: vocabulary.encode(text) for text in {text for texts in references for text in texts}}
    chosen = []
    for block in torch.arange(len(vectors)).split(256):
        likeness = (vectors[block] @ vectors.T).scatter(1, block[:, None], 2)  # each image comes first
        nearest = likeness.topk(min(config.neighbours + 1, len(vectors))).indices
        kernel = (config.sharpness * (vectors[nearest] @ vectors[nearest].mT - 1)).exp()
        shares = torch.linalg.solve(
            kernel[:, 1:, 1:] + config.ridge * torch.eye(kernel.size(1) - 1), kernel[:, 1:, 0]
        )
        shares = F.pad((1 - config.own_vote) * shares, (1, 0), value=config.own_vote)
        for images, image_shares in zip(nearest.tolist(), shares.tolist(), strict=True):
            votes: dict[str, float] = {}
            for image, share in zip(images, image_shares, strict=True):
                for text in references[image]:
                    votes[text] = votes.get(text, 0) + share / len(references[image])
            texts = list(votes)
            merit = agreement([tokens[text] for text in texts], rarity) @ np.array([*votes.values()])
            ranked = [texts[index] for index in np.argsort(-merit, kind="stable")]
            chosen.append(([text for text in ranked if len(tokens[text]) < length] or ranked)[: config.count])
    return chosen


def standardised(features: Tensor, population: Tensor) -> Tensor:
    """Unit vectors [N, D] in which each channel counts alike across the population."""
    spread, centre = torch.std_mean(population, dim=0, correction=0)
    return F.normalize((features - centre) / spread.clamp(min=1e-6))
