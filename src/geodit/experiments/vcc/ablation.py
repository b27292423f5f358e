"""VCC-DiffNet's Table 5: the refinement and the enhancement, each on and off, from several seeds."""

from pathlib import Path
from statistics import mean

from geodit.datasets import read_dataset
from geodit.errors import GeoditError, RecipeError
from geodit.evaluation.bootstrap import Metric
from geodit.experiments.study import Table
from geodit.experiments.vcc.measures import COLUMNS, as_published, encode, quality
from geodit.models.checkpoint import MANIFEST
from geodit.predict.model import load
from geodit.training.recipe import Recipe, find_recipe, read_recipe, write_recipe
from geodit.training.run import STATE
from geodit.training.trainer import train

ROWS = {
    "Baseline": {"refine": False, "enhance": False},
    "+Fea-Refine": {"refine": True, "enhance": False},
    "+Inter-Enhance": {"refine": False, "enhance": True},
    "VCC-DiffNet": {"refine": True, "enhance": True},
}
SEEDS = (0, 1, 2)


def ablation(
    recipe: str, data: Path, split: str, out: Path, device: str | None = None, precision: str | None = None
) -> Table:
    """Train each variant of a recipe under ``out``, and score it on UCM with the paper's decoding.

    Finished runs are kept and an unfinished one is continued. A cell holds the seeds' mean and their range.
    """
    plan = read_recipe(find_recipe(recipe))
    if plan.kind != "vcc":
        raise RecipeError(f"{recipe}: is not a recipe of VCC-DiffNet; try vcc-ucm")
    examples = read_dataset(data / "ucm", split=split, task="caption")
    table = Table(f"UCM {split}, mean [least, most] of {len(SEEDS)} seeds", COLUMNS)
    for row, switches in ROWS.items():
        runs = []
        for seed in SEEDS:
            variant = plan.model_copy(update={"seed": seed, "model": plan.model.model_copy(update=switches)})
            folder = out / f"{row.lstrip('+').lower()}-{seed}"
            if not _is_finished(folder, variant):
                write_recipe(variant, path := folder.with_suffix(".toml"))
                train(path, folder, data=data, device=device, precision=precision)
            model = load(folder, device=device, precision=precision)
            runs.append(quality(model, encode(model, examples), examples, as_published(model)))
        values = {column: [scores[column].value for scores in runs] for column in COLUMNS}
        table.rows[row] = {column: Metric(mean(it), min(it), max(it)) for column, it in values.items()}
    return table


def _is_finished(folder: Path, recipe: Recipe) -> bool:
    if (folder / STATE).exists() or not (folder / MANIFEST).exists():
        return False
    if read_recipe(folder / "recipe.toml").digest() != recipe.digest():
        raise GeoditError(f"{folder}: holds a model of another recipe; choose another --out")
    return True
