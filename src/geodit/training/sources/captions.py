"""Lessons from captions and from scene labels."""

from collections.abc import Iterable
from random import Random
from typing import Literal

import torch
from pydantic import Field, PositiveInt

from geodit.errors import DataError
from geodit.models.checkpoint import Checkpoint
from geodit.tasks import prompts
from geodit.tasks.vocabulary import normalise, stutters
from geodit.training.exemplars import Exemplars, choose_exemplars
from geodit.training.features import Features
from geodit.training.lessons import TextLesson
from geodit.training.sources.base import Context, DataFile, TurnedData, TurnedSource


class CaptionData(TurnedData, DataFile):
    """Images with captions.

    Attributes:
        texts: How many captions share one image's features in a step.
        as_region: The share of lessons that present the image as a region of a larger one.
        exemplars: If given, these are learned in place of each image's own captions.
    """

    lessons: Literal["captions"]
    texts: PositiveInt = 1
    as_region: float = Field(0, ge=0, le=1)
    exemplars: Exemplars | None = None

    def source(self, context: Context) -> "Captions":
        return Captions(self, context)


class Captions(TurnedSource):
    def __init__(self, data: CaptionData, context: Context) -> None:
        usable = [
            (example, texts)
            for example in context.read(data, "caption")
            if (texts := [text for text in map(normalise, example.answers) if text and not stutters(text)])
        ]
        if not usable:
            raise DataError(f"{data.path}: has no caption with a word in it")
        super().__init__(data, context, [example for example, _ in usable])
        self.data = data
        self.references = [texts for _, texts in usable]
        self.skills = ("caption", "region") if any(each.region for each in self.examples) else ("caption",)
        self._taught = self.references

    def prepare(self, checkpoint: Checkpoint, features: Features) -> None:
        if self.data.exemplars:
            view, crops = checkpoint.manifest.model.scene.view, len(self.turns)
            each_image = (self.crops[start : start + crops] for start in range(0, len(self.crops), crops))
            with torch.no_grad():
                means = torch.stack(
                    [features(own, view).float().mean(dim=(0, 1)).cpu() for own in each_image]
                )
            self._taught = choose_exemplars(
                self.data.exemplars,
                means,
                self.references,
                checkpoint.network.vocabulary,
                checkpoint.rarity,
                self.lengths.caption,
            )

    def lesson(self, index: int, rng: Random) -> TextLesson:
        example, texts = self.examples[index], self._taught[index]
        prompt = prompts.REGION if example.region or rng.random() < self.data.as_region else prompts.CAPTION
        answers = (rng.sample(texts, len(texts)) * self.data.texts)[: self.data.texts]
        return TextLesson(self.crop(example, rng), prompt, tuple(answers), self.lengths.caption)

    def texts(self) -> Iterable[str]:
        return (text for texts in self.references for text in texts)


class SceneData(TurnedData, DataFile):
    """Images with a scene label."""

    lessons: Literal["scenes"]

    def source(self, context: Context) -> "Scenes":
        return Scenes(self, context)


class Scenes(TurnedSource):
    skills = ("classify",)

    def __init__(self, data: SceneData, context: Context) -> None:
        super().__init__(data, context, context.read(data, "classify"))
        self._labels = [prompts.scene_label(example.answers[0]) for example in self.examples]
        self.scenes = tuple(sorted({*self._labels}))

    def lesson(self, index: int, rng: Random) -> TextLesson:
        crop = self.crop(self.examples[index], rng)
        return TextLesson(crop, prompts.CLASSIFY, (self._labels[index],), self.lengths.answer, blank=1)

    def texts(self) -> Iterable[str]:
        return self._labels
