"""A checkpoint's tables, measured on a recipe's images."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from geodit.models.checkpoint import Checkpoint
from geodit.models.integers import measure_ranges
from geodit.models.tables import Tables
from geodit.predict.familiarity import likeness
from geodit.predict.tower import embed_labels
from geodit.training.crops import render, sample_crops
from geodit.training.curriculum import Curriculum
from geodit.training.features import BATCH, Features
from geodit.training.sources.base import Source

RANGE_CROPS = 48
"""For each view."""
LANDMARKS = 2048


def encoder_ranges(checkpoint: Checkpoint, curriculum: Curriculum) -> Tensor:
    """What the encoder's layers see of a sample of scenes and of windows, rounded as it will be stored."""
    batches = []
    for windows, view in enumerate(checkpoint.manifest.model.views):
        if crops := sample_crops(curriculum.first_crops(bool(windows)), RANGE_CROPS):
            pixels = torch.from_numpy(np.stack([*render(crops, view.size)]))
            batches += [(batch, view) for batch in pixels.split(BATCH)]
    return measure_ranges(checkpoint.siglip, batches).half().float()


@torch.no_grad()
def with_landmarks(checkpoint: Checkpoint, curriculum: Curriculum, features: Features) -> Tables:
    """The tables of a trained model, with those that tell and handle unfamiliar images."""
    config, projector = checkpoint.geodit.config, checkpoint.geodit.projector

    def summaries(sources: Iterable[Source]) -> Tensor:
        unturned = (replace(crop, turn=0) for each in sources if not each.windows for crop in each.crops)
        crops = sample_crops([*dict.fromkeys(unturned)], LANDMARKS)
        batches = (crops[start : start + BATCH] for start in range(0, len(crops), BATCH))
        return torch.cat(
            [projector.summary(features(each, config.scene.view).cpu().float()) for each in batches]
        )

    trained = summaries(curriculum.train.values())
    origin = trained.mean(dim=0)
    landmarks = F.normalize(trained - origin)
    likenesses = likeness(summaries(curriculum.val.values()), origin, landmarks)
    scenes = checkpoint.manifest.learned.scenes
    meanings = embed_labels(config.encoder, scenes) if scenes and config.scene.pooled else None
    return replace(
        checkpoint.tables, landmarks=landmarks, origin=origin, likenesses=likenesses, meanings=meanings
    )
