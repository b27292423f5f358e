"""What every source of lessons has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Literal

from pydantic import Field, PositiveFloat

from geodit.datasets import Example, Task
from geodit.models.checkpoint import Checkpoint
from geodit.models.kinds import Config
from geodit.models.manifest import Skill
from geodit.settings import Settings
from geodit.training.crops import TURNS, Crop
from geodit.training.features import Features
from geodit.training.lessons import Lesson


class DataFile(Settings):
    """Annotations, as ``read_dataset`` takes them."""

    path: str
    layout: str | None = None
    images: str | None = None


@dataclass(frozen=True)
class Context:
    """What a source is built from.

    Attributes:
        part: Whether its lessons are for training or for validation.
        seed: Of the draws that it makes once.
        read: The examples of a task in this part of some annotations.
        classes: The detector's classes.
        earlier: The training sources of the entries before it.
        root: The folder that the recipe's paths start from.
    """

    part: Literal["train", "val"]
    seed: str
    read: Callable[[DataFile, Task], list[Example]]
    model: Config
    classes: tuple[str, ...]
    earlier: Mapping[str, "Source"]
    root: Path


class Source(ABC):
    """Numbered lessons, which may differ each time they are drawn.

    Attributes:
        skills: What they teach.
        examples: The annotations that they show the images of.
        crops: Every crop that they can ask for.
        windows: Whether these are seen as windows, not as scenes.
        scenes: The scene labels that they teach.
        classes: The classes of the boxes that they teach to write as text.
        streams: Whether they stay on disk, without ``examples`` or ``crops``; ``digest`` identifies them.
    """

    skills: tuple[Skill, ...] = ()
    examples: Sequence[Example] = ()
    crops: Sequence[Crop] = ()
    windows = False
    scenes: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    streams = False
    digest = ""

    def __len__(self) -> int:
        return len(self.examples)

    @property
    def images(self) -> int:
        return len({example.image for example in self.examples})

    @abstractmethod
    def lesson(self, index: int, rng: Random) -> Lesson: ...

    def prepare(self, checkpoint: Checkpoint, features: Features) -> None:  # noqa: B027 (most have none)
        """Do whatever needs the features, before a stage that draws on this source."""

    def texts(self) -> Iterable[str]:
        """Answers like those that it teaches, for learning the vocabulary."""
        return ()


class Data(Settings):
    """An entry of a recipe's ``data``.

    Attributes:
        split: The split to train on; "all" where the annotations have none.
        val: The split to validate on, if any.
        weight: The weight of its mean loss in a step's sum.
        credit: Who made the data and on what terms, for the checkpoint's record.
    """

    lessons: str
    split: str = "train"
    val: str | None = None
    weight: PositiveFloat = 1
    credit: str = ""

    @abstractmethod
    def source(self, context: Context) -> Source: ...


class TurnedData(Data):
    """``turns``: how many of an image's eight mirrored and rotated forms are trained on."""

    turns: int = Field(1, ge=1, le=TURNS)


class TurnedSource(Source):
    """Lessons on whole images, each in one of its turns."""

    def __init__(self, data: TurnedData, context: Context, examples: Sequence[Example]) -> None:
        self.examples = examples
        self.lengths = context.model.lengths
        self.turns = range(data.turns if context.part == "train" else 1)
        self.crops = [Crop(each.image, each.region, turn) for each in examples for turn in self.turns]

    def crop(self, example: Example, rng: Random) -> Crop:
        return Crop(example.image, example.region, rng.choice(self.turns))
