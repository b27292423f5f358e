"""Lessons from boxes: finding objects in windows, describing regions, and choosing among objects."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from random import Random
from typing import Literal

from pydantic import Field, PositiveInt

from geodit.boxes import BBox, Box, areas, intersections
from geodit.errors import DataError, RecipeError
from geodit.imagery import open_scene
from geodit.tasks import prompts
from geodit.training.crops import TURNS, Crop, turned
from geodit.training.instructions import Expressions, Wording, describe_region
from geodit.training.lessons import ChoiceLesson, TextLesson, WindowLesson
from geodit.training.painted import Kind
from geodit.training.sources.base import Context, Data, DataFile, Source
from geodit.training.windows import coarsened, draw_windows, painted

WHOLE, SLIVER = 0.6, 0.15
"""An object counts with more than the first share of it in a crop, and not with less than the second."""
SMALLEST = 0.04
"""An object shorter than this share of a window need not be found."""
FEWEST_PIXELS = 9
"""Nor need one that is shorter than this in a coarsened window."""
VALIDATION_CROPS = 128


class WindowData(Data, DataFile):
    """Random windows of images with boxes, or of scenes that hold no objects.

    Attributes:
        count: How many windows are drawn.
        sides: Their shortest and longest side, in the images' pixels.
        empty_scenes: If given, the annotations are scene labels, and images with these labels are taken.
        unlabelled: Classes that may be in the images unmarked.
        coarse: The share of the windows that are shown as a coarser sensor would have taken them.
        paint: What is painted by rule over each window of an empty scene.
        paint_as: The class of the painted objects.
    """

    lessons: Literal["windows"]
    count: PositiveInt
    sides: tuple[PositiveInt, PositiveInt]
    empty_scenes: tuple[str, ...] = ()
    unlabelled: tuple[str, ...] = ()
    coarse: float = Field(0, ge=0, le=1)
    paint: Kind | None = None
    paint_as: str = ""

    def source(self, context: Context) -> "Windows":
        return Windows(self, context)


class Windows(Source):
    skills = ("detect",)
    windows = True

    def __init__(self, data: WindowData, context: Context) -> None:
        self.examples = context.read(data, "classify" if data.empty_scenes else "detect")
        if data.empty_scenes:
            self.examples = [each for each in self.examples if each.answers[0] in data.empty_scenes]
            if not self.examples:
                raise DataError(f"{data.path}: has none of the scenes {', '.join(data.empty_scenes)}")
        count = data.count if context.part == "train" else min(data.count, VALIDATION_CROPS)
        if data.paint and not (data.empty_scenes and data.paint_as in context.classes):
            raise RecipeError(f"paint needs empty_scenes, and paint_as one of {', '.join(context.classes)}")
        rng, self._data, self._drawn = Random(context.seed), data, []
        for crop, example in draw_windows(self.examples, count, data.sides, rng):
            if data.paint:
                crop = painted(crop, data.paint, rng)
            elif rng.random() < data.coarse:
                crop = coarsened(crop, example, rng)
            self._drawn.append((crop, example))
        self.crops = [crop for crop, _ in self._drawn]

    def __len__(self) -> int:
        return len(self._drawn)

    def lesson(self, index: int, rng: Random) -> WindowLesson:
        crop, example = self._drawn[index]
        clear: list[Box] = []
        doubtful: list[Box] = []
        if crop.painting:
            boxes = [Box(self._data.paint_as, bbox) for bbox in crop.painting.objects]
            inside = _inside(boxes, replace(crop, bbox=(0, 0, 1, 1)))
        else:
            inside = _inside(example.boxes, crop)
        smallest = max(SMALLEST, FEWEST_PIXELS / crop.detail if crop.detail else 0)
        for box, share in inside:
            x1, y1, x2, y2 = box.bbox
            (clear if share >= WHOLE and max(x2 - x1, y2 - y1) >= smallest else doubtful).append(box)
        return WindowLesson(crop, tuple(clear), tuple(doubtful), self._data.unlabelled)


class RegionData(Data, DataFile):
    """``count`` crops around objects, described by rule from the boxes in them."""

    lessons: Literal["regions"]
    count: PositiveInt

    def source(self, context: Context) -> "Regions":
        return Regions(self, context)


class Regions(Source):
    skills = ("caption", "region")

    def __init__(self, data: RegionData, context: Context) -> None:
        self.examples = context.read(data, "detect")
        self._length = context.model.lengths.caption
        rng, by_label = Random(context.seed), defaultdict(list)
        for example in self.examples:
            for box in example.boxes:
                by_label[box.label].append((example, box))
        self._drawn = []
        for _ in range(data.count if context.part == "train" else min(data.count, VALIDATION_CROPS)):
            example, subject = rng.choice(rng.choice([*by_label.values()]))
            x1, y1, x2, y2 = subject.bbox
            reach = rng.choice((0.05, 0.25, 0.9)) * max(x2 - x1, y2 - y1)
            left, top, right, bottom = (round(2 * reach * rng.random()) for _ in range(4))
            bbox = max(x1 - left, 0), max(y1 - top, 0), x2 + right, y2 + bottom
            crop = Crop(example.image, bbox, rng.randrange(TURNS), rng.getrandbits(31) * (rng.random() < 0.5))
            boxes = [box for box, share in _inside(example.boxes, crop) if share >= WHOLE]
            self._drawn.append((crop, sorted(boxes, key=lambda box: box.label != subject.label)))
        self.crops = [crop for crop, _ in self._drawn]

    def __len__(self) -> int:
        return len(self._drawn)

    def lesson(self, index: int, rng: Random) -> TextLesson:
        crop, boxes = self._drawn[index]
        return TextLesson(crop, prompts.REGION, (describe_region(boxes, rng),), self._length)

    def texts(self) -> Iterable[str]:
        rng = Random(0)
        return (describe_region(boxes, rng) for _, boxes in self._drawn)


class ChoiceData(Data, DataFile):
    """Phrases made by rule about the objects of one class in an image, and about random layouts."""

    lessons: Literal["choices"]

    def source(self, context: Context) -> "Choices":
        return Choices(self, context)


class Choices(Source):
    skills = ("ground",)
    MOST = 14

    def __init__(self, data: ChoiceData, context: Context) -> None:
        self._expressions = Expressions(context.classes, Wording(context.part))
        self._layouts = []
        for example in context.read(data, "detect"):
            with open_scene(example.image) as scene:
                whole = Crop(example.image, (0, 0, scene.width, scene.height))
            for label in sorted({box.label for box in example.boxes}):
                inside = _inside(example.boxes, whole)
                self._layouts.append([box.bbox for box, _ in inside if box.label == label])

    def __len__(self) -> int:
        return len(self._layouts)

    def lesson(self, index: int, rng: Random) -> ChoiceLesson:
        layout = self._layouts[index] if rng.random() < 0.5 else _random_layout(rng, self.MOST)
        turn = rng.randrange(TURNS)
        bboxes = [turned(bbox, turn) for bbox in rng.sample(layout, min(len(layout), self.MOST))]
        phrase, meant = self._expressions.refer(bboxes, (1, 1), rng)
        return ChoiceLesson(prompts.PHRASE.format(phrase), tuple(bboxes), tuple(meant))


def _random_layout(rng: Random, most: int) -> list[BBox]:
    typical = 0.15 * 0.02 ** rng.random()
    halves = (typical * rng.lognormvariate(0, 0.35) for _ in range(rng.randint(2, most)))
    return [
        (x - half, y - half, x + half, y + half) for half in halves for x, y in [(rng.random(), rng.random())]
    ]


def _inside(boxes: Sequence[Box], crop: Crop) -> list[tuple[Box, float]]:
    """The objects that reach into a crop, clipped to its turned unit square, and the share of each inside."""
    assert crop.bbox is not None
    left, top, right, bottom = crop.bbox
    bboxes = [box.bbox for box in boxes]
    shares = intersections(crop.bbox, bboxes)[0] / areas(bboxes).clip(min=1e-9)
    inside = []
    for box, share in zip(boxes, shares.tolist(), strict=True):
        if share > SLIVER:
            x1, x2 = (min(max((x - left) / (right - left), 0), 1) for x in box.bbox[0::2])
            y1, y2 = (min(max((y - top) / (bottom - top), 0), 1) for y in box.bbox[1::2])
            inside.append((Box(box.label, turned((x1, y1, x2, y2), crop.turn)), share))
    return inside
