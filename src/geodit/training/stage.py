"""One stage of training."""

import math
from collections import defaultdict
from statistics import mean

import torch

from geodit.errors import GeoditError
from geodit.progress import console, progress
from geodit.training.curriculum import Curriculum
from geodit.training.curve import write_curve
from geodit.training.learner import Learner
from geodit.training.run import Run
from geodit.training.schedule import Stage
from geodit.training.sharding import held_like
from geodit.training.team import Team

RECORD_EVERY = 25
VALIDATION_BATCH = 32


class DivergedError(GeoditError):
    """A loss or a gradient is not finite."""


def learning_rate(stage: Stage, step: int) -> float:
    """A linear rise to the peak, then half a cosine towards zero. ``step`` counts from 0."""
    rise = math.ceil(stage.warm_up * stage.steps)
    if step < rise:
        return stage.learning_rate * (step + 1) / rise
    return stage.learning_rate * (1 + math.cos(math.pi * (step - rise) / (stage.steps - rise))) / 2


class StageRun:
    """Takes a run through what is left of a stage that begins at its step ``first``."""

    def __init__(
        self, stage: Stage, first: int, run: Run, learner: Learner, curriculum: Curriculum, team: Team
    ):
        self._stage, self._first, self._run = stage, first, run
        self._learner, self._curriculum, self._team = learner, curriculum, team
        self._last = first + stage.steps
        self._best: dict[str, torch.Tensor] = {}
        if run.step > first:
            learner.set_weights(run.take("model"))
            learner.set_moments(run.take("optimiser"))
            own = learner.weights()
            self._best = {name: held_like(tensor, own[name]) for name, tensor in run.take("best")}

    def train(self) -> None:
        stage, run, recipe = self._stage, self._run, self._curriculum.recipe
        recent: dict[str, list[float]] = defaultdict(list)
        if stage.stop and run.step == self._first:
            self._keep_if_best(self._validate())
        with progress(f"Stage {stage.name}", stage.steps, run.step - self._first) as advance:
            while run.step < self._last:
                step = run.step - self._first
                lessons = self._curriculum.lessons(stage, step)
                losses = self._learner.step(lessons, run.step, learning_rate(stage, step))
                run.step += 1
                if losses is None:
                    raise self._diverged()
                advance(1)
                for name, loss in losses.items():
                    recent[name].append(loss)
                saving = run.step % recipe.save_every == 0 or run.step == self._last
                checking = stage.stop and ((step + 1) % stage.stop.every == 0 or run.step == self._last)
                if saving or checking or run.step % RECORD_EVERY == 0:
                    means = {name: mean(recent.pop(name)) for name in losses}
                    run.history.append({"step": run.step, "train": means})
                if saving or checking:
                    val = run.history[-1]["val"] = self._validate()
                    shown = val or run.history[-1]["train"]
                    figures = ", ".join(f"{name} {loss:.3f}" for name, loss in shown.items())
                    line = f"Step {run.step} of {recipe.steps}, {'val' if val else 'train'} loss: {figures}"
                    if checking:
                        line += self._check(val)
                    if saving or run.step == self._last:
                        self._save()
                    console.print(line)

    def _check(self, val: dict[str, float]) -> str:
        """End the stage with its best weights if it is over or has stopped improving, and say so."""
        run, stop = self._run, self._stage.stop
        self._keep_if_best(val)
        assert run.best is not None and stop is not None
        best = run.best[0]
        if run.step < self._last and run.step - best < stop.patience * stop.every:
            return ""
        self._learner.set_weights(iter(self._best.items()))
        run.step, run.best, self._best = self._last, None, {}
        run.skipped += self._last - best
        return f"; stopping with the weights of step {best}, the best"

    def _keep_if_best(self, val: dict[str, float]) -> None:
        total = sum(self._curriculum.recipe.data[name].weight * loss for name, loss in val.items())
        if self._run.best is None or total < self._run.best[1]:
            self._run.best = self._run.step, total
            self._best = {name: tensor.clone() for name, tensor in self._learner.weights().items()}

    def _validate(self) -> dict[str, float]:
        """Each source's loss on its validation lessons, under the same masks each time."""
        losses, size = {}, self._stage.micro_batch or VALIDATION_BATCH
        for name in (name for name in self._stage.batch if name in self._curriculum.val):
            torch.manual_seed(0)
            lessons = self._curriculum.validation(name)
            batches = (lessons[start : start + size] for start in range(0, len(lessons), size))
            total = sum(self._learner.measure({name: each})[name].item() * len(each) for each in batches)
            losses[name] = total / len(lessons)
        # Their mean, so that all processes decide alike even where their devices round differently.
        agreed = [total / self._team.size for total in self._team.total([*losses.values()])]
        if not all(map(math.isfinite, agreed)):
            raise self._diverged()
        return dict(zip(losses, agreed, strict=True))

    def _save(self) -> None:
        learner, run = self._learner, self._run
        run.save({"model": learner.weights(), "optimiser": learner.moments(), "best": self._best}, self._team)
        if self._team.leads:
            write_curve(run.history, run.folder)

    def _diverged(self) -> DivergedError:
        return DivergedError(f"{self._run.folder}: the loss diverged at step {self._run.step}")
