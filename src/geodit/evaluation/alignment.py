"""Which example a row of a prediction file answers."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from operator import eq
from pathlib import Path, PurePosixPath

from geodit.boxes import BBox
from geodit.datasets.example import Example
from geodit.datasets.records import Record
from geodit.errors import DataError
from geodit.evaluation.answers import normalise

Request = tuple[str, tuple[int, ...]]
"""What tells the examples of one image apart: the prompt's words, and the region in whole pixels."""


class Alignment:
    """Finds examples by their image's stem, and then by what they ask."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._requests: dict[Path, dict[Request, list[int]]] = {}
        for index, example in enumerate(examples):
            request = _request(example.prompt, example.region)
            self._requests.setdefault(example.image, {}).setdefault(request, []).append(index)
        self._by_stem: dict[str, dict[Path, list[str]]] = {}
        for image in self._requests:
            name, *folders = _parts(str(image))
            self._by_stem.setdefault(PurePosixPath(name).stem, {})[image] = folders
        self._parents = {tuple(folders[:1]) for same in self._by_stem.values() for folders in same.values()}
        self._has_prompts = any(example.prompt for example in examples)
        self._numbered: Mapping[str, str] = {}

    def number(
        self, path: Path, rows: Sequence[Record], own_ids: Mapping[str, str], ids: Mapping[str, str]
    ) -> list[str]:
        """Settle which images the rows' bare numbers mean, and return a note unless that is certain.

        The file's ``own_ids`` decide. Otherwise a number is one of the annotations' ``ids`` or a numeric
        stem, which often differ by one: the reading that finds more images wins. Without ids to compare,
        stems must fit every number.
        """
        names = (str(row.value["image"]).strip() for row in rows if row.has("image"))
        numbers = set(filter(str.isdecimal, names))
        if own_ids:
            self._numbered = dict.fromkeys(numbers, "") | dict(own_ids)
            return []
        if any(re.match(r"0\d", number) for number in numbers):  # stems, since ids have no leading zeros
            return []
        stems = {stem.lstrip("0") or "0": stem for stem in self._by_stem if stem.isdecimal()}
        by_stem = {number: stems[number] for number in numbers & stems.keys()}
        by_id = {number: ids[number] for number in numbers & ids.keys() if self._images(ids[number])}
        if not ids and (strays := numbers - by_stem.keys()):
            raise DataError(
                f"{path}: can't tell which image has the number {min(strays)}; write file names instead, "
                "or score against the COCO or Karpathy file that numbers the images"
            )
        self._numbered = dict.fromkeys(numbers, "") | max(by_id, by_stem, key=len)
        if len(by_stem) > len(by_id):
            return [f"{path}: image numbers were read as file names, not as ids"]
        agree = all(self._images(by_stem.get(n, "")) == self._images(name) for n, name in by_id.items())
        if len(by_stem) == len(by_id) and not agree:
            return [f"{path}: image numbers were read as ids, though they would also fit as file names"]
        return []

    def examples_for(self, row: Record) -> list[int]:
        """The examples that a row answers: several only if they ask the very same."""
        name = row.text("image")
        images = self._images(self._numbered.get(name, name))
        if not images:
            raise row.error(f"the image {name!r} is not among those being scored")
        if len(images) > 1:
            raise row.error(f"{name!r} could be {images[0]} or {images[1]}; add its folder")
        requests = self._requests[images[0]]
        prompt = row.optional_text("prompt") if self._has_prompts else ""
        region = row.bbox(row.field("region")) if row.has("region") else None
        if indices := requests.get(_request(prompt, region)):
            return indices
        if prompt or region:
            raise row.error(f"the image {name!r} has no example for {prompt or region!r}")
        if len(requests) > 1:
            raise row.error(f"the image {name!r} has several examples; add 'prompt' or 'region' to say which")
        return next(iter(requests.values()))

    def examples_of(self, names: Iterable[str]) -> set[int]:
        """Every example of the images with these names."""
        requests = (self._requests[image] for name in names for image in self._images(name))
        return {index for by_request in requests for indices in by_request.values() for index in indices}

    def _images(self, name: str) -> list[Path]:
        """The images of a name's stem that share most of its folders."""
        last, *folders = _parts(name)
        same = self._by_stem.get(last) or self._by_stem.get(PurePosixPath(last).stem, {})
        shared = {image: sum(takewhile(bool, map(eq, folders, own))) for image, own in same.items()}
        # With class folders, beach/1.jpg is not forest/1.jpg, even if only the second is being scored.
        in_known_folder = bool(folders) and tuple(folders[:1]) in self._parents
        most = max([int(in_known_folder), *shared.values()])
        return [image for image, count in shared.items() if count == most]


def names_by_id(document: Record | None, key: str) -> dict[str, str]:
    """The name for each id of the "images" or "categories" of a COCO or Karpathy file, if it has them."""
    names: dict[str, str] = {}
    for record in document.records(key) if document and document.has(key) else []:
        number = next(filter(record.has, ("id", "cocoid", "imgid")), None)
        name = next(filter(record.has, ("file_name", "filename", "name")), None)
        if number and name and names.setdefault(record.text(number), record.text(name)) != record.text(name):
            raise record.error(f"id {record.text(number)} is used twice")
    return names


def _request(prompt: str, region: BBox | None) -> Request:
    return normalise(prompt), tuple(map(round, region or ()))


def _parts(name: str) -> list[str]:
    """A path's parts in lower case, last first, whichever system wrote it."""
    return re.split(r"[\\/]+", unicodedata.normalize("NFC", name).casefold())[::-1]
