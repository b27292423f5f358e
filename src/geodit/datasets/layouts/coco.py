"""COCO's captions and instances."""

from collections.abc import Iterator

from geodit.boxes import Box
from geodit.datasets.example import Example
from geodit.datasets.records import Record, by_id
from geodit.datasets.source import Layout, Source


def _images(source: Source) -> list[tuple[Record, list[Record]]]:
    """Each image's record, with its annotations."""
    images = by_id(source.json.records("images"))
    annotations: dict[str, list[Record]] = {key: [] for key in images}
    for annotation in source.json.records("annotations"):
        annotation.look_up("image_id", annotations).append(annotation)
    return [(images[key], annotations[key]) for key in images]


def _read_captions(source: Source) -> Iterator[Example]:
    for record, annotations in _images(source):
        if captions := tuple(annotation.raw_text("caption") for annotation in annotations):
            image = source.image(record.text("file_name"), record)
            yield Example(image, "caption", answers=captions, split=source.split)


def _read_instances(source: Source) -> Iterator[Example]:
    categories = by_id(source.json.records("categories"))
    source.classes |= {category.optional_text("name") for category in categories.values()} - {""}
    for record, annotations in _images(source):
        boxes = []
        for annotation in annotations:
            x, y, width, height = annotation.numbers(annotation.field("bbox"), 4)
            if annotation.value.get("iscrowd") not in (1, "1"):
                label = annotation.look_up("category_id", categories).text("name")
                boxes.append(Box(label, annotation.bbox((x, y, x + width, y + height))))
        image = source.image(record.text("file_name"), record)
        yield Example(image, "detect", boxes=tuple(boxes), split=source.split)


def _has_captions(source: Source) -> bool:
    return source.sample.has("images") and source.sample.among("annotations").has("caption")


def _has_instances(source: Source) -> bool:
    return source.sample.has("images", "annotations", "categories") and not _has_captions(source)


COCO_CAPTIONS = Layout("coco", ("caption",), _has_captions, _read_captions)
COCO_INSTANCES = Layout("coco", ("detect",), _has_instances, _read_instances)
