"""The one type that every reader gives."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from geodit.boxes import BBox, Box

Task = Literal["caption", "ask", "classify", "ground", "detect"]


@dataclass(frozen=True)
class Example:
    """One thing to do with one image, and its right answers.

    Attributes:
        image: The image file.
        task: What is asked.
        prompt: The question (ask) or the phrase (ground).
        answers: Every reference caption, the answer, or the scene's label.
        boxes: Every object (detect; none in an empty scene), or those that the phrase refers to (ground).
        region: The part of the image that a caption or question is about, if not the whole.
        split: "train", "val", "test" or another name, where the layout records it.
        kind: The type of the question or phrase, where the layout records or implies it.
    """

    image: Path
    task: Task
    prompt: str = ""
    answers: tuple[str, ...] = ()
    boxes: tuple[Box, ...] = ()
    region: BBox | None = None
    split: str | None = None
    kind: str = ""
