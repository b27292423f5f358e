"""GeoDiT's two ablations: the remasking strategy (its Table 5) and the number of steps (its Table 6)."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from geodit.datasets import Task
from geodit.experiments.study import Study, Table, compare
from geodit.predict.options import Options

STEPS = (1, 2, 4, 8, 16)
MEASURES: tuple[tuple[str, str, Task, tuple[str, ...]], ...] = (
    ("UCM", "ucm", "caption", ("BLEU-4", "CIDEr")),
    ("RSICD", "rsicd", "caption", ("BLEU-4", "CIDEr")),
    ("VHR-10", "vhr10", "detect", ("mAP@0.5", "mAP@0.5:0.95")),
    ("RSIVQA", "ucm", "ask", ("Accuracy",)),
)


def ablations(study: Study) -> Iterator[Table]:
    """The paper's plain decoding, with one setting changed at a time."""
    settings: dict[str, Options] = {str(steps): {"plain": True, "steps": steps} for steps in STEPS}
    settings["8, random remasking"] = {"plain": True, "remasking": "random"}
    table = Table(f"Steps, {study.split}", [])
    for title, name, task, metrics in MEASURES:
        if task in study.model.manifest.learned.skills:
            shared: Options = {"min_score": 0} if task == "detect" else {}
            runs = {row: (study.model, options | shared) for row, options in settings.items()}
            for row, scores in compare(runs, study.read(name, task)).items():
                table.rows[row] = {**table.rows.get(row, {}), **{f"{title} {m}": scores[m] for m in metrics}}
            table.columns = [*table.columns, *(f"{title} {metric}" for metric in metrics)]
    table.figure = _plot(table)
    yield table


def _plot(table: Table) -> Figure:
    figure = Figure(figsize=(12, 2.7 * -(-len(table.columns) // 4)), layout="constrained")
    for number, column in enumerate(table.columns, start=1):
        *by_steps, random = (row[column] for row in table.rows.values())
        axes = figure.add_subplot(
            -(-len(table.columns) // 4), 4, number, title=column, xlabel="steps", xscale="log"
        )
        axes.plot(STEPS, [metric.value for metric in by_steps], "o-", label="low-confidence remasking")
        axes.fill_between(STEPS, [m.low or 0 for m in by_steps], [m.high or 0 for m in by_steps], alpha=0.15)
        axes.plot([8], [random.value], "x", markersize=9, markeredgewidth=2, label="random remasking")
        axes.set_xticks(STEPS, [*map(str, STEPS)])
        axes.minorticks_off()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    return figure
