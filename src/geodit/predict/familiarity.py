"""Whether an image is like any that the model learned from. Its own probabilities are as high on either."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from geodit.models.checkpoint import Checkpoint
from geodit.predict.results import Result

NEIGHBOURS = 5
UNFAMILIAR, UNUSUAL = 0.03, 0.1
"""Below the first familiarity a result is doubted, and below the second a caption is written with care."""
DOUBT = "the image is unlike those that the model learned from, so its score is halved"


def likeness(summaries: Tensor, origin: Tensor, landmarks: Tensor) -> Tensor:
    """Each summary's mean cosine [B] to its nearest landmarks."""
    cosines = F.normalize(summaries.float().cpu() - origin) @ landmarks.T
    return cosines.topk(min(NEIGHBOURS, len(landmarks))).values.mean(dim=1)


def familiarity(checkpoint: Checkpoint, features: Tensor) -> Tensor:
    """The share [B] of the validation images that are further from the landmarks; 1 if there are none."""
    tables = checkpoint.tables
    if tables.landmarks is None or tables.origin is None or tables.likenesses is None:
        return torch.ones(len(features))
    own = likeness(checkpoint.geodit.projector.summary(features), tables.origin, tables.landmarks)
    return (tables.likenesses < own[:, None]).float().mean(dim=1)


def doubted(results: list[Result], familiarities: Tensor) -> list[Result]:
    """The results, equally many for each of the B images, with those of unfamiliar ones marked."""
    marked = (familiarities < UNFAMILIAR).repeat_interleave(len(results) // len(familiarities)).tolist()
    return [
        replace(result, score=result.score / 2, notes=(*result.notes, DOUBT)) if mark else result
        for result, mark in zip(results, marked, strict=True)
    ]
