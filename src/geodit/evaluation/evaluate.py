"""Run a model on examples and score it."""

from collections.abc import Sequence
from typing import Unpack

from geodit.datasets import Example
from geodit.evaluation.leakage import find_leaks
from geodit.evaluation.report import Report
from geodit.evaluation.running import as_prediction, run_models
from geodit.evaluation.scorer import score, task_of
from geodit.predict.model import Model
from geodit.predict.options import Options, resolve


def evaluate(
    model: Model,
    examples: Sequence[Example],
    *,
    meteor: bool = False,
    bert: bool = False,
    resamples: int = 1000,
    **options: Unpack[Options],
) -> Report:
    """Score a model on examples of one task, with bootstrap intervals. What it declines counts as wrong."""
    task, defaults = task_of(examples), model.manifest.defaults
    default = {"caption": defaults.caption, "detect": defaults.boxes, "ground": defaults.boxes}.get(task)
    settings = resolve(default or defaults.answer, options).model_dump()
    if task not in ("caption", "classify"):
        settings["min_score"] = model.min_score(options)
    settings |= {"device": str(model.device), "precision": model.precision}
    [results] = run_models([(model, options)], examples)
    notes = []
    if declined := results.count(None):
        notes.append(f"{declined} of {len(examples)} examples were declined, and count as wrong")
    if leaks := find_leaks([example.image for example in examples], model.checkpoint.seen.numpy()):
        notes.append(
            f"the model trained on {len(leaks)} of these images or copies of them, such as {leaks[0]}"
        )
    metrics = score(examples, [*map(as_prediction, results)], resamples=resamples, meteor=meteor, bert=bert)
    return Report.of(examples, model.name, metrics, notes, settings)
