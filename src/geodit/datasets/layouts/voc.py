"""Pascal VOC's XML with horizontal or oriented boxes (DIOR, HRRSD), and DIOR-RSVG, which adds phrases."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from geodit.boxes import BBox, Box
from geodit.datasets.example import Example
from geodit.datasets.folders import existing, homes
from geodit.datasets.image_files import image_key
from geodit.datasets.outlines import around, enclosing
from geodit.datasets.records import Record
from geodit.datasets.source import Layout, Source
from geodit.datasets.text_files import read_bytes
from geodit.errors import DataError

_CORNERS = [
    f"{axis}_{corner}" for corner in ("left_top", "right_top", "right_bottom", "left_bottom") for axis in "xy"
]


def _parse(path: Path) -> tuple[Record, list[Record]]:
    """A file's own fields, and those of each object together with its box's."""
    try:
        root = ElementTree.fromstring(read_bytes(path))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise DataError(f"{path}: is not valid XML: {error}") from error
    if root.tag != "annotation":
        raise DataError(f"{path}: expected <annotation>, not <{root.tag}>")
    objects = []
    for number, element in enumerate(root.iterfind("object"), 1):
        fields = [*element, *element.iterfind("bndbox/*"), *element.iterfind("robndbox/*")]
        objects.append(Record(f"{path}: object {number}", {field.tag: field.text for field in fields}))
    return Record(str(path), {"filename": root.findtext("filename")}), objects


def _bbox(record: Record) -> BBox:
    if record.has("x_left_top"):
        return enclosing(record.numbers([record.text(key) for key in _CORNERS], 8))
    if record.has("cx"):  # roLabelImg
        return record.bbox(
            around(*record.numbers([record.text(key) for key in ("cx", "cy", "w", "h", "angle")], 5))
        )
    return record.bbox([record.text(key) for key in ("xmin", "ymin", "xmax", "ymax")])


def _image(source: Source, path: Path, record: Record) -> Path:
    """The image named like the XML file goes first: <filename> is often out of date."""
    name = path.stem if source.has_image(path.stem) else record.optional_text("filename")
    return source.image(name or path.stem, record)


def _listed_splits(source: Source) -> dict[str, str]:
    """The split of each entry in the nearest train.txt, val.txt and test.txt."""
    listed: dict[str, str] = {}
    places = ("ImageSets/Main", "ImageSets", "")
    for folder in filter(None, (existing(home, place) for home in homes(source.folder) for place in places)):
        for split in ("train", "val", "test", "trainval"):
            for line in source.lines(path) if (path := existing(folder, f"{split}.txt")) else ():
                first = listed.setdefault(image_key(line.value.replace("\\", "/").rpartition("/")[2]), split)
                if split not in (first, "trainval"):
                    raise line.error(f"{line.value!r} is also in {first}.txt")
        if listed:
            break
    return listed


def _read_voc(source: Source) -> Iterator[Example]:
    listed = _listed_splits(source)
    for path in source.files(".xml"):
        if source.wants(split := listed.get(image_key(path.stem), source.split)):
            record, objects = _parse(path)
            boxes = tuple(Box(thing.text("name"), _bbox(thing)) for thing in objects)
            yield Example(_image(source, path, record), "detect", boxes=boxes, split=split)


def _read_rsvg(source: Source) -> Iterator[Example]:
    """The split files count objects from 0 through the sorted files, so they need the whole folder."""
    parsed = [(path, *_parse(path)) for path in source.files(".xml")]
    objects = [(path, record, thing) for path, record, things in parsed for thing in things]
    listed = _listed_splits(source)
    if beyond := listed.keys() - map(str, range(len(objects))):
        if source.wanted:
            raise DataError(
                f"{source.path}: the split files name object {min(beyond)!r}, but only "
                f"{len(objects)} are here; splits need the whole folder of XML files"
            )
        listed = {}
    for index, (path, record, thing) in enumerate(objects):
        if source.wants(split := listed.get(str(index), source.split)):
            box = Box(thing.text("name"), _bbox(thing))
            yield Example(
                _image(source, path, record), "ground", thing.text("description"), boxes=(box,), split=split
            )


def _is_voc(source: Source) -> bool:
    return "<annotation" in source.head and not _is_rsvg(source)


def _is_rsvg(source: Source) -> bool:
    return "<annotation" in source.head and "<description>" in source.head.partition("<object>")[2]


VOC = Layout("voc", ("detect",), _is_voc, _read_voc, ".xml", records_splits=True)
DIOR_RSVG = Layout("dior-rsvg", ("ground",), _is_rsvg, _read_rsvg, ".xml", records_splits=True)
