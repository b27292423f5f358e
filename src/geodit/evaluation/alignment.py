"""Which example a row of a prediction file answers."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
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
        # Sorted by stem and then by folders, so that the images whose paths end alike stand together.
        endings = ((_parts(str(image)), image) for image in self._requests)
        ordered = sorted(((PurePosixPath(last).stem, *rest), image) for (last, *rest), image in endings)
        self._endings, self._paths = [ending for ending, _ in ordered], [image for _, image in ordered]
        self._stems = {ending[0] for ending in self._endings}
        self._parents = {ending[1] for ending in self._endings if ending[1:]}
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
        numbers = set()
        for row in rows:
            with suppress(DataError):  # noted when the row is read
                if (name := row.name("image")).isdecimal():
                    numbers.add(name)
        if own_ids:
            self._numbered = dict.fromkeys(numbers, "") | dict(own_ids)
            return []
        if any(re.match(r"0\d", number) for number in numbers):  # stems, since ids have no leading zeros
            return []
        stems = {stem.lstrip("0") or "0": stem for stem in sorted(self._stems) if stem.isdecimal()}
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
        name = row.name("image")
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
        requests = (self._requests[image] for name in names for image in self._images(name, None))
        return {index for by_request in requests for indices in by_request.values() for index in indices}

    def _images(self, name: str, most: int | None = 2) -> list[Path]:
        """Up to ``most`` of the images of a name's stem that share most of its folders."""
        last, *folders = _parts(name)
        stem = last if last in self._stems else PurePosixPath(last).stem
        # With class folders, beach/1.jpg is not forest/1.jpg, even if only the second is being scored.
        fewest = int(bool(folders) and folders[0] in self._parents)
        for shared in range(len(folders), fewest - 1, -1):
            ending = (stem, *folders[:shared])
            start, end = (bisect_left(self._endings, key) for key in (ending, (*ending, "\U0010ffff")))
            if start < end:
                return self._paths[start : min(end, start + (most or end))]
        return []


def names_by_id(document: Record | None, key: str) -> dict[str, str]:
    """The name for each id of the "images" or "categories" of a COCO or Karpathy file, if it has them."""
    names: dict[str, str] = {}
    for record in document.records(key) if document and document.has(key) else []:
        number = next(filter(record.has, ("id", "cocoid", "imgid")), None)
        name = next(filter(record.has, ("file_name", "filename", "name")), None)
        if number and name and names.setdefault(record.name(number), record.text(name)) != record.text(name):
            raise record.error(f"id {record.text(number)} is used twice")
    return names


def _request(prompt: str, region: BBox | None) -> Request:
    return normalise(prompt), tuple(map(round, region or ()))


def _parts(name: str) -> list[str]:
    """A path's parts in lower case, last first, whichever system wrote it."""
    return re.split(r"[\\/]+", unicodedata.normalize("NFC", name).casefold())[::-1]
