"""refGeo's JSON lines (RSVG, AVVG and others): a phrase and its box in pixels."""

from collections.abc import Iterator

from geodit.boxes import Box
from geodit.datasets.example import Example
from geodit.datasets.source import Layout, Source


def _read(source: Source) -> Iterator[Example]:
    for record in source.records:
        box = Box("", record.bbox(record.field("bbox")))
        subset = f"{record.text('dataset')}/" if record.has("dataset") else ""  # as in images/avvg/
        image = source.image(subset + record.name("image_id"), record)
        yield Example(image, "ground", record.text("question"), boxes=(box,), split=source.split)


REFGEO = Layout(
    "refgeo", ("ground",), lambda source: source.sample.has("image_id", "question", "bbox"), _read
)
