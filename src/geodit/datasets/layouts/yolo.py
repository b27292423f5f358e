"""YOLO: per image, lines of a class number and a box or outline, in fractions of the image."""

import re
from collections.abc import Iterator
from pathlib import Path

import yaml  # type: ignore[import-untyped, unused-ignore]

from geodit.boxes import BBox, Box
from geodit.datasets.example import Example
from geodit.datasets.folders import homes, listing
from geodit.datasets.outlines import are_fractions, around, clipped, enclosing, scaled
from geodit.datasets.records import Record
from geodit.datasets.source import Layout, Source
from geodit.datasets.text_files import read_lines, read_text
from geodit.errors import DataError

_LINE = re.compile(r"^[ \t]*\d+([ \t]+-?[\d.][\d.e-]*){4,}[ \t]*$", re.MULTILINE)


def _yaml_names(path: Path) -> dict[str, str]:
    try:
        settings = yaml.load(read_text(path), yaml.BaseLoader)  # plain strings: a class may be called "no"
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise DataError(f"{path}: line {mark.line + 1 if mark else 1}: is not valid YAML") from error
    names = settings.get("names") if isinstance(settings, dict) else None
    numbered = {str(number): name for number, name in enumerate(names)} if isinstance(names, list) else names
    return (
        {key: Record(str(path), numbered).text(key) for key in numbered} if isinstance(numbered, dict) else {}
    )


def _class_names(source: Source) -> dict[str, str]:
    """The name of each class number, from the nearest file that lists them."""
    for path in (home / name for home in homes(source.folder) for name in listing(home)[1]):
        if path.name.lower() == "classes.txt" or path.suffix.lower() == ".names":
            return {str(number): name for number, (_, name) in enumerate(read_lines(path))}
        if path.suffix.lower() in (".yaml", ".yml") and (names := _yaml_names(path)):
            return names
    raise DataError(
        f"{source.path}: the classes have no names; add a classes.txt, or a data.yaml with 'names'"
    )


def _fractions(line: Record, words: list[str]) -> BBox:
    is_outline = len(words) >= 6 and len(words) % 2 == 0
    values = line.numbers(words, len(words) if is_outline else 4)
    if not are_fractions(values):
        raise line.error("coordinates should be fractions of the image, from 0 to 1")
    return enclosing(values) if is_outline else line.bbox(around(*values))


def _read(source: Source) -> Iterator[Example]:
    names = _class_names(source)
    for path in source.files(".txt"):
        image = source.image_of(path)
        boxes = []
        for line in source.lines(path):
            number, *words = line.value.split()
            if (label := names.get(number.removesuffix(".0"))) is None:
                raise line.error(f"{number!r} is not the number of one of the {len(names)} named classes")
            size = source.size(image)
            boxes.append(Box(label, clipped(scaled(_fractions(line, words), size), size)))
        yield Example(image, "detect", boxes=tuple(boxes), split=source.split)


YOLO = Layout("yolo", ("detect",), lambda source: _LINE.search(source.head) is not None, _read, ".txt")
