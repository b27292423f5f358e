"""One spelling for each class."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from geodit.datasets.example import Example
from geodit.datasets.records import folded


def unify_spellings(labels: Iterable[str]) -> dict[str, str]:
    """For each label, the commonest way of typing it: "Parking_Lot" among "parking lot" is the latter."""
    commonest: dict[str, str] = {}
    return {
        label: commonest.setdefault(folded(label.replace("_", " ")), label)
        for label, _ in Counter(labels).most_common()
    }


def spelled_alike(examples: Sequence[Example]) -> list[Example]:
    """The examples with one spelling of each class of objects, and of each scene."""
    objects = unify_spellings(box.label for example in examples for box in example.boxes)
    scenes = unify_spellings(example.answers[0] for example in examples if example.task == "classify")

    def respelled(example: Example) -> Example:
        if example.task == "classify" and (label := scenes[example.answers[0]]) != example.answers[0]:
            return replace(example, answers=(label,))
        if any(objects[box.label] != box.label for box in example.boxes):
            return replace(example, boxes=tuple(replace(b, label=objects[b.label]) for b in example.boxes))
        return example

    return list(map(respelled, examples))
