"""Fitting scores to the chance of being right."""

from collections import defaultdict
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize

from geodit.evaluation.running import as_prediction, labels_of, run_models
from geodit.evaluation.scorer import calibration_pairs
from geodit.models.checkpoint import Checkpoint
from geodit.models.manifest import Calibration, Manifest, log_odds
from geodit.predict.model import Model
from geodit.training.curriculum import Curriculum

NEW_LABEL = "something else"
"""A label that no model has trained on, which sends them all to the text tower."""
PRIOR = 0.5
"""How strongly a fit is drawn towards leaving the scores alone, which matters when there are few."""


def calibrate(checkpoint: Checkpoint, curriculum: Curriculum, dtype: torch.dtype) -> Manifest:
    """The manifest with a fit for each task and method. Detection is first: other scores build on it."""
    if not curriculum.recipe.calibrate:
        return checkpoint.manifest
    network, encoder = deepcopy(checkpoint.network), checkpoint.encoder
    network.to(encoder.patch_embedding.weight.device, dtype)
    encoder = deepcopy(encoder).to(dtype) if checkpoint.own_encoder else encoder
    manifest = checkpoint.manifest
    for task in ("detect", "ground", "ask", "classify"):
        model = Model(replace(checkpoint, manifest=manifest, network=network.eval(), encoder=encoder))
        pairs = defaultdict(list)
        for data in (data for data in curriculum.recipe.calibrate if data.task == task):
            examples = curriculum.read(data.split, data, data.task)
            keywords: dict[str, Any] = {"min_score": 0} if task == "detect" else {}
            if data.tower:
                keywords["labels"] = [*labels_of(examples), NEW_LABEL]
            [results] = run_models([(model, keywords)], examples)
            for example, result in zip(examples, results, strict=True):
                if result is not None and (result.boxes or task != "ground"):
                    pairs[result.calibration_key(task)].append(
                        calibration_pairs([example], [as_prediction(result)])
                    )
        fits = {key: fit(*map(np.concatenate, zip(*each, strict=True))) for key, each in pairs.items()}
        manifest = manifest.model_copy(update={"calibration": manifest.calibration | fits})
    return manifest


def fit(scores: NDArray[np.float64], correct: NDArray[np.bool_]) -> Calibration:
    """Platt's logistic regression on the scores' log-odds. Its slope stays positive, so their order holds."""
    odds = np.array([log_odds(score) for score in scores])

    def cost(line: NDArray[np.float64]) -> float:
        fitted = line[0] * odds + line[1]
        return float(
            (np.logaddexp(0, fitted) - correct * fitted).sum() + PRIOR * ((line - [1, 0]) ** 2).sum()
        )

    slope, shift = minimize(cost, np.array([1.0, 0.0]), bounds=[(0.05, None), (None, None)]).x
    return Calibration(slope=round(slope, 4), shift=round(shift, 4))
