"""The record of a run's losses."""

import json
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from geodit.files import atomic
from geodit.training.run import Record

COLUMNS = 4


def write_curve(history: Sequence[Record], folder: Path) -> None:
    """Write ``loss.json``, and ``loss.png`` with a panel for each source."""
    names = list(dict.fromkeys(name for record in history for name in record.get("train", ())))
    columns, rows = min(len(names), COLUMNS), -(-len(names) // COLUMNS)
    figure = Figure(figsize=(3.6 * columns, 2.6 * rows), layout="constrained")
    for number, name in enumerate(names, start=1):
        axes = figure.add_subplot(rows, columns, number, xlabel="step", ylabel="loss")
        axes.set_title(name, parse_math=False)
        for part, style in (("train", "-"), ("val", "o-")):
            if points := [(each["step"], each[part][name]) for each in history if name in each.get(part, ())]:
                axes.plot(*zip(*points, strict=True), style, markersize=3, label=part)
        axes.set_ylim(bottom=0)
        axes.legend()
    with atomic(folder / "loss.png", overwrite=True) as scratch:
        figure.savefig(scratch)
    with atomic(folder / "loss.json", overwrite=True) as scratch:
        scratch.write_text(json.dumps(history), encoding="utf-8")
