"""The bank of wordings, cut into a part for training and two that are kept out of it.

The bank is the TOML files in ``bank/``. A list is one string, with a line or a semicolon to each entry.
An entry that starts with "val:" or "test:" is kept out of training. In a frame, ``[a|b|]`` is a choice,
``{name}`` is a slot that the caller or ``fillers.toml`` fills, and ``{here}`` is an "in this image" that may
be left out or moved to the front.
"""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from random import Random
from typing import Any, Literal, get_args

from geodit.errors import RecipeError
from geodit.training.instructions.nouns import Noun

Part = Literal["train", "val", "test"]

_ENTRY = re.compile(r"(?:(val|test): )?(.*)")
_CHOICE = re.compile(r"\[([^]]*)]")
_LOOSE_MARK = re.compile(r" (?=[?.,:])")
_SLOT = re.compile(r"\{(\w+)}")


@cache
def bank(name: str) -> dict[str, Any]:
    """One file of the bank."""
    return tomllib.loads(files(__package__).joinpath("bank", f"{name}.toml").read_text(encoding="utf-8"))


@cache
def entries(text: str, *parts: Part) -> tuple[str, ...]:
    """The entries of a list that belong to the given parts, or else to any."""
    matches = (_ENTRY.match(entry.strip()) for entry in re.split(r"[;\n]", text))
    return tuple(m[2] for m in matches if m and m[2] and (not parts or (m[1] or "train") in parts))


@cache
def nouns(text: str, *parts: Part) -> tuple[Noun, ...]:
    """The same, for a list of nouns."""
    return tuple(map(Noun.parse, entries(text, *parts)))


def class_names(label: str, *parts: Part) -> tuple[Noun, ...]:
    """A detector class's own name, then its synonyms."""
    return nouns(f"{label}; {bank('nouns')['classes'].get(label, '')}", *parts)


class Wording:
    """One part of the bank.

    "val" and "test" have only frames and unlearned things of their own, so nothing that they write occurs in
    training. Their synonyms are those of training and a few more.
    """

    def __init__(self, part: Part) -> None:
        if part not in get_args(Part):
            raise RecipeError(f"There are no {part!r} wordings: choose train, val or test.")
        self.part = part

    def synonyms(self, text: str) -> tuple[Noun, ...]:
        """The nouns of a list that this part may use."""
        return nouns(text, "train", self.part)

    def names(self, label: str) -> tuple[Noun, ...]:
        """What this part may call a detector class."""
        return class_names(label, "train", self.part)

    def unlearned(self, classes: tuple[str, ...]) -> list[Noun]:
        """Things that a model with these detector classes knows nothing about."""
        return [noun for noun in nouns(bank("nouns")["unlearned"], self.part) if noun.one not in classes]

    def frame(self, text: str, rng: Random) -> str:
        """One of this part's frames from a list."""
        return rng.choice(entries(text, self.part))

    def fill(self, frame: str, slots: Mapping[str, str], rng: Random) -> str:
        """A frame with its choices made and its slots filled."""

        def filler(slot: re.Match[str]) -> str:
            if slot[1] in slots:
                return self.fill(slots[slot[1]], {}, rng) if "[" in slots[slot[1]] else slots[slot[1]]
            return self.fill(rng.choice(entries(bank("fillers")[slot[1]], "train", self.part)), slots, rng)

        chosen = _CHOICE.sub(lambda choice: rng.choice(choice[1].split("|")), frame)
        return _LOOSE_MARK.sub("", " ".join(_SLOT.sub(filler, chosen).split()))

    def question(self, frames: str, slots: Mapping[str, str], rng: Random) -> str:
        """A question from a list of frames, with the politeness and punctuation that people vary."""
        frame = self.frame(frames, rng)
        mark = "?" if frame.endswith("?") else "."
        frame = frame.removesuffix("?")
        if "{here}" in frame and (roll := rng.random()) < 0.45:
            frame = ("{inside}, " if roll < 0.08 else "") + frame.replace("{here}", "")
        if (roll := rng.random()) < 0.18:
            frame = "{opener} " + frame if roll < 0.12 else frame + "{closer}"
        text = self.fill(frame + (mark if rng.random() < (0.7 if mark == "?" else 0.3) else ""), slots, rng)
        return text[0].upper() + text[1:] if rng.random() < 0.5 else text
