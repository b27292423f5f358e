"""Referring expressions about a detector's classes."""

from collections.abc import Sequence
from itertools import accumulate
from random import Random

from geodit.boxes import BBox
from geodit.datasets import Example
from geodit.tasks.intents import UNKNOWN
from geodit.training.instructions.nouns import Noun
from geodit.training.instructions.relations import CORNERS, SIDES, Relation, resolve
from geodit.training.instructions.wording import Wording, bank

_FAMILIES = {  # what each is about, and its share of the draws
    "extreme": (SIDES, 36),
    "corner": (CORNERS, 24),
    "size": (("largest", "smallest"), 14),
    "the": (("",), 4),
    "all": (("",), 4),
    "middle": (("",), 4),
    "second": (SIDES, 5),
    "third": (SIDES, 3),
    "half": (SIDES, 5),
    "quadrant": (CORNERS, 3),
}
_PLURAL = ("all", "half", "quadrant")
_RELATIONS = [Relation(family, where) for family, (places, _) in _FAMILIES.items() for where in places]
_CUMULATIVE = list(accumulate(share / len(places) for places, share in _FAMILIES.values() for _ in places))

DATA_PHRASES = {
    "the {}": Relation("the"),
    **{f"the {side}most {{}}": Relation("extreme", side) for side in SIDES},
    **{f"the {size} {{}}": Relation("size", size) for size in _FAMILIES["size"][0]},
    **{
        "the {} in the " + corner.replace("top", "upper").replace("bottom", "lower"): Relation(
            "corner", corner
        )
        for corner in CORNERS
    },
}
"""How the VHR-10 grounding expressions word each of their relations."""


class Expressions:
    """Draws phrases for grounding and detection, in one part of the wordings."""

    def __init__(self, classes: Sequence[str], wording: Wording) -> None:
        self.classes = tuple(classes)
        self.wording = wording
        self._bank = bank("phrases")
        self._unlearned = wording.unlearned(self.classes)
        self._boxless = [n for n in wording.synonyms(bank("nouns")["boxless"]) if n.one not in self.classes]
        self.data_phrases = {
            phrase.format(label): (label, relation)
            for label in self.classes
            for phrase, relation in DATA_PHRASES.items()
        }

    def reading(self, rng: Random) -> tuple[str, str]:
        """A phrase or a bare name, and its class; UNKNOWN if boxes of one class can't resolve it."""
        relation = Relation("name") if rng.random() < 0.25 else _relation(rng)
        label = rng.choice(self.classes)
        noun = self._name(label, relation, rng)
        roll = rng.random()
        if roll >= 0.35:
            return self._phrase(noun, relation, rng), label
        if roll < 0.16:
            noun = rng.choice(self._unlearned)
        elif roll < 0.22:
            noun = rng.choice(self._boxless)
        elif roll < 0.28:
            noun = noun.qualified(before=self.wording.fill("[{colour}|{state}|{look}]", {}, rng))
        else:
            noun = noun.qualified(after=self.wording.fill("{beside}", {}, rng))
            if relation.family not in ("name", "size"):
                relation = Relation(rng.choice(("the", "the", "all")))
        return self._phrase(noun, relation, rng), UNKNOWN

    def refer(
        self, bboxes: Sequence[BBox], size: tuple[float, float], rng: Random, label: str | None = None
    ) -> tuple[str, list[int]]:
        """A phrase about one or more boxes of a class, and the indices of those that it refers to.

        Args:
            bboxes: Every box of the class, in pixels.
            size: The image's width and height.
            rng: The source of all choices.
            label: The class to name; any, if None.
        """
        while True:
            relation = _relation(rng)
            chosen = resolve(relation, bboxes, size)
            # Most quadrants are empty, and a lone box is the leftmost, the largest and so on all at once.
            trivial = not chosen or (len(bboxes) == 1 and relation.family in ("extreme", "size"))
            if chosen is not None and (not trivial or rng.random() < 0.25):
                noun = self._name(label or rng.choice(self.classes), relation, rng)
                return self._phrase(noun, relation, rng), chosen

    def rephrase(self, example: Example, rng: Random) -> str:
        """A VHR-10 grounding expression in other words. Any other phrase comes back as it is."""
        if example.prompt not in self.data_phrases:
            return example.prompt
        label, relation = self.data_phrases[example.prompt]
        return self._phrase(self._name(label, relation, rng), relation, rng)

    def _name(self, label: str, relation: Relation, rng: Random) -> Noun:
        names = self.wording.names(label)
        noun = rng.choice(names)
        # "The aircraft on the left" reads as one aircraft.
        hides_plural = noun.one == noun.many and relation.family in ("half", "quadrant")
        return names[0] if hides_plural or rng.random() < 0.2 else noun

    def _phrase(self, noun: Noun, relation: Relation, rng: Random) -> str:
        frame = self.wording.frame(self._bank["frames"][relation.family], rng)
        if relation.family != "name":
            if "{image}" not in frame and rng.random() < 0.1:
                frame += " {inside}"
            if rng.random() < 0.25:
                frame = "{find} " + frame + "[|||.|, please]"
        slots = noun.slots(relation.family in _PLURAL) | self._bank["places"].get(relation.where, {})
        text = self.wording.fill(frame, slots, rng)
        return text.capitalize() if rng.random() < 0.2 else text


def _relation(rng: Random) -> Relation:
    return rng.choices(_RELATIONS, cum_weights=_CUMULATIVE)[0]
