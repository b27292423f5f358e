"""Karpathy's caption layout, used by UCM-Captions, Sydney-Captions, RSICD and RSITMD."""

from collections.abc import Iterator

from geodit.datasets.example import Example
from geodit.datasets.source import Layout, Source


def _read(source: Source) -> Iterator[Example]:
    for record in source.json.records("images"):
        if source.wants(split := source.split_of(record)):
            captions = tuple(sentence.raw_text("raw") for sentence in record.records("sentences"))
            if not captions:
                raise record.error("'sentences' is empty")
            yield Example(
                source.image(record.text("filename"), record), "caption", answers=captions, split=split
            )


KARPATHY = Layout(
    "karpathy",
    ("caption",),
    lambda source: source.sample.among("images").has("sentences"),
    _read,
    records_splits=True,
)
