"""Words as the COCO caption metrics see them: Penn Treebank tokens, in lower case, without punctuation."""

import re
import unicodedata

_PART = r"(?:[dlo]'(?=\w\w))?[^\W_]+"  # letters and digits, as in "10m" or "o'clock"
_TOKEN = re.compile(
    rf"""
      n't\b | '(?:s|m|d|re|ve|ll)\b
    | [a-z]+(?=n't\b) | can(?=not\b)
    | (?:(?:[a-z]\.)+ | (?:etc|vs|st|mt|ft|rd|ave|dr|mr|mrs|inc)\. | no\.(?=\s?\d))(?![\w.])
    | \d+(?:[.,]\d+)+(?:-[^\W_]+)+      # 0.5-meter
    | [-+]?\d*(?:[.,:]\d+)+ | [-+]\d+   # 3.5, 1,000, 10:30, -3
    | [a-z][^\W_]*(?:[.!?][a-z][^\W_]*)+  # a missing space after a full stop leaves one token
    | {_PART}(?:[-_/]{_PART})*
    | \#[a-z]+ | [?!]{{2,}} | \.+ | -+ | \S
    """,
    re.VERBOSE,
)
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2026", "''\"\";;;")
_PUNCTUATION = re.compile(r"""[?!,:;'"`]|\.+|-+""")
# pycocoevalcap means to drop brackets, but looks for their names in capitals, so they stay.
_BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}


def tokenize(caption: str) -> list[str]:
    """Split a caption as pycocoevalcap does with Stanford's tokenizer, without Java."""
    tokens = _TOKEN.findall(unicodedata.normalize("NFC", caption).lower().translate(_TYPOGRAPHY))
    return [_BRACKETS.get(token, token) for token in tokens if not _PUNCTUATION.fullmatch(token)]
