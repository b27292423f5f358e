"""Training from a recipe."""

import hashlib
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

import torch

from geodit.errors import GeoditError
from geodit.files import atomic
from geodit.models.checkpoint import Checkpoint
from geodit.models.hardware import DTYPES, INTEGERS, choose_integers
from geodit.models.integers import quantise
from geodit.models.kinds import Encoder
from geodit.models.tables import Tables
from geodit.progress import console, progress
from geodit.training.beginning import Beginning
from geodit.training.calibrating import calibrate
from geodit.training.curriculum import Curriculum
from geodit.training.features import BATCH, CachedFeatures, Features
from geodit.training.learner import Learner
from geodit.training.measuring import encoder_ranges, with_landmarks
from geodit.training.memory import require_memory
from geodit.training.recipe import BUNDLED, find_recipe, read_recipe
from geodit.training.run import Run, open_run, read_run
from geodit.training.schedule import Stage
from geodit.training.stage import DivergedError, StageRun
from geodit.training.team import Team

LAST_GOOD = "last-good"
STORAGE = {"fp16": torch.float16, **DTYPES}


def train(
    recipe: str | Path,
    out: str | Path,
    *,
    data: str | Path | None = None,
    micro_batch: int | None = None,
    shard: bool = False,
    device: str | None = None,
    precision: str | None = None,
    overwrite: bool = False,
) -> Path:
    """Train a recipe's model into the folder ``out``, or continue the unfinished run there."""
    path, folder = find_recipe(recipe), Path(out)
    plan, source = read_recipe(path), path.read_bytes()
    if data is None and path.parent == BUNDLED:
        raise GeoditError(f"{recipe}: name the folder of its data sets with --data")
    if micro_batch is not None and not (isinstance(micro_batch, int) and micro_batch > 0):
        raise GeoditError(f"--micro-batch needs a positive whole number, not {micro_batch!r}")
    with Team.gather(device, precision, shard) as team, open_run(folder, overwrite, team) as run:
        plan = plan.in_passes(micro_batch, team.size)
        if team.size > 1:
            sizes = " and ".join(dict.fromkeys(str(stage.micro_batch) for stage in plan.stages))
            how = "share the weights" if team.sharded else "each hold the model"
            console.print(
                f"{team.size} processes {how}; any number gives these weights at micro_batch {sizes}"
            )
        integers = choose_integers(team.device, precision, prepared=plan.int8)
        if precision is None and not overwrite and run.identity.get("precision") in DTYPES:
            integers = False  # a run goes on as it began
        console.print("Reading the data")
        trainer = Trainer(Curriculum(plan, Path(data or path.parent)), team, integers=integers)
        checkpoint = trainer.complete(run, overwrite)
        if team.leads:
            with atomic(folder / "recipe.toml", overwrite=True) as scratch:
                scratch.write_bytes(source)
            checkpoint.save(folder, STORAGE[plan.storage])
    return folder


@dataclass(frozen=True)
class Trainer:
    """Takes runs of one curriculum to their end.

    Attributes:
        parent: The model to start from, in place of the recipe's.
        cache: A folder for the features, in place of the usual one.
        identity: What else must not change during a run.
        integers: Whether the features come from the encoder in int8.
    """

    curriculum: Curriculum
    team: Team
    parent: Checkpoint | None = None
    cache: Path | None = None
    identity: Mapping[str, str] = field(default_factory=dict)
    integers: bool = False

    def complete(self, run: Run, overwrite: bool) -> Checkpoint:
        """The trained model. If the loss diverges, the last saved weights are written as a model."""
        try:
            with torch.random.fork_rng(devices=[]):
                checkpoint = self._train(run, overwrite)
        except DivergedError as error:
            message = f"{error}; lower the learning rate"
        else:
            if self.team.leads:
                checkpoint.manifest = calibrate(checkpoint, self.curriculum, DTYPES[self.team.precision])
                if self.curriculum.recipe.landmarks:
                    features = CachedFeatures(self._frozen(checkpoint), self.cache)
                    checkpoint.tables = with_landmarks(checkpoint, self.curriculum, features)
            return checkpoint
        saved = read_run(run.folder)  # outside the handler, whose traceback holds the device's memory
        if saved.step and saved.identity == run.identity:
            with torch.random.fork_rng(devices=[]):
                checkpoint = self._train(saved, overwrite, further=False)
            if self.team.leads:
                checkpoint.save(run.folder / LAST_GOOD, STORAGE[self.curriculum.recipe.storage])
            self.team.wait()
            message += f". The model of step {saved.step} is in {run.folder / LAST_GOOD}"
        raise GeoditError(message)

    def _train(self, run: Run, overwrite: bool, further: bool = True) -> Checkpoint:
        """The model at the recipe's end; or, if it is to go no ``further``, as the run's state has it."""
        curriculum, team, recipe = self.curriculum, self.team, self.curriculum.recipe
        beginning = Beginning(curriculum, team.precision, str(run.folder), self.parent)
        checkpoint = beginning.checkpoint
        vocabulary = hashlib.sha256(checkpoint.network.vocabulary.tokenizer.to_str().encode()).hexdigest()
        precision = f"{INTEGERS} and " * self.integers + team.precision
        identity = {"recipe": recipe.digest(), "precision": precision, "data": curriculum.digest()}
        run.adopt({**identity, "vocabulary": vocabulary, **self.identity}, overwrite)
        require_memory(checkpoint, recipe, team)
        checkpoint.encoder.to(team.device)
        if recipe.int8:
            checkpoint.tables = Tables(ranges=encoder_ranges(checkpoint, curriculum))
        frozen = self._frozen(checkpoint)
        if not run.step:
            beginning.initialise(CachedFeatures(frozen, self.cache))
        elif further:
            console.print(f"Continuing from step {run.step} of {recipe.steps}")
        del beginning

        start = run.step
        for first, stage in self._stages():
            last = first + stage.steps
            if start > last or (not further and first >= start):
                continue
            going = further and run.step < last
            features = self._features(stage, checkpoint, frozen) if going else Features(checkpoint.encoder)
            learner = Learner(checkpoint, features, recipe, stage, team)
            steps = StageRun(stage, first, run, learner, curriculum, team)
            if going:
                steps.train()
            learner.finish()
            del steps
        done = checkpoint.manifest.training.model_copy(
            update={"steps": run.step - run.skipped, "integers": self.integers}
        )
        checkpoint.manifest = checkpoint.manifest.model_copy(update={"training": done})
        return checkpoint

    def _stages(self) -> Iterator[tuple[int, Stage]]:
        first = 0
        for stage in self.curriculum.recipe.stages:
            yield first, stage
            first += stage.steps

    def _frozen(self, checkpoint: Checkpoint) -> Encoder:
        """The encoder that fills the cache."""
        if not self.integers or checkpoint.tables.ranges is None:
            return checkpoint.encoder
        quantise(encoder := deepcopy(checkpoint.siglip), checkpoint.tables.ranges)
        return encoder

    def _features(self, stage: Stage, checkpoint: Checkpoint, frozen: Encoder) -> Features:
        """The cache, filled; but fresh features if the encoder learns or a source streams its images."""
        parts = self.curriculum.train, self.curriculum.val
        sources = [part[name] for part in parts for name in stage.batch if name in part]
        features = Features(checkpoint.encoder)
        if "encoder" not in stage.train and not any(source.streams for source in sources):
            features = CachedFeatures(frozen, self.cache)
            for windows, view in enumerate(checkpoint.manifest.model.views):
                crops = (crop for each in sources if each.windows == windows for crop in each.crops)
                missing = features.missing(crops, view)
                self.team.wait()  # so that all share out the same list
                batches = [missing[start : start + BATCH] for start in range(0, len(missing), BATCH)]
                own = [crop for batch in batches[self.team.rank :: self.team.size] for crop in batch]
                with progress("Encoding windows" if windows else "Encoding images", len(own)) as advance:
                    features.fill(own, view, advance)
                self.team.wait()
        for name in stage.batch:
            self.curriculum.train[name].prepare(checkpoint, features)
        return features
