"""What a checkpoint says about itself, in ``config.json``."""

import math
from typing import Literal

from pydantic import Field, PositiveInt

from geodit.diffusion.decoding import Decoding
from geodit.models.geodit import GeoDiTConfig
from geodit.models.hardware import Precision
from geodit.models.kinds import ConfigOfKind, Kind
from geodit.models.siglip import View
from geodit.settings import Settings
from geodit.tasks.scales import Ground

FORMAT = 1

Skill = Literal["caption", "region", "ask", "classify", "ground", "detect", "read"]
""""region" is captioning a part of an image; "read" is telling what a question or phrase asks for."""


class Learned(Settings):
    """What a model was taught. It declines the rest."""

    skills: tuple[Skill, ...]
    scenes: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()

    @property
    def tasks(self) -> list[str]:
        """The skills that are calls of their own."""
        return [skill for skill in self.skills if skill not in ("read", "region")]


class Defaults(Settings):
    """How a model runs unless told otherwise.

    Attributes:
        caption: The decoding of captions.
        answer: The decoding of answers, and of the choice among boxes in grounding.
        boxes: The decoding of a window's objects.
        windows: The sides, in an image's pixels, of the windows that cover it, if its resolution is unknown.
        ground: What the model knows of sizes on the ground.
        overlap: The least share of a window that its neighbour repeats.
        min_score: The score below which a box is left out.
        decline_above: The chance of being outside what it learned at which a question or phrase is declined.
        caveats: By class, what the detector is known to miss. Answers about that class carry it as a note.
    """

    caption: Decoding = Decoding()
    answer: Decoding = Decoding()
    boxes: Decoding = Decoding()
    windows: tuple[PositiveInt, ...] = Field((448,), min_length=1)
    ground: Ground = Ground()
    overlap: float = Field(0.3, ge=0, le=0.9)
    min_score: float = Field(0.3, ge=0, le=1)
    decline_above: float = Field(0.5, gt=0, lt=1)
    caveats: dict[str, str] = Field(default_factory=dict)


Expert = Literal["ask", "caption", "detect"]


class Added(Settings):
    """What users' own data added to a model, whose own weights and settings stay as they were.

    Attributes:
        scenes: The probe's labels, as the user spells them.
        view: How the probe sees an image.
        ground: The sizes on the ground of the probe's training images, where they are known.
        side: Their usual side in pixels.
        experts: The tasks that have a tuned copy of the model, each in the subfolder of that name.
        classes: Those of the expert in detection.
        words: Those of the questions that the expert in answering learned.
        digest: Of the probe's and the experts' weights.
    """

    scenes: tuple[str, ...] = ()
    view: View | None = None
    ground: Ground = Ground()
    side: PositiveInt | None = None
    experts: tuple[Expert, ...] = ()
    classes: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    digest: str = ""


class Calibration(Settings):
    """Platt's map from a raw score to the chance of being right."""

    slope: float = 1
    shift: float = 0

    def __call__(self, score: float) -> float:
        return (1 + math.tanh((self.slope * log_odds(score) + self.shift) / 2)) / 2


def log_odds(score: float) -> float:
    score = min(max(score, 1e-6), 1 - 1e-6)
    return math.log(score / (1 - score))


class TrainingData(Settings):
    """One entry of the recipe's data, and how many images it brought."""

    name: str
    lessons: str
    split: str | None
    images: int
    credit: str


class Provenance(Settings):
    """How the weights were made.

    Attributes:
        geodit: The version that trained them.
        precision: The precision, in torch, of the arithmetic.
        integers: Whether the features came from the encoder in int8.
    """

    geodit: str
    precision: Precision
    integers: bool = False
    steps: int
    data: tuple[TrainingData, ...]


class Manifest(Settings):
    """``calibration`` is keyed by task and method, as in "ask/detector"."""

    format: Literal[1] = 1
    kind: Kind = "geodit"
    model: ConfigOfKind
    learned: Learned
    defaults: Defaults = Defaults()
    calibration: dict[str, Calibration] = Field(default_factory=dict)
    training: Provenance
    added: Added = Added()

    @property
    def classes(self) -> tuple[str, ...]:
        """Every class that it can find. An added one replaces its namesake."""
        added = {label.lower() for label in self.added.classes}
        return (*self.added.classes, *(each for each in self.learned.classes if each.lower() not in added))

    @property
    def scenes(self) -> tuple[str, ...]:
        """Those that it chooses among unless told otherwise."""
        return self.added.scenes or self.learned.scenes

    @property
    def spells_boxes(self) -> bool:
        """Whether it writes boxes as text, without a detector."""
        return isinstance(self.model, GeoDiTConfig) and self.model.coordinates

    def calibrated(self, key: str, score: float) -> float:
        """A raw score as the chance of being right; all but unchanged where nothing was fitted."""
        return self.calibration.get(key, Calibration())(score)
