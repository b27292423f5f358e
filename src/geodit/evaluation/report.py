"""Scores, with all that is needed to repeat them."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from geodit import __version__
from geodit.datasets import Example, Task
from geodit.evaluation.bootstrap import Metric
from geodit.evaluation.predictions import read_predictions
from geodit.evaluation.scorer import score, task_of
from geodit.files import atomic
from geodit.settings import Settings


class Report(Settings):
    """One model's scores on one set of examples.

    Attributes:
        model: The model, or the file of its predictions.
        digest: Identifies the examples, by their images' stems, prompts and references.
        settings: The decoding settings, the seed among them, and the hardware.
    """

    geodit: str = __version__
    model: str
    task: Task
    split: str | None
    examples: int
    digest: str
    settings: dict[str, Any]
    metrics: dict[str, Metric]
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        examples: Sequence[Example],
        model: str,
        metrics: Mapping[str, Metric],
        notes: Sequence[str],
        settings: Mapping[str, Any],
    ) -> Self:
        content = sorted(repr((each.image.stem, each.prompt, each.answers, each.boxes)) for each in examples)
        return cls(
            model=model,
            task=task_of(examples),
            split=", ".join(sorted({example.split for example in examples if example.split})) or None,
            examples=len(examples),
            digest=hashlib.sha256("".join(content).encode()).hexdigest()[:16],
            settings=dict(settings),
            metrics=dict(metrics),
            notes=tuple(notes),
        )

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Write it as JSON."""
        with atomic(Path(path), overwrite=overwrite) as scratch:
            scratch.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")


def score_file(
    predictions: str | Path,
    examples: Sequence[Example],
    *,
    annotations: str | Path | None = None,
    meteor: bool = False,
    bert: bool = False,
    resamples: int = 1000,
) -> Report:
    """Score anyone's prediction file. A malformed or missing row counts as wrong, and gets a note.

    ``annotations`` is the file that the examples came from, which says what numeric ids mean.
    """
    read, notes = read_predictions(
        Path(predictions), examples, annotations=Path(annotations) if annotations else None
    )
    metrics = score(examples, read, resamples=resamples, meteor=meteor, bert=bert)
    return Report.of(examples, str(predictions), metrics, notes, {})
