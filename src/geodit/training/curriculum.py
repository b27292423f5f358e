"""A recipe's data, and the lessons of each step."""

import hashlib
from array import array
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from random import Random
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from geodit.datasets import Example, Task, read_dataset
from geodit.errors import DataError, RecipeError
from geodit.evaluation.leakage import is_known
from geodit.imagery.fingerprint import fingerprint, fingerprint_table
from geodit.tasks import prompts
from geodit.training.crops import Crop
from geodit.training.instructions.strays import strew
from geodit.training.lessons import Lesson, WindowLesson
from geodit.training.recipe import Recipe
from geodit.training.schedule import Stage
from geodit.training.sources.base import Context, Data, DataFile, Source
from geodit.training.sources.boxes import WindowData

VALIDATION_LESSONS = 128


class Curriculum:
    """The sources of a recipe. Lessons depend on the seed and the step alone, so runs resume exactly.

    Attributes:
        train, val: Sources by the name of their entry.
        classes: The detector's classes.
        recipe: The recipe, with its epochs as steps.
    """

    def __init__(self, recipe: Recipe, root: Path, given: Mapping[str, list[Example]] | None = None) -> None:
        """Examples that are ``given``, by their split, take the place of the recipe's files."""
        self.recipe, self.root, self._given = recipe, root, given
        self._fingerprint = cache(fingerprint)
        self._read: Callable[[str, str | None, str | None, str, Task], list[Example]] = cache(self._read_file)
        kept_out = (each.image for data in recipe.keep_out for each in self.read(data.split, data, data.task))
        self._kept_out = fingerprint_table(map(self._fingerprint, kept_out))
        self._is_kept_out = cache(lambda image: is_known(self._kept_out, self._fingerprint(image)))

        for split in recipe.calibrate:  # so that a wrong path fails now, and not after the last step
            self.read(split.split, split, split.task)
        boxed = [d for d in recipe.data.values() if isinstance(d, WindowData) and not d.empty_scenes]
        examples = (each for data in boxed for each in self.read(data.split, data, "detect"))
        self.classes = tuple(sorted({box.label for example in examples for box in example.boxes}))
        self.train: dict[str, Source] = {}
        for name, data in recipe.data.items():
            self.train[name] = self._source(name, data, "train")
        self.val = {name: self._source(name, data, "val") for name, data in recipe.data.items() if data.val}
        if recipe.keep_out and any(source.streams for source in self.train.values()):
            raise RecipeError("keep_out compares every training image, which streamed data are too large for")
        self.recipe = recipe.in_steps({name: len(source) for name, source in self.train.items()})

    def read(self, split: str, data: DataFile, task: Task) -> list[Example]:
        if self._given is not None:
            return self._given[split]
        return self._read(data.path, data.layout, data.images, split, task)

    def lessons(self, stage: Stage, step: int) -> dict[str, list[Lesson]]:
        """The lessons of a stage's step. Each source is gone through in a new order every epoch."""
        rng = Random(f"{self.recipe.seed} {stage.name} {step}")
        drawn = {}
        for name, count in stage.batch.items():
            size = len(self.train[name])
            places = (divmod(place, size) for place in range(step * count, (step + 1) * count))
            indices = [
                _shuffled(size, f"{self.recipe.seed} {stage.name} {name} {epoch}")[i] for epoch, i in places
            ]
            drawn[name] = [self.train[name].lesson(index, rng) for index in indices]
            if stage.stray_words:
                drawn[name] = [_strewn(lesson, stage.stray_words, rng) for lesson in drawn[name]]
        return drawn

    def validation(self, name: str) -> list[Lesson]:
        """The same lessons each time."""
        source, rng = self.val[name], Random(0)
        return [source.lesson(index, rng) for index in _shuffled(len(source), name)[:VALIDATION_LESSONS]]

    def first_crops(self, windows: bool) -> list[Crop]:
        """The windows or scenes of the first stage with any, so that adding a stage changes nothing."""
        sources = [(name, each) for name, each in self.train.items() if each.windows == windows]
        by_stage = (
            [crop for name, each in sources if name in stage.batch for crop in each.crops]
            for stage in self.recipe.stages
        )
        return next(filter(None, by_stage), [])

    def seen(self) -> NDArray[np.uint8]:
        """The fingerprints of all training images."""
        images = dict.fromkeys(each.image for source in self.train.values() for each in source.examples)
        return fingerprint_table(map(self._fingerprint, images))

    def digest(self) -> str:
        """Identifies the training images and their annotations, wherever they lie."""
        examples = (each for source in self.train.values() for each in source.examples)
        content = repr([(each.prompt, each.answers, each.boxes, each.region) for each in examples])
        content += "".join(source.digest for source in self.train.values())
        return hashlib.sha256(content.encode() + self.seen().tobytes()).hexdigest()

    def _read_file(
        self, path: str, layout: str | None, images: str | None, split: str, task: Task
    ) -> list[Example]:
        folder = self.root / images if images else None
        wanted = None if split == "all" else split
        return read_dataset(self.root / path, split=wanted, layout=layout, images=folder, task=task)

    def _read_for_training(self, split: str, data: DataFile, task: Task) -> list[Example]:
        examples = self.read(split, data, task)
        return [each for each in examples if not self._is_kept_out(each.image)]

    def _source(self, name: str, data: Data, part: Literal["train", "val"]) -> Source:
        read = (
            partial(self._read_for_training, data.split)
            if part == "train"
            else partial(self.read, str(data.val))
        )
        seed = f"{self.recipe.seed} {name}"
        source = data.source(
            Context(part, seed, read, self.recipe.model, self.classes, self.train, self.root)
        )
        if not len(source):
            raise DataError(f"data.{name}: has no lessons to {'train' if part == 'train' else 'validate'} on")
        return source


def _strewn(lesson: Lesson, share: float, rng: Random) -> Lesson:
    if isinstance(lesson, WindowLesson) or lesson.prompt in prompts.ALL or rng.random() >= share:
        return lesson
    return replace(lesson, prompt=strew(lesson.prompt, rng))


@lru_cache(maxsize=64)
def _shuffled(size: int, seed: str) -> Sequence[int]:
    return array("q", Random(seed).sample(range(size), size))
