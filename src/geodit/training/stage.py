"""One stage of training."""

import math
from collections import defaultdict
from statistics import mean

import torch
from accelerate import Accelerator
from torch.optim import AdamW

from geodit.errors import GeoditError
from geodit.models.checkpoint import Checkpoint
from geodit.progress import console, progress
from geodit.training.curriculum import Curriculum
from geodit.training.curve import write_curve
from geodit.training.features import Features
from geodit.training.objective import Objective
from geodit.training.recipe import Stage
from geodit.training.run import Run

RECORD_EVERY = 25
VALIDATION_BATCH = 32


def learning_rate(stage: Stage, step: int) -> float:
    """A linear rise to the peak, then half a cosine towards zero. ``step`` counts from 0."""
    rise = math.ceil(stage.warm_up * stage.steps)
    if step < rise:
        return stage.learning_rate * (step + 1) / rise
    return stage.learning_rate * (1 + math.cos(math.pi * (step - rise) / (stage.steps - rise))) / 2


def train_stage(
    stage: Stage,
    first: int,
    run: Run,
    checkpoint: Checkpoint,
    curriculum: Curriculum,
    features: Features,
    accelerator: Accelerator,
) -> None:
    """Take a run through what is left of a stage that begins at step ``first``."""
    recipe, objective = curriculum.recipe, Objective(checkpoint, features, stage)
    objective, optimiser = accelerator.prepare(objective, _optimiser(objective, stage))
    if run.step > first:
        run.restore_optimiser(optimiser)
    recent: dict[str, list[float]] = defaultdict(list)
    with progress(f"Stage {stage.name}", stage.steps, run.step - first) as advance:
        for step in range(run.step - first, stage.steps):
            torch.manual_seed(hash((recipe.seed, run.step)))
            for group in optimiser.param_groups:
                group["lr"] = group["rate"] * learning_rate(stage, step)
            losses = objective.train()(curriculum.lessons(stage, step))
            total = sum(recipe.data[name].weight * loss for name, loss in losses.items())
            accelerator.backward(total)
            if not accelerator.clip_grad_norm_(objective.parameters(), stage.clip_norm).isfinite():
                raise GeoditError(
                    f"{run.folder}: the loss diverged at step {run.step + 1}; lower the learning rate"
                )
            optimiser.step()
            optimiser.zero_grad()
            run.step += 1
            advance(1)

            for name, loss in losses.items():
                recent[name].append(loss.item())
            saving = run.step % recipe.save_every == 0 or step + 1 == stage.steps
            if saving or run.step % RECORD_EVERY == 0:
                run.history.append(
                    {"step": run.step, "train": {name: mean(recent.pop(name)) for name in losses}}
                )
            if saving:
                record = run.history[-1]
                record["val"] = _validate(objective, curriculum, stage)
                run.save(checkpoint.modules(), optimiser)
                write_curve(run.history, run.folder)
                part = "val" if record["val"] else "train"
                figures = ", ".join(f"{name} {loss:.3f}" for name, loss in record[part].items())
                console.print(f"Step {run.step} of {recipe.steps}, {part} loss: {figures}")


def _optimiser(objective: Objective, stage: Stage) -> AdamW:
    """Freeze all but the stage's parts. Only matrices decay."""
    alike = defaultdict(list)
    for name, parameter in objective.named_parameters():
        part = "encoder" if name.startswith("encoder.") else "projector" if ".projector." in name else "core"
        if parameter.requires_grad_(part in stage.train).requires_grad:
            rate = stage.block_rate if name.startswith("network.core.") else 1
            alike[rate, stage.weight_decay * (parameter.ndim > 1)].append(parameter)
    groups = [{"params": own, "rate": rate, "weight_decay": decay} for (rate, decay), own in alike.items()]
    return AdamW(groups, stage.learning_rate, stage.betas, fused=True)


@torch.no_grad()
def _validate(objective: Objective, curriculum: Curriculum, stage: Stage) -> dict[str, float]:
    """Each source's loss on its validation lessons, under the same masks each time."""
    losses = {}
    for name in (name for name in stage.batch if name in curriculum.val):
        torch.manual_seed(0)
        lessons = curriculum.validation(name)
        batches = [
            lessons[start : start + VALIDATION_BATCH] for start in range(0, len(lessons), VALIDATION_BATCH)
        ]
        losses[name] = sum(objective.eval()({name: b})[name].item() * len(b) for b in batches) / len(lessons)
    return losses
