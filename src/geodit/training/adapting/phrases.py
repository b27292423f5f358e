"""The objects behind referring expressions. The core already chooses among boxes; it has to find them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from geodit.boxes import Box
from geodit.datasets import Example

_LEADING = re.compile(
    r"^(?:(?:the|an?|all|of|\d+|\w+most|largest|smallest|biggest|left|right|top|bottom|upper|lower) )+"
)
_TRAILING = re.compile(
    r" (?:in|on|at|near|next|to|by|with|of|that|which|is|are|located|closest|nearest|furthest|farthest|"
    r"above|below|beside|between|behind|from|parked)\b.*"
)


def with_classes(examples: Sequence[Example]) -> list[Example]:
    """Boxes without a label get one by rule: the words that all phrases with their last noun end in.

    A plural counts as its singular, where both occur.
    """
    nouns = [_noun_phrase(example.prompt) for example in examples]
    heads = {words[-1] for words in nouns}
    singulars = {form: head for head in heads for form in (f"{head}s", f"{head}es", f"{head[:-1]}ies")}
    nouns = [[*words[:-1], singulars.get(words[-1], words[-1])] for words in nouns]
    alike = defaultdict(list)
    for words in nouns:
        alike[words[-1]].append(words[::-1])
    names = {head: " ".join(_shared_start(each)[::-1]) for head, each in alike.items()}
    return [
        replace(each, boxes=tuple(Box(box.label or names[words[-1]], box.bbox) for box in each.boxes))
        for each, words in zip(examples, nouns, strict=True)
    ]


def objects_of(examples: Sequence[Example]) -> list[Example]:
    """For each image, every box that a phrase refers to."""
    boxes: dict[object, dict[Box, None]] = defaultdict(dict)
    for example in examples:
        boxes[example.image] |= dict.fromkeys(example.boxes)
    firsts = {example.image: example for example in examples}.values()
    return [
        Example(each.image, "detect", boxes=tuple(boxes[each.image]), split=each.split) for each in firsts
    ]


def _shared_start(texts: Sequence[Sequence[str]]) -> list[str]:
    return [words[0] for words in takewhile(lambda words: len({*words}) == 1, zip(*texts, strict=False))]


def _noun_phrase(phrase: str) -> list[str]:
    text = " ".join(re.findall(r"[\w'-]+", phrase.lower()))
    return _TRAILING.sub("", _LEADING.sub("", text)).split() or ["object"]
