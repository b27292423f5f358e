"""What every experiment has: a model, the data sets, a split, and tables of results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure

from geodit.datasets import Example, Task, read_dataset
from geodit.evaluation.bootstrap import Metric
from geodit.evaluation.running import Run, as_prediction, run_models
from geodit.evaluation.scorer import Prediction, score
from geodit.predict.model import Model

Scores = Mapping[str, Metric]
SCENE_SETS = {"UCM": "ucm", "RSICD": "rsicd"}


@dataclass(frozen=True)
class Study:
    """What an experiment is run on.

    Attributes:
        data: The folder that holds ucm, rsicd and vhr10.
        others: Models to compare with.
        sentences: The most that are timed one by one; None for the experiment's own number.
    """

    model: Model
    data: Path
    split: str
    others: Sequence[Model] = ()
    sentences: int | None = None

    def read(self, name: str, task: Task, split: str | None = None) -> list[Example]:
        return read_dataset(self.data / name, split=split or self.split, task=task)


@dataclass
class Table:
    """Metrics by row and column."""

    title: str
    columns: Sequence[str]
    rows: dict[str, Scores] = field(default_factory=dict)
    figure: Figure | None = None

    def markdown(self) -> str:
        lines = [[self.title, *self.columns], ["---"] * (len(self.columns) + 1)]
        lines += [
            [name, *(_cell(row.get(column)) for column in self.columns)] for name, row in self.rows.items()
        ]
        return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def predict(runs: Mapping[str, Run], examples: Sequence[Example]) -> dict[str, list[Prediction]]:
    results = run_models([*runs.values()], examples)
    return {name: [*map(as_prediction, own)] for name, own in zip(runs, results, strict=True)}


def compare(runs: Mapping[str, Run], examples: Sequence[Example]) -> dict[str, Scores]:
    return {name: score(examples, predictions) for name, predictions in predict(runs, examples).items()}


def _cell(metric: Metric | None) -> str:
    if metric is None:
        return ""
    digits = 2 if 0 < metric.value < 1 and (metric.low or 0) >= 0 else 1
    interval = "" if metric.low is None else f" [{metric.low:.{digits}f}, {metric.high:.{digits}f}]"
    return f"{metric.value:.{digits}f}{interval}"
