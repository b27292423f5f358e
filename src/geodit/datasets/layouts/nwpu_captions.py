"""NWPU-Captions: for each scene class, a list of images with the captions ``raw``, ``raw_1``, ..."""

from collections.abc import Iterator

from geodit.datasets.example import Example
from geodit.datasets.source import Layout, Source


def _matches(source: Source) -> bool:
    scenes = source.sample.value
    return isinstance(scenes, dict) and any(
        source.sample.among(scene).has("filename", "raw") for scene in scenes
    )


def _read(source: Source) -> Iterator[Example]:
    if not isinstance(source.json.value, dict):
        raise source.json.error("expected a list of images under the name of each scene class")
    for scene in source.json.value:
        for record in source.json.records(scene):
            if source.wants(split := source.split_of(record)):
                image = source.image(f"{scene}/{record.text('filename')}", record)
                keys = ["raw", *(key for key in record.value if key.startswith("raw_"))]
                yield Example(image, "caption", answers=tuple(map(record.raw_text, keys)), split=split)


NWPU_CAPTIONS = Layout("nwpu-captions", ("caption",), _matches, _read, records_splits=True)
