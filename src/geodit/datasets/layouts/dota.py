"""DOTA: per image, lines of four corners in pixels, a class and a flag for difficult objects."""

import re
from collections.abc import Iterator

from geodit.boxes import Box
from geodit.datasets.example import Example
from geodit.datasets.outlines import clipped, enclosing
from geodit.datasets.source import Layout, Source

_HEADER = re.compile(r"^(imagesource|gsd|acquisition dates?) ?:", re.IGNORECASE | re.MULTILINE)
_OBJECT = re.compile(r"^[ \t]*(-?[\d.]+[ \t]+){8}[^\W\d]", re.MULTILINE)


def _read(source: Source) -> Iterator[Example]:
    for path in source.files(".txt"):
        image = source.image_of(path)
        boxes = []
        for line in source.lines(path):
            if _HEADER.match(line.value):
                continue
            words = line.value.split()
            label = words[8:-1] if words[-1].isdigit() else words[8:]
            if not label or not _OBJECT.match(" ".join(words)):
                raise line.error("expected the x and y of four corners, a class, and 0 or 1")
            bbox = clipped(enclosing(line.numbers(words[:8], 8)), source.size(image))
            boxes.append(Box(" ".join(label), bbox))
        yield Example(image, "detect", boxes=tuple(boxes), split=source.split)


DOTA = Layout(
    "dota",
    ("detect",),
    lambda source: bool(_HEADER.match(source.head) or _OBJECT.search(source.head)),
    _read,
    ".txt",
)
