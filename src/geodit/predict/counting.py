"""Answers that follow from the detector's boxes, so that they agree with ``detect``."""

import math
from collections.abc import Sequence

import numpy as np

from geodit.boxes import BBox, Box
from geodit.tasks import intents
from geodit.tasks.places import describe_places


def answer_from_boxes(intent: str, boxes: Sequence[Box], min_score: float, frame: BBox) -> tuple[str, float]:
    """The answer about one class, and its chance if each box is right with its score, the faint ones too."""
    kept = [box.bbox for box in boxes if box.score >= min_score]
    if intent == intents.ANY:
        none = chance_of_none(boxes)
        return ("yes", 1 - none) if kept else ("no", none)
    counts = np.ones(1)
    for box in boxes:
        counts = np.convolve(counts, [1 - box.score, box.score])[: len(kept) + 1]
    text = intents.number_word(len(kept)) if intent == intents.COUNT else describe_places(kept, frame)
    return text, float(counts[len(kept)])


def chance_of_none(boxes: Sequence[Box]) -> float:
    return math.prod(1 - box.score for box in boxes)
