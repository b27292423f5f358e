"""Quality and latency against the number of steps (VCC-DiffNet's Figures 7 and 8)."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from geodit.evaluation.bootstrap import Metric
from geodit.experiments.study import SCENE_SETS, Study, Table
from geodit.experiments.vcc.measures import Writer, as_published, encode, quality, spaced, time_writers

STEPS = (1, 2, 3, 5, 10, 15, 20, 25)
MEASURES = ("BLEU-4", "CIDEr", "Repeats", "ms")
SENTENCES = 50
"""How many of each data set are timed, unless told."""


def steps(study: Study) -> Iterator[Table]:
    """The paper's decoding with fewer steps, and with more."""
    model, published = study.model, as_published(study.model)
    decodings = {str(count): published.model_copy(update={"steps": count}) for count in STEPS}
    table = Table(f"Steps, {study.split}", [f"{title} {each}" for title in SCENE_SETS for each in MEASURES])
    for title, name in SCENE_SETS.items():
        examples = study.read(name, "caption")
        features = encode(model, examples)
        writers = {row: Writer.sampling(model, features, each) for row, each in decodings.items()}
        for row, timing in time_writers(writers, spaced(len(examples), study.sentences or SENTENCES)).items():
            scores = {**quality(model, features, examples, decodings[row]), "ms": Metric(timing.decoder)}
            table.rows[row] = {**table.rows.get(row, {}), **{f"{title} {m}": scores[m] for m in MEASURES}}
    table.figure = _plot(table)
    yield table


def _plot(table: Table) -> Figure:
    figure = Figure(figsize=(12, 2.7 * len(SCENE_SETS)), layout="constrained")
    for number, column in enumerate(table.columns, start=1):
        metrics = [row[column] for row in table.rows.values()]
        axes = figure.add_subplot(len(SCENE_SETS), len(MEASURES), number, title=column, xlabel="steps")
        axes.plot(STEPS, [metric.value for metric in metrics], "o-")
        if metrics[0].low is not None:
            axes.fill_between(
                STEPS, [m.low or 0 for m in metrics], [m.high or 0 for m in metrics], alpha=0.15
            )
    return figure
