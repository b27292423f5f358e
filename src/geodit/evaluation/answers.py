"""Exact matching of short answers and labels."""

import re
import unicodedata
from collections.abc import Sequence

# The vowel signs of Hindi, Thai and their kin tell words apart, but are no letters to re.
_MARKS = "".join(mark for mark in map(chr, range(0x900, 0x1800)) if unicodedata.category(mark)[0] == "M")
_WORD = re.compile(rf"(?:(?<!\w)-(?=\d))?(?:[^\W_]|[{_MARKS}])+(?:(?<=\d)\.\d[^\W_]*)?")
_AMOUNT = re.compile(r"(\d+(?:\.\d+)?) ?(?:m2)?")
_RANGE = re.compile(r"(?:between|more than) (\d+)(?:m2)?(?: and (\d+)(?:m2)?)?")


def normalise(text: str) -> str:
    """Lower-case words and numbers, one space apart. A number keeps its sign and decimal point."""
    return " ".join(_WORD.findall(unicodedata.normalize("NFKC", text).casefold()))


def matches_exactly(answer: str, references: Sequence[str]) -> bool:
    """Whether an answer is one of the references, or an amount in the range that one gives, as in RSVQA."""
    words = normalise(answer)
    return bool(words) and any(
        words == wanted or _in_range(words, wanted) for wanted in map(normalise, references)
    )


def _in_range(answer: str, reference: str) -> bool:
    amount, limits = _AMOUNT.fullmatch(answer), _RANGE.fullmatch(reference)
    return bool(amount and limits and float(limits[1]) < float(amount[1]) <= float(limits[2] or "inf"))
