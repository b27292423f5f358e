"""Lessons from captions and from scene labels."""

from collections.abc import Iterable, Sequence
from random import Random
from typing import Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from geodit.errors import DataError, RecipeError
from geodit.models.checkpoint import Checkpoint
from geodit.tasks import prompts
from geodit.tasks.vocabulary import normalise, stutters
from geodit.training.crops import Crop
from geodit.training.exemplars import Exemplars, choose_exemplars, standardised
from geodit.training.features import Features
from geodit.training.lessons import TextLesson
from geodit.training.sources.base import Context, Data, DataFile, Source, TurnedData, TurnedSource


class CaptionData(TurnedData, DataFile):
    """Images with captions.

    Attributes:
        texts: How many captions share one image's features in a step.
        as_region: The share of lessons that present the image as a region of a larger one.
        blank: The share of captions that are masked entirely. It makes the first pass surer.
        exemplars: If given, these are learned in place of each image's own captions.
    """

    lessons: Literal["captions"]
    texts: PositiveInt = 1
    as_region: float = Field(0, ge=0, le=1)
    blank: float = Field(0, ge=0, le=1)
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
        self.taught = self.references
        self.means: Tensor | None = None

    def prepare(self, checkpoint: Checkpoint, features: Features) -> None:
        if self.data.exemplars and self.means is None:
            self.means = _means(self.crops, len(self.turns), checkpoint, features)
            vocabulary, length = checkpoint.network.vocabulary, self.lengths.caption
            self.taught = choose_exemplars(
                self.data.exemplars, self.means, self.references, vocabulary, checkpoint.rarity, length
            )

    def lesson(self, index: int, rng: Random) -> TextLesson:
        example, texts = self.examples[index], self.taught[index]
        prompt = prompts.REGION if example.region or rng.random() < self.data.as_region else prompts.CAPTION
        answers = (rng.sample(texts, len(texts)) * self.data.texts)[: self.data.texts]
        return TextLesson(
            self.crop(example, rng), prompt, tuple(answers), self.lengths.caption, self.data.blank
        )

    def texts(self) -> Iterable[str]:
        return (text for texts in self.references for text in texts)


class BorrowedData(Data):
    """The crops of one earlier entry, captioned with the exemplars of their look-alikes in others.

    Without it, a model that learns regions on other imagery than captions tells the two tasks apart by
    the look of the image, and describes any unfamiliar scene as a region with an object in it.
    """

    lessons: Literal["borrowed"]
    crops_of: str
    captions_of: tuple[str, ...] = Field(min_length=1)

    def source(self, context: Context) -> "Borrowed":
        lenders = [context.earlier.get(name) for name in self.captions_of]
        usable = [each for each in lenders if isinstance(each, Captions) and each.data.exemplars]
        if self.crops_of not in context.earlier or len(usable) < len(lenders):
            raise RecipeError(
                "crops_of must name an earlier entry, and captions_of earlier ones with exemplars"
            )
        return Borrowed(context.earlier[self.crops_of].crops, usable)


class Borrowed(Source):
    def __init__(self, crops: Sequence[Crop], lenders: Sequence[Captions]) -> None:
        self.crops, self._lenders = crops, lenders
        self._taught: list[list[str]] = []

    def __len__(self) -> int:
        return len(self.crops)

    def prepare(self, checkpoint: Checkpoint, features: Features) -> None:
        for lender in self._lenders:
            lender.prepare(checkpoint, features)
        known = torch.cat([lender.means for lender in self._lenders if lender.means is not None])
        own = _means(self.crops, 1, checkpoint, features)
        likeness = standardised(own, known) @ standardised(known, known).T
        exemplars = [texts for lender in self._lenders for texts in lender.taught]
        self._taught = [exemplars[index] for index in likeness.argmax(dim=1).tolist()]

    def lesson(self, index: int, rng: Random) -> TextLesson:
        answers, length = (rng.choice(self._taught[index]),), self._lenders[0].lengths.caption
        return TextLesson(self.crops[index], prompts.CAPTION, answers, length, blank=0.5)


@torch.no_grad()
def _means(crops: Sequence[Crop], each: int, checkpoint: Checkpoint, features: Features) -> Tensor:
    """The mean feature of every run of ``each`` crops."""
    view = checkpoint.manifest.model.views[0]
    runs = (crops[start : start + each] for start in range(0, len(crops), each))
    return torch.stack([view.mean(features(run, view)).cpu() for run in runs])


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
