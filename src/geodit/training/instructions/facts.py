"""What scene labels, captions and RSIVQA's answers settle about each image."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from geodit.datasets import Example
from geodit.training.instructions.wording import bank, entries

RARELY = 0.03
"""A thing can be absent from a scene only if at most this share of its images' captions mention it."""

_NEGATION = re.compile(r"\b(no|not|without|like|looks?)\b")


class Facts:
    """Images grouped by the answer that they give.

    Attributes:
        scenes: The images of each scene label.
        settings: The labels that are "urban", and those that are "rural".
        unlike: For each label, the labels that its images certainly don't show.
        things: For each thing of the bank that has both, the images for "yes" and for "no".
    """

    def __init__(self, examples: Iterable[Example]) -> None:
        labels: dict[Path, str] = {}
        captions: dict[Path, list[str]] = defaultdict(list)
        stated: dict[str, dict[Path, str]] = defaultdict(dict)
        for example in examples:
            if example.task == "classify":
                labels[example.image] = example.answers[0]
            elif example.task == "caption" and example.region is None:
                captions[example.image] += dict.fromkeys(caption.lower() for caption in example.answers)
            elif example.task == "ask" and example.kind == "presence":
                stated[example.prompt][example.image] = example.answers[0]

        self.scenes: dict[str, list[Path]] = {}
        # Two data sets can mean different pictures by one label, so each folder is judged apart.
        groups: dict[tuple[Path, str], list[tuple[Path, str]]] = defaultdict(list)
        for image, label in labels.items():
            self.scenes.setdefault(label, []).append(image)
            groups[image.parent, label].append((image, "\n".join(captions[image])))

        scenes = bank("scenes")
        self.settings = {
            setting: known
            for setting, text in scenes["settings"].items()
            if (known := [label for label in entries(text) if label in self.scenes])
        }
        self.unlike = {label: _unlike(label) for label in self.scenes}
        self.things: dict[str, dict[str, list[Path]]] = {}
        for name, thing in scenes["things"].items():
            answers = {i: a for (_, label), group in groups.items() for i, a in _judge(thing, label, group)}
            answers |= stated[thing.get("question", "")]
            pools = {word: [i for i, a in answers.items() if a == word] for word in ("yes", "no")}
            if all(pools.values()):
                self.things[name] = pools


def _unlike(label: str) -> list[str]:
    scenes = bank("scenes")
    if label not in scenes["names"]:
        return []
    alike = [other for group in scenes["alike"] if label in entries(group) for other in entries(group)]
    return [other for other in scenes["names"] if other != label and other not in alike]


def _judge(thing: dict[str, Any], label: str, group: Sequence[tuple[Path, str]]) -> list[tuple[Path, str]]:
    """Whether the thing is in each captioned image of one scene, where that is clear."""
    if label in entries(thing["implied"]):
        return [(image, "yes") for image, _ in group]
    mention = re.compile(rf"\b(?:{thing['mention']})s?\b")
    if label in entries(thing["implausible"]):
        silent = [(image, "no") for image, text in group if not mention.search(text)]
        return silent if len(silent) >= (1 - RARELY) * len(group) else []
    return [
        (image, "yes")
        for image, text in group
        if mention.search(text)
        and any(mention.search(line) and not _NEGATION.search(line) for line in text.split("\n"))
    ]
