"""NWPU VHR-10's ground truth: per image, lines of ``(x1,y1),(x2,y2),class``."""

import re
from collections.abc import Iterator

from geodit.boxes import Box
from geodit.datasets.example import Example
from geodit.datasets.folders import existing, listing
from geodit.datasets.image_files import is_image
from geodit.datasets.source import Layout, Source

_NAMES = (
    "airplane",
    "ship",
    "storage tank",
    "baseball diamond",
    "tennis court",
    "basketball court",
    "ground track field",
    "harbor",
    "bridge",
    "vehicle",
)
_CLASSES = {str(number): name for number, name in enumerate(_NAMES, 1)}
_LINE = re.compile(r"\(([^,()]+),([^,()]+)\)\s*,\s*\(([^,()]+),([^,()]+)\)\s*,\s*(\d+)")


def _read(source: Source) -> Iterator[Example]:
    for path in source.files(".txt"):
        boxes = []
        for line in source.lines(path):
            match = _LINE.fullmatch(line.value)
            if not match or match[5] not in _CLASSES:
                raise line.error("expected (x1,y1),(x2,y2),class with a class from 1 to 10")
            boxes.append(Box(_CLASSES[match[5]], line.bbox(match.groups()[:4])))
        # The images without objects have the same names as those with.
        image = source.image_of(path, "positive image set/")
        yield Example(image, "detect", boxes=tuple(boxes), split=source.split)
    if source.path.is_dir() and (negatives := existing(source.folder.parent, "negative image set")):
        for name in filter(is_image, listing(negatives)[1]):
            yield Example(negatives / name, "detect", split=source.split)


VHR10 = Layout("vhr10", ("detect",), lambda source: _LINE.match(source.head) is not None, _read, ".txt")
