"""Splits, as records, file names and folder names spell them."""

import re
from pathlib import Path

from geodit.datasets.records import folded

NAME = r"(test_phili|train(?:ing)?|val(?:id(?:ation)?)?|eval|test(?:ing)?)\d*"
_IN_FILE_NAME = re.compile(rf"(?<![a-z]){NAME}(?![a-z])", re.IGNORECASE)
_ENDS_FOLDER_NAME = re.compile(rf"(?<![a-z]){NAME}$", re.IGNORECASE)
_SYNONYMS = {
    "training": "train",
    "restval": "train",
    "valid": "val",
    "validation": "val",
    "eval": "val",
    "testing": "test",
}


def canonical(split: str) -> str:
    """The usual spellings as "train", "val" or "test"; any other name in lower case."""
    split = folded(split)
    return _SYNONYMS.get(split, split)


def of_file(name: str) -> str | None:
    """The one split that a file's name mentions."""
    splits = {canonical(word) for word in _IN_FILE_NAME.findall(name)}
    return splits.pop() if len(splits) == 1 else None


def of_folder(folder: Path) -> str | None:
    """The split that ends the name of the innermost such folder: ``val``, ``val2017``, ``Images_val``."""
    matches = (_ENDS_FOLDER_NAME.search(part) for part in reversed(folder.parts))
    return next((canonical(match[1]) for match in matches if match), None)


def without_split(path: Path) -> str:
    """What the paths of one data set's splits have in common."""
    return _IN_FILE_NAME.sub("*", str(path))
