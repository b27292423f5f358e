"""Captions and scene labels, beside baselines that use the same features without the core."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from geodit.datasets import Example
from geodit.diffusion.consensus import consensus
from geodit.evaluation.running import Run, labels_of
from geodit.evaluation.scorer import Prediction, score
from geodit.experiments.study import SCENE_SETS, Study, Table, compare
from geodit.progress import progress
from geodit.tasks.vocabulary import normalise
from geodit.training.crops import Crop
from geodit.training.features import CachedFeatures

NEIGHBOURS = 10
RIDGE = 1.0
DECODINGS: dict[str, dict[str, Any]] = {
    "Default decoding": {},
    "Greedy, without redraws": {"redraws": 0},
    "Consensus of 12 candidates, 8 steps": {"candidates": 12, "steps": 8},
    "The paper's decoding": {"plain": True},
}
CAPTION_COLUMNS = ("BLEU-1", "BLEU-4", "ROUGE-L", "CIDEr", "Repeats")


def captions(study: Study) -> Iterator[Table]:
    """Four decodings, and retrieval from the training images of both sets."""
    known = [example for name in SCENE_SETS.values() for example in study.read(name, "caption", "train")]
    vectors, checkpoint = _vectors(study, known), study.model.checkpoint
    for title, name in SCENE_SETS.items():
        examples = study.read(name, "caption")
        rows = compare({row: (study.model, options) for row, options in DECODINGS.items()}, examples)
        retrieved = []
        for nearest in (_vectors(study, examples) @ vectors.T).topk(NEIGHBOURS).indices.tolist():
            texts = [normalise(text) for index in nearest for text in known[index].answers]
            tokens = [*map(checkpoint.network.vocabulary.encode, texts)]
            retrieved.append(Prediction(texts[consensus(tokens, checkpoint.rarity)]))
        rows[f"Retrieval: consensus of the {NEIGHBOURS} nearest images' captions"] = score(
            examples, retrieved
        )
        yield Table(f"{title} {study.split}", CAPTION_COLUMNS, rows)


def scenes(study: Study) -> Iterator[Table]:
    """The core, and a ridge probe trained on each set alone."""
    table = Table(f"Scenes, {study.split}", ("Accuracy", "Calibration error"))
    for title, name in SCENE_SETS.items():
        examples, known = study.read(name, "classify"), study.read(name, "classify", "train")
        labels = labels_of(known)
        runs: dict[str, Run] = {
            f"{title}, among its own labels": (study.model, {"labels": labels}),
            f"{title}, among all of the model's": (study.model, {}),
        }
        table.rows |= compare(runs, examples)
        x, y = (
            _vectors(study, known),
            F.one_hot(torch.tensor([labels.index(each.answers[0]) for each in known])),
        )
        weights = torch.linalg.solve(x.T @ x + RIDGE * torch.eye(x.size(1)), x.T @ y.float())
        guesses = (_vectors(study, examples) @ weights).argmax(dim=1).tolist()
        table.rows[f"{title}, linear probe"] = score(
            examples, [Prediction(labels[index]) for index in guesses]
        )
    yield table


def _vectors(study: Study, examples: Sequence[Example]) -> Tensor:
    """Each image's mean feature, standardised as the projector does it, at unit length."""
    features, projector = (
        CachedFeatures(study.model.checkpoint.encoder),
        study.model.checkpoint.geodit.projector,
    )
    crops, view = [Crop(example.image) for example in examples], projector.config.view
    missing = features.missing(crops, view)
    with progress("Encoding images", len(missing)) as advance:
        features.fill(missing, view, advance)
    means = torch.cat([features([crop], view).float().mean(dim=1) for crop in crops])
    return F.normalize((means - projector.centre) * projector.scale).cpu()
