"""What the default's lossy shortcuts cost, on the same examples with and without them."""

from collections.abc import Iterator

from geodit.datasets import Task
from geodit.evaluation.bootstrap import Metric
from geodit.evaluation.running import labels_of
from geodit.evaluation.scorer import sampled_scores
from geodit.experiments.study import Study, Table, predict
from geodit.models.hardware import choose_precision
from geodit.predict.model import load
from geodit.predict.writing import CAREFUL

MEASURES: dict[str, tuple[str, Task, str]] = {
    "UCM captions": ("ucm", "caption", "CIDEr"),
    "RSICD captions": ("rsicd", "caption", "CIDEr"),
    "UCM scenes": ("ucm", "classify", "Accuracy"),
    "RSICD scenes": ("rsicd", "classify", "Accuracy"),
    "RSIVQA": ("ucm", "ask", "Accuracy"),
    "VHR-10 detection": ("vhr10", "detect", "mAP@0.5"),
    "VHR-10 grounding": ("vhr10", "ground", "Acc@0.5"),
}


def fast_path(study: Study) -> Iterator[Table]:
    """The model as loaded, against it in floating point with every caption at the careful threshold."""
    fast = study.model
    plain = load(fast.name, device=str(fast.device), precision=choose_precision(fast.device))
    table = Table(
        study.split.capitalize(), (f"Plain, {plain.precision}", f"Default, {fast.precision}", "Change, %")
    )
    for title, (name, task, metric) in MEASURES.items():
        examples = study.read(name, task)
        options = {"labels": labels_of(study.read(name, task, "train"))} if task == "classify" else {}
        careful = {"threshold": CAREFUL} if task == "caption" else {}
        runs = predict({"plain": (plain, {**options, **careful}), "fast": (fast, options)}, examples)
        before, after = (sampled_scores(examples, predictions)[metric] for predictions in runs.values())
        cells = map(Metric.from_samples, (before, after, after / before - 1))
        table.rows[f"{title}, {metric}"] = dict(zip(table.columns, cells, strict=True))
    yield table
