"""Descriptions of a crop, from the boxes in it."""

from collections import Counter
from collections.abc import Sequence
from random import Random

from geodit.boxes import Box
from geodit.tasks.intents import number_word
from geodit.training.instructions.nouns import Noun

_ONE = ("{} seen from above", "an overhead view of {}", "there is {} here")
_SEVERAL = ("{} seen from above", "{} are close together", "there are {} here")
_MIXED = ("{} next to {}", "{} near {}", "{} and {}")


def describe_region(boxes: Sequence[Box], rng: Random) -> str:
    """A short description of one or more boxes: the first one's class, and the commonest other."""
    counts = Counter(box.label for box in boxes)
    count = counts.pop(boxes[0].label)
    subject = _amount(boxes[0].label, count)
    if counts:
        return rng.choice(_MIXED).format(subject, _amount(*counts.most_common(1)[0]))
    return rng.choice(_ONE if count == 1 else _SEVERAL).format(subject)


def _amount(label: str, count: int) -> str:
    noun = Noun.parse(label.lower())
    if count == 1:
        return noun.indefinite
    return f"{number_word(count) if count < 10 else 'many'} {noun.many}"
