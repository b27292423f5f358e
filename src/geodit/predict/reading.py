"""What a question or a phrase asks for, as the core reads it without the image."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from geodit.errors import GeoditError, NotLearnedError
from geodit.models.checkpoint import Checkpoint
from geodit.predict.options import OnError, handing_over
from geodit.predict.writing import weigh
from geodit.tasks import intents, prompts
from geodit.tasks.names import find_mention, words_of

T = TypeVar("T")

LONGEST_TEXT = 10_000
"""In characters. It refuses at once what the limit on tokens would refuse after tokenising it all."""


def tidy(text: object, what: str) -> str:
    """A user's text on one line; an error if it has no letter or digit."""
    if isinstance(text, str) and len(text) > LONGEST_TEXT:
        raise GeoditError(f"the {what} has {len(text):,} characters; the limit is {LONGEST_TEXT:,}")
    if not isinstance(text, str) or not any(character.isalnum() for character in text):
        raise GeoditError(f"the {what} is empty: {text!r}")
    return " ".join(text.split())


def names_in(given: Sequence[str] | None, what: str) -> list[str]:
    """Labels or classes from a list, or from a string with commas."""
    if given is None:
        return []
    if not (names := [tidy(name, what) for name in (given.split(",") if isinstance(given, str) else given)]):
        raise GeoditError(f"no {what} was given")
    return names


def read_each(
    checkpoint: Checkpoint,
    given: str | Sequence[str],
    what: str,
    read: Callable[[Checkpoint, str], T],
    on_error: OnError | None,
) -> list[tuple[str, T]]:
    """Each text and what it asks for. Of a list, those declined go to ``on_error`` if there is one."""
    understood = []
    for text in [tidy(each, what) for each in (given if isinstance(given, list | tuple) else [given])]:
        with handing_over(NotLearnedError, None if isinstance(given, str) else on_error):
            understood.append((text, read(checkpoint, text)))
    return understood


def answerer(checkpoint: Checkpoint, question: str) -> Checkpoint:
    """The expert in a user's own questions, if it has met all of this one's words; otherwise the model."""
    if "ask" not in checkpoint.experts:
        return checkpoint
    words = words_of([question])
    return checkpoint.experts["ask"] if words and words <= {*checkpoint.manifest.added.words} else checkpoint


def read_question(checkpoint: Checkpoint, question: str) -> tuple[str, str]:
    """The question's intent, and the class that it is about if the detector answers it."""
    manifest, learned = checkpoint.manifest, checkpoint.manifest.learned
    if "read" not in learned.skills or answerer(checkpoint, question) is not checkpoint:
        return intents.LOOK, ""
    text, added = in_known_words(checkpoint, question)
    options = [intents.LOOK, *(f"{kind} {label}" for kind in intents.DETECTED for label in learned.classes)]
    kind, _, read = (_read(checkpoint, prompts.QUESTION.format(text), options) or "").partition(" ")
    label = _class_meant(checkpoint, read, added)
    if label is None and (added or kind != intents.LOOK):
        own = "the questions that it was tuned on, " * ("ask" in checkpoint.experts)
        raise NotLearnedError(
            f"{question!r} is outside what {checkpoint.name} learned; ask about {own}the kind of scene, its "
            f"land cover, or the presence, number or place of: {', '.join(manifest.classes)}"
        )
    return kind, label or ""


def read_class(checkpoint: Checkpoint, phrase: str) -> str:
    """The detector's class that a name or a phrase is about."""
    manifest = checkpoint.manifest
    label = {label.lower(): label for label in manifest.classes}.get(phrase.lower())
    if label is None and "read" in manifest.learned.skills:
        text, added = in_known_words(checkpoint, phrase)
        read = _read(checkpoint, prompts.PHRASE.format(text), manifest.learned.classes)
        label = _class_meant(checkpoint, read or "", added)
    if label is None:
        limits = "it tells objects apart by place and size only, and" if not manifest.spells_boxes else "it"
        raise NotLearnedError(
            f"{checkpoint.name} did not learn to find {phrase!r}; {limits} knows: "
            + ", ".join(manifest.classes)
        )
    return label


def in_known_words(checkpoint: Checkpoint, text: str) -> tuple[str, str | None]:
    """A text with the core's first class standing in for the added one that it names, and that class.

    So a user's class is understood in every wording that the core knows, whatever its name.
    """
    manifest = checkpoint.manifest
    mention = find_mention(text, manifest.classes) if manifest.added.classes else None
    if mention is None or mention.label not in manifest.added.classes:
        return text, None
    return mention.reworded(manifest.learned.classes[0]), mention.label


def _class_meant(checkpoint: Checkpoint, read: str, added: str | None) -> str | None:
    """The class behind one that the core read: the one that it stood in for, or its added namesake."""
    if added:
        return added if read == checkpoint.manifest.learned.classes[0] else None
    return {label.lower(): label for label in checkpoint.manifest.classes}.get(read.lower())


def _read(checkpoint: Checkpoint, prompt: str, options: Sequence[str]) -> str | None:
    network = checkpoint.geodit
    chances = weigh(network, network.prefix([prompt]), [*options, intents.UNKNOWN])[0]
    return (
        None
        if chances[-1] > checkpoint.manifest.defaults.decline_above
        else options[int(chances[:-1].argmax())]
    )
