"""Questions: those that labels and captions answer, paraphrases of real ones, and those to decline."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random

from geodit.datasets import Example
from geodit.errors import DataError
from geodit.tasks.intents import ANY, COUNT, LOOK, UNKNOWN, WHERE
from geodit.tasks.places import NOWHERE
from geodit.training.instructions.facts import Facts
from geodit.training.instructions.nouns import Noun
from geodit.training.instructions.templates import Asked, take_apart
from geodit.training.instructions.wording import Wording, bank, class_names, nouns

_DETECTED = {"count": COUNT, "presence": ANY, "location": WHERE}
_LOCATED_BY_EYE = ("ship", "vehicle")  # RSIVQA teaches where these are, in its own words


class Questions:
    """Draws questions, in one part of the wordings.

    Args:
        examples: Captions, scene labels and questions of one split, which are joined by image.
        classes: The detector's classes.
        wording: The part of the bank to write in.
    """

    def __init__(self, examples: Iterable[Example], classes: Sequence[str], wording: Wording) -> None:
        examples = list(examples)
        self.classes = tuple(classes)
        self.wording = wording
        self._frames = bank("questions")
        self._scenes = bank("scenes")
        self._facts = facts = Facts(examples)
        self._labels = list(facts.scenes)
        self._comparable = [label for label in self._labels if facts.unlike[label]]
        self._makers = [
            *[self._theme] * 2 * bool(self._labels),
            *[self._scene_check] * 3 * bool(self._comparable),
            *[self._setting] * (len(facts.settings) == 2),
            *[self._presence] * 4 * bool(facts.things),
        ]
        self._class_of = {
            form: label
            for label in self.classes
            for noun in class_names(label)
            for form in (noun.one, noun.many)
        }
        scene_names = {noun.one for text in self._scenes["names"].values() for noun in nouns(text)}
        self._also_scenes = [label for label in self.classes if label in scene_names]
        self._same = {
            form: (group, form != noun.one)
            for group in map(wording.synonyms, bank("nouns")["same"])
            for noun in group
            for form in (noun.one, noun.many)
        }
        self._unlearned = wording.unlearned(self.classes)
        self._countable = wording.synonyms(bank("nouns")["counted"])
        self._topics = "\n".join(bank("declined").values())
        real = list({example.prompt: example for example in examples if example.task == "ask"}.values())
        looked_at = [example for example in real if self.intent_of(example) == LOOK]
        self._rsivqa = [example for example in looked_at if _can_rephrase(take_apart(example.prompt))]
        # Unchanged questions are training's alone. RSVQA's "pedestrians" are streets, and a user's are not.
        unchanged = [e for e in real if wording.part == "train" and "pedestrian" not in e.prompt]
        self._unchanged = [
            pool
            for rsivqa in (True, False)
            if (pool := [e for e in unchanged if take_apart(e.prompt).rsivqa == rsivqa])
        ]

    def about_image(self, rng: Random) -> Example:
        """A question that the core answers from the picture, with its answer."""
        if not self._makers:
            raise DataError("Questions can't be made without scene labels: add a classification data set.")
        return rng.choice(self._makers)(rng)

    def rephrase(self, example: Example, rng: Random) -> str:
        """An RSIVQA question in other words. One that lacks its noun, or any other, comes back as it is."""
        asked = take_apart(example.prompt)
        if not _can_rephrase(asked):
            return example.prompt
        if asked.kind == "theme":
            return self._ask("theme", None, rng)
        for before, head in (("", asked.subject), asked.subject.partition(" ")[::2]):
            if head in self._same:
                group, plural = self._same[head]
                noun = rng.choice(group).qualified(before)
                break
        else:
            plural = asked.subject.endswith("s")
            noun = Noun.parse(asked.subject.removesuffix("s"))
            noun = noun._replace(many=asked.subject) if plural else noun
        return self._ask(asked.kind, noun, rng, plural=plural or asked.kind != "location")

    def intent_of(self, example: Example) -> str:
        """The intent of a data set's question."""
        kind, subject, _ = take_apart(example.prompt)
        if kind in _DETECTED and subject in self._class_of:
            return _intent(kind, self._class_of[subject])
        return LOOK

    def reading(self, rng: Random) -> tuple[str, str]:
        """A question and its intent: about 30% LOOK, 30% for the detector, and 40% UNKNOWN."""
        roll = rng.random()
        if roll < 0.3:
            return self._to_look_at(rng)
        label = rng.choice(self.classes)
        noun = rng.choice(self.wording.names(label))
        kind = rng.choice(("count", "presence"))
        if roll < 0.315 and label not in self._also_scenes:
            # "Is this an airplane?" is the detector's to answer, and "is this a harbor?" the core's.
            return self._ask("scene", noun, rng), f"{ANY} {label}"
        if roll < 0.36:
            return self._ask("location", noun, rng, plural=rng.random() < 0.5), _intent("location", label)
        if roll < 0.6:
            return self._ask(kind, noun, rng), _intent(kind, label)
        if roll < 0.63:
            # RSIVQA counts cars by their colour.
            quality = "{state}" if label == "vehicle" else "[{state}|{colour}]"
            return self._ask(kind, noun.qualified(self.wording.fill(quality, {}, rng)), rng), UNKNOWN
        stranger = rng.choice(self._unlearned)
        if roll < 0.77:
            kind = rng.choice((kind, kind, kind, kind, "location", "scene"))
            kind = "presence" if stranger.mass and kind == "count" else kind
            return self._ask(kind, stranger, rng, plural=kind != "location" or rng.random() < 0.5), UNKNOWN
        noun = rng.choice((noun, noun, noun, rng.choice(self._countable)))
        slots = noun.slots(plural=rng.random() < 0.5) | {"stranger": stranger.many}
        return self.wording.question(self._topics, slots, rng), UNKNOWN

    def _to_look_at(self, rng: Random) -> tuple[str, str]:
        roll = rng.random()
        if roll < 0.15 and self._unchanged:
            example = rng.choice(rng.choice((*self._unchanged, self._unchanged[-1])))
            return example.prompt, self.intent_of(example)
        if roll < 0.33 and self._rsivqa:
            return self.rephrase(rng.choice(self._rsivqa), rng), LOOK
        if roll < 0.43 or not self._makers:
            return self._ask("count", rng.choice(self._countable), rng), LOOK
        return self.about_image(rng).prompt, LOOK

    def _ask(self, kind: str, noun: Noun | None, rng: Random, plural: bool = True) -> str:
        return self.wording.question(self._frames[kind], noun.slots(plural) if noun else {}, rng)

    def _theme(self, rng: Random) -> Example:
        label = rng.choice(self._labels)
        answer = self._scenes["themes"].get(label, label)
        return _example(rng.choice(self._facts.scenes[label]), self._ask("theme", None, rng), answer, "theme")

    def _scene_check(self, rng: Random) -> Example:
        label = rng.choice(self._comparable)
        named, answer = rng.choice(((label, "yes"), (rng.choice(self._facts.unlike[label]), "no")))
        question = self._ask("scene", rng.choice(self.wording.synonyms(self._scenes["names"][named])), rng)
        return _example(rng.choice(self._facts.scenes[label]), question, answer, "scene")

    def _setting(self, rng: Random) -> Example:
        setting = rng.choice(("urban", "rural"))
        image = rng.choice(self._facts.scenes[rng.choice(self._facts.settings[setting])])
        if rng.random() < 0.6:
            return _example(image, self._ask("rural_urban", None, rng), setting, "rural_urban")
        named = rng.choice(("urban", "rural"))
        question = self._ask("scene", rng.choice(self.wording.synonyms(bank("nouns")[named])), rng)
        return _example(image, question, "yes" if named == setting else "no", "rural_urban")

    def _presence(self, rng: Random) -> Example:
        name = rng.choice(list(self._facts.things))
        answer = rng.choice(("yes", "no"))
        noun = rng.choice(self.wording.synonyms(self._scenes["things"][name]["names"]))
        image = rng.choice(self._facts.things[name][answer])
        if answer == "no" and noun in self._countable and rng.random() < 0.5:
            kind, absent = rng.choice((("count", "zero"), ("location", NOWHERE)))
            return _example(image, self._ask(kind, noun, rng), absent, kind)
        return _example(image, self._ask("presence", noun, rng), answer, "presence")


def _intent(kind: str, label: str) -> str:
    return LOOK if kind == "location" and label in _LOCATED_BY_EYE else f"{_DETECTED[kind]} {label}"


def _can_rephrase(asked: Asked) -> bool:
    return asked.rsivqa and (asked.kind == "theme" or bool(asked.subject))


def _example(image: Path, question: str, answer: str, kind: str) -> Example:
    return Example(image, "ask", question, (answer,), kind=kind)
