"""Score predictions against examples, whichever model made them."""

from collections.abc import Sequence
from dataclasses import dataclass

from geodit.boxes import Box
from geodit.datasets.example import Example
from geodit.evaluation.bootstrap import Bootstrap, Metric
from geodit.evaluation.captions import caption_metrics

__all__ = ["Metric", "Prediction", "score"]


@dataclass(frozen=True)
class Prediction:
    """A model's answer to one example, with its boxes best first. The empty one is a wrong answer."""

    text: str = ""
    boxes: tuple[Box, ...] = ()
    score: float | None = None


def score(
    examples: Sequence[Example],
    predictions: Sequence[Prediction],
    *,
    resamples: int = 1000,
    seed: int = 0,
    meteor: bool = False,
    bert: bool = False,
) -> dict[str, Metric]:
    """The metrics of the examples' task, by name."""
    bootstrap = Bootstrap([example.image for example in examples], resamples, seed)
    texts = [prediction.text for prediction in predictions]
    samples = caption_metrics(texts, [example.answers for example in examples], bootstrap, meteor)
    return {name: Metric.from_samples(values) for name, values in samples.items()}
