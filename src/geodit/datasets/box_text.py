"""Boxes as instruction data sets write them inside text. Malformed ones raise DataError."""

import math
import re
import reprlib
from abc import ABC, abstractmethod
from dataclasses import dataclass

from geodit.boxes import BBox
from geodit.datasets.outlines import Size, are_fractions, around, clipped, enclosing, scaled
from geodit.errors import DataError


class BoxConvention(ABC):
    """A way of writing boxes. ``group`` matches one or more that stand together."""

    group: re.Pattern[str]

    @abstractmethod
    def encode(self, bbox: BBox, size: Size) -> str:
        """The nearest box that the convention can write."""

    @abstractmethod
    def _decode_group(self, group: str, size: Size) -> list[BBox]: ...

    def decode(self, text: str, size: Size) -> list[BBox]:
        """Every box in a text, upright and in pixels, cut to the image."""
        groups = self.group.findall(text)
        return [clipped(bbox, size) for group in groups for bbox in self._decode_group(group, size)]


class Braces(BoxConvention):
    """``{<x1><y1><x2><y2>}`` in whole percent. ``|<degrees>`` before the brace turns it about its centre."""

    group = re.compile(r"(?:\{\s*<[^{}]*\}?(?:\s*<delim>)?)+")
    _box = re.compile(r"\{" + r"<(-?\d{1,3})>" * 4 + r"(?:\|<(-?\d{1,3})>)?\}")

    def encode(self, bbox: BBox, size: Size) -> str:
        percent = (round(100 * value / side) for value, side in zip(bbox, size * 2, strict=True))
        return "{" + "".join(f"<{value}>" for value in percent) + "}"

    def _decode_group(self, group: str, size: Size) -> list[BBox]:
        compact = "".join(group.replace("<delim>", "").split())
        if self._box.sub("", compact):
            raise DataError(f"expected a box such as {{<10><20><30><40>}}, not {reprlib.repr(group)}")
        boxes = []
        for *percent, degrees in self._box.findall(compact):
            x1, y1, x2, y2 = scaled(enclosing([int(value) / 100 for value in percent]), size)
            boxes.append(
                around((x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1, math.radians(int(degrees or 0)))
            )
        return boxes


@dataclass(frozen=True)
class Brackets(BoxConvention):
    """``[x1,y1,x2,y2]`` or four corners, as fractions with two decimals; semicolons part several boxes.

    Attributes:
        padded: The fractions are of the square in whose centre the image lies, not of the image itself.
    """

    padded: bool
    group = re.compile(r"\[(?:[-\d.;\s]*,){3}[-\d.,;\s]*\]")

    def _frame(self, size: Size) -> tuple[Size, tuple[int, ...]]:
        """The size that fractions refer to, and the image's offset in it for x1, y1, x2, y2."""
        frame = (max(size), max(size)) if self.padded else size
        return frame, ((frame[0] - size[0]) // 2, (frame[1] - size[1]) // 2) * 2

    def encode(self, bbox: BBox, size: Size) -> str:
        frame, offsets = self._frame(size)
        fractions = ((bbox[at] + offsets[at]) / frame[at % 2] for at in range(4))
        return "[" + ",".join(f"{value:.2f}" for value in fractions) + "]"

    def _decode_group(self, group: str, size: Size) -> list[BBox]:
        frame, (left, top, *_) = self._frame(size)
        boxes = []
        for text in filter(str.strip, group[1:-1].split(";")):
            try:
                values = [float(value) for value in text.split(",")]
            except ValueError:
                values = []
            if len(values) not in (4, 8) or not are_fractions(values):
                raise DataError(f"expected a box of 4 or 8 values from 0 to 1, not {reprlib.repr(text)}")
            x1, y1, x2, y2 = scaled(enclosing(values), frame)
            boxes.append((x1 - left, y1 - top, x2 - left, y2 - top))
        return boxes


GEOCHAT = Braces()
MMRS = Brackets(padded=True)
FRACTIONS = Brackets(padded=False)
