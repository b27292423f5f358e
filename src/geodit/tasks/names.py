"""Finding the names of classes, and the words of earlier questions, in a user's text."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_PLAIN = (
    "a an the this that these those it its there here is are was be do does can could you i me we please "
    "tell see seen show shown visible any some of in on image picture photo scene"
)
PLAIN_WORDS = frozenset(_PLAIN.split())
"""Words that say nothing of what a question is about."""


class Mention(NamedTuple):
    """A class's name in a text."""

    label: str
    before: str
    after: str
    plural: bool

    def reworded(self, noun: str) -> str:
        """The text with another noun in the name's place."""
        return self.before + noun + "s" * self.plural + self.after


def find_mention(text: str, labels: Sequence[str]) -> Mention | None:
    """The longest name in a text, singular or plural, whatever its case, hyphens and underscores.

    Of equally long ones, that of the first label wins. A name such as "A" or "I" counts only as it is
    written, and not where it opens a longer text.
    """
    best, longest = None, 0
    for label in labels:
        stem = " ".join(re.split(r"[\s_-]+", label.strip()))
        ordinary = stem.lower() in PLAIN_WORDS
        for form, plural in _forms(stem):
            pattern = r"(?<![\w'])" + r"[\s_-]*".join(map(re.escape, form.split(" "))) + r"(?!\w)"
            found = re.search(r"(?!^\w+ )" + pattern, text) if ordinary else re.search(pattern, text, re.I)
            if found and len(stem.rstrip("s")) > longest:
                best = Mention(label, text[: found.start()], text[found.end() :], plural)
                longest = len(stem.rstrip("s"))
    return best


def words_of(texts: Iterable[str]) -> set[str]:
    """The words that say what some texts are about, without a plural's s."""
    words = {word for text in texts for word in re.findall(r"\w+", text.lower())}
    return {word.removesuffix("s") for word in words - PLAIN_WORDS} - {""}


def _forms(name: str) -> list[tuple[str, bool]]:
    """Each spelling, and whether it is a plural. The name itself may be one."""
    forms = [(name + ending, True) for ending in ("s", "es", "'s")] + [(re.sub("y$", "ies", name), True)]
    singulars = (re.sub(ending, stem, name) for ending, stem in (("ies$", "y"), ("es$", ""), ("s$", "")))
    others = [
        (form, plural) for form, plural in forms + [(each, False) for each in singulars] if form != name
    ]
    return [(name, name.endswith("s") and not name.endswith("ss")), *(each for each in others if each[0])]
