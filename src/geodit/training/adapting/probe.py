"""A user's scene classes as a linear probe on the frozen encoder, which a dozen images a class can fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F

from geodit.datasets import Example
from geodit.models.siglip import SigLIP, View
from geodit.progress import console, progress
from geodit.training.crops import Crop
from geodit.training.features import CachedFeatures

TURNS, CROPS = (0, 3, 5), 400
"""Images are seen in as many of these turns as make no more than so many crops."""
RIDGES = (3.0, 1.0, 0.3, 0.1, 0.03)
SHARPNESS = torch.logspace(0, 1.6, 33)
"""The factors that may turn a ridge regression's outputs into logits."""


def probe_view(encoder: SigLIP) -> View:
    """The whole tower at its own size: the means of two deep layers, and the pooled output."""
    depth = len(encoder.layers)
    return View(
        size=encoder.shape.image_size,
        layers=tuple({max(2 * depth // 3, 1): 0, depth: 0}),
        grid=1,
        pooled=True,
    )


@dataclass(frozen=True)
class Encoded:
    """Features [N, turns, channels] of images, and their classes as rows of 0 and 1 [N, classes]."""

    features: Tensor
    classes: Tensor

    @classmethod
    def of(
        cls, examples: Sequence[Example], labels: Sequence[str], cache: CachedFeatures, view: View
    ) -> Self:
        turns = TURNS[: max(CROPS // len(examples), 1)]
        crops = [Crop(example.image, example.region, turn) for example in examples for turn in turns]
        missing = cache.missing(crops, view)
        with progress("Encoding images", len(missing)) as advance:
            cache.fill(missing, view, advance)
        classes = F.one_hot(torch.tensor([labels.index(each.answers[0]) for each in examples]), len(labels))
        return cls(cache(crops, view).float().cpu().view(len(examples), len(turns), -1), classes.float())

    def __getitem__(self, rows: slice) -> "Encoded":
        return Encoded(self.features[rows], self.classes[rows])


def fit(data: Encoded, ridge: float) -> Tensor:
    """Weights and a bias [classes, channels + 1] by ridge regression, in which every class counts alike."""
    turns = data.features.size(1)
    x, y = data.features.flatten(0, 1).double(), data.classes.repeat_interleave(turns, dim=0).double()
    weights = (y @ (y.sum(dim=0).mean() / y.sum(dim=0)))[:, None]
    centre, spread = (weights * x).sum(dim=0) / weights.sum(), x.std(dim=0)
    scale = 1 / (spread + 0.1 * spread.mean() + 1e-6)
    scale = scale / ((x - centre) * scale).norm(dim=1).mean().clamp(min=1e-6)
    x, y = (x - centre) * scale * weights.sqrt(), (y - 1 / y.size(1)) * weights.sqrt()
    penalty = ridge * turns * torch.eye(min(x.shape))
    if len(x) < x.size(1):
        slopes = x.T @ torch.linalg.solve(x @ x.T + penalty, y)
    else:
        slopes = torch.linalg.solve(x.T @ x + penalty, x.T @ y)
    slopes = (slopes * scale[:, None]).T
    return torch.cat([slopes, -slopes @ centre[:, None]], dim=1).float()


def choose_fit(train: Encoded, val: Encoded) -> tuple[float, float]:
    """The ridge, weakened until the held-out error stops falling, and the factor that calibrates it."""
    best: tuple[float, float, Tensor] | None = None
    for ridge in RIDGES:
        probe = fit(train, ridge)
        outputs = val.features[:, 0] @ probe[:, :-1].T + probe[:, -1]
        error = float((outputs + 1 / len(probe) - val.classes).square().sum(dim=1).mean())
        console.print(f"Ridge {ridge:g}, val error: {error:.3f}")
        if best and error >= best[0]:
            break
        best = error, ridge, outputs
    assert best is not None
    _, ridge, outputs = best
    # As in Platt's method, a few images that are all right don't prove that none will be wrong.
    doubt = 1 / (len(outputs) + 2)
    surprise = [F.cross_entropy(each * outputs, val.classes, label_smoothing=doubt) for each in SHARPNESS]
    return ridge, float(SHARPNESS[torch.stack(surprise).argmin()])
