"""What a question or a phrase asks for, as the core reads it without the image."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from geodit.errors import GeoditError, NotLearnedError
from geodit.models.checkpoint import Checkpoint
from geodit.predict.options import OnError, handing_over
from geodit.predict.writing import weigh
from geodit.tasks import intents, prompts

T = TypeVar("T")


def tidy(text: object, what: str) -> str:
    """A user's text on one line; an error if it has no letter or digit."""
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


def read_question(checkpoint: Checkpoint, question: str) -> tuple[str, str]:
    """The question's intent, and the class that it is about if the detector answers it."""
    learned = checkpoint.manifest.learned
    if "read" not in learned.skills:
        return intents.LOOK, ""
    options = [intents.LOOK, *(f"{kind} {label}" for kind in intents.DETECTED for label in learned.classes)]
    intent = _read(checkpoint, prompts.QUESTION.format(question), options)
    if intent is None:
        raise NotLearnedError(
            f"{question!r} is outside what {checkpoint.name} learned; ask about the kind of scene, its land "
            f"cover, or the presence, number or place of: {', '.join(learned.classes)}"
        )
    kind, _, label = intent.partition(" ")
    return kind, label


def read_class(checkpoint: Checkpoint, phrase: str) -> str:
    """The detector's class that a name or a phrase is about."""
    learned = checkpoint.manifest.learned
    label = {label.lower(): label for label in learned.classes}.get(phrase.lower())
    if label is None and "read" in learned.skills:
        label = _read(checkpoint, prompts.PHRASE.format(phrase), learned.classes)
    if label is None:
        raise NotLearnedError(
            f"{checkpoint.name} did not learn to find {phrase!r}; it tells objects apart by place and size "
            f"only, and knows: {', '.join(learned.classes)}"
        )
    return label


def _read(checkpoint: Checkpoint, prompt: str, options: Sequence[str]) -> str | None:
    network = checkpoint.geodit
    chances = weigh(network, network.prefix([prompt]), [*options, intents.UNKNOWN])[0]
    return (
        None
        if chances[-1] > checkpoint.manifest.defaults.decline_above
        else options[int(chances[:-1].argmax())]
    )
