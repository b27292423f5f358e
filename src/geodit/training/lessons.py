"""Single items of training, one type for each canvas."""

from dataclasses import dataclass

from geodit.boxes import BBox, Box
from geodit.training.crops import Crop


@dataclass(frozen=True)
class TextLesson:
    """Answers to one prompt, which share its pass through the core. ``crop`` is None for text alone.

    ``blank`` is the chance that an answer is masked entirely. A short one is settled by the first pass,
    so that is the pass to practise. An ``elastic`` canvas grows to hold the longest answer in its
    batch, as in LLaDA's tuning.
    """

    crop: Crop | None
    prompt: str
    answers: tuple[str, ...]
    length: int
    blank: float = 0
    elastic: bool = False


@dataclass(frozen=True)
class WindowLesson:
    """A window's objects, in its unit square.

    Attributes:
        doubtful: Objects too cut or too small to be either required or forbidden.
        unlabelled: Classes that may be there unmarked.
    """

    crop: Crop
    boxes: tuple[Box, ...]
    doubtful: tuple[Box, ...] = ()
    unlabelled: tuple[str, ...] = ()


@dataclass(frozen=True)
class ChoiceLesson:
    """Which of some boxes, in the unit square of their image, a prompt means."""

    prompt: str
    bboxes: tuple[BBox, ...]
    meant: tuple[int, ...]


Lesson = TextLesson | WindowLesson | ChoiceLesson


def canvas_of(lesson: Lesson) -> tuple[object, ...]:
    """What lessons must have in common to share a batch. It starts with their type."""
    if isinstance(lesson, TextLesson):
        return TextLesson, lesson.crop is None, None if lesson.elastic else lesson.length
    return (type(lesson),)
