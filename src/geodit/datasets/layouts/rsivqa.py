"""RSIVQA: lines of ``file:question?answer``."""

import re
from collections.abc import Iterator

from geodit.datasets.example import Example
from geodit.datasets.records import folded
from geodit.datasets.source import Layout, Source

_LINE = re.compile(r"([^:?{}\n]+):([^?\n]*\?)(.*)")
_KINDS = {
    "count": re.compile(r"how many\b"),
    "theme": re.compile(r"what is the theme\b"),
    "location": re.compile(r"what is the location\b|where\b"),
    "presence": re.compile(r"does th\w+ \w+ contain\b|(is|are) there\b"),
}


def _matches(source: Source) -> bool:
    lines = [line for line in source.head.split("\n") if line.strip()]
    return 2 * sum(_LINE.match(line) is not None for line in lines) >= len(lines) > 0


def _read(source: Source) -> Iterator[Example]:
    for line in source.lines(source.path):
        match = _LINE.fullmatch(line.value)
        name, question, answer = (part.strip() for part in match.groups()) if match else ("", "", "")
        if not answer or question == "?":
            raise line.error("expected file:question?answer")
        kind = next((kind for kind, start in _KINDS.items() if start.match(folded(question))), "other")
        yield Example(source.image(name, line), "ask", question, (answer,), split=source.split, kind=kind)


RSIVQA = Layout("rsivqa", ("ask",), _matches, _read)
