"""Training from a recipe."""

import hashlib
from pathlib import Path

import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState

from geodit.errors import GeoditError
from geodit.files import atomic
from geodit.models.checkpoint import Checkpoint
from geodit.models.hardware import DTYPES, choose_device, choose_precision
from geodit.progress import console, progress
from geodit.training.beginning import Beginning
from geodit.training.calibrating import calibrate
from geodit.training.curriculum import Curriculum
from geodit.training.features import CachedFeatures, Features
from geodit.training.recipe import BUNDLED, Stage, find_recipe, read_recipe
from geodit.training.run import open_run
from geodit.training.stage import train_stage


def train(
    recipe: str | Path,
    out: str | Path,
    *,
    data: str | Path | None = None,
    device: str | None = None,
    precision: str | None = None,
    overwrite: bool = False,
) -> Path:
    """Train a model into the folder ``out``, or continue the unfinished run there.

    Args:
        recipe: A TOML file, or the name of a bundled recipe.
        data: The folder that the recipe's paths start from; by default its own.
        overwrite: Replace a finished model in ``out``, or an unfinished run of another recipe.
    """
    path, folder = find_recipe(recipe), Path(out)
    plan, source = read_recipe(path), path.read_bytes()
    if data is None and path.parent == BUNDLED:
        raise GeoditError(f"{recipe}: name the folder of its data sets with --data")
    where = choose_device(device)
    arithmetic = choose_precision(where, precision)
    accelerator = _accelerator(where, arithmetic)
    with open_run(folder, overwrite) as run, torch.random.fork_rng(devices=[]):
        console.print("Reading the data")
        curriculum = Curriculum(plan, Path(data or path.parent))
        beginning = Beginning(curriculum, arithmetic, str(folder))
        checkpoint = beginning.checkpoint
        vocabulary = hashlib.sha256(checkpoint.network.vocabulary.tokenizer.to_str().encode()).hexdigest()
        identity = {"recipe": plan.digest(), "precision": arithmetic, "data": curriculum.digest()}
        run.adopt(identity | {"vocabulary": vocabulary}, overwrite)
        checkpoint.network.to(accelerator.device)
        checkpoint.encoder.to(accelerator.device)
        if run.step:
            console.print(f"Continuing from step {run.step} of {plan.steps}")
            run.restore_model(checkpoint.modules())
        else:
            beginning.initialise(CachedFeatures(checkpoint.encoder))

        first = 0
        for stage in plan.stages:
            if run.step < first + stage.steps:
                features = _features(stage, checkpoint, curriculum)
                for name in stage.batch:
                    curriculum.train[name].prepare(checkpoint, features)
                train_stage(stage, first, run, checkpoint, curriculum, features, accelerator)
                accelerator.free_memory()
            first += stage.steps

        checkpoint.manifest = calibrate(checkpoint, curriculum, DTYPES[arithmetic])
        with atomic(folder / "recipe.toml", overwrite=True) as scratch:
            scratch.write_bytes(source)
        checkpoint.save(folder, torch.float16 if plan.storage == "fp16" else torch.float32)
    return folder


def _accelerator(device: torch.device, precision: str) -> Accelerator:
    AcceleratorState._reset_state(reset_partial_state=True)  # or an earlier run's settings would stand
    if device.type == "cuda" and device.index is not None:
        torch.cuda.set_device(device)
    accelerator = Accelerator(
        cpu=device.type == "cpu", mixed_precision="bf16" if precision == "bf16" else "no"
    )
    if accelerator.num_processes > 1:
        raise GeoditError("training runs in one process; start it without a launcher")
    return accelerator


def _features(stage: Stage, checkpoint: Checkpoint, curriculum: Curriculum) -> Features:
    """Fresh features if the encoder learns in this stage; otherwise the cache, filled."""
    if "encoder" in stage.train:
        return Features(checkpoint.encoder)
    cached, config = CachedFeatures(checkpoint.encoder), checkpoint.manifest.model
    sources = [
        part[name] for part in (curriculum.train, curriculum.val) for name in stage.batch if name in part
    ]
    for windows, view in enumerate(config.views):
        crops = cached.missing(
            (crop for each in sources if each.windows == windows for crop in each.crops), view
        )
        with progress("Encoding windows" if windows else "Encoding images", len(crops)) as advance:
            cached.fill(crops, view, advance)
    return cached
