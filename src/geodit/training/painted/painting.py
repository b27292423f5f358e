"""One painted window: its objects, and its pixels over a real background."""

import cmath
import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Literal

from PIL import Image, ImageDraw

from geodit.boxes import BBox
from geodit.training.painted.car_parks import car_park
from geodit.training.painted.marinas import marina
from geodit.training.painted.sketch import Sketch

Kind = Literal["car parks", "marinas"]

KINDS = {"car parks": (car_park, (22, 100)), "marinas": (marina, (26, 92))}
"""What lays each kind out, and the least and most metres across a window."""
SIDE = 560
"""In pixels, before the reduction that smooths the polygons' edges."""


@dataclass(frozen=True)
class Painting:
    """All of it follows from the kind and the seed."""

    kind: Kind
    seed: int

    @cached_property
    def metres(self) -> float:
        return math.exp(Random(self.seed).uniform(*map(math.log, KINDS[self.kind][1])))

    @property
    def objects(self) -> list[BBox]:
        """In the unit square, which they may leave."""
        return self._summary[0]

    @property
    def digest(self) -> str:
        """Of its shapes, so that cached features never outlive a change of the rules."""
        return self._summary[1]

    def over(self, background: Image.Image) -> Image.Image:
        image = background.resize((SIDE, SIDE), Image.Resampling.BICUBIC)
        sketch, draw = self._sketch(), ImageDraw.Draw(image, "RGBA")
        for corners, colour, opacity in sketch.ground + sketch.shadows + sketch.things:
            points = ((corner / sketch.side + 0.5 + 0.5j) * SIDE for corner in corners)
            draw.polygon([(point.real, point.imag) for point in points], (*colour, opacity))
        return image

    @cached_property
    def _summary(self) -> tuple[list[BBox], str]:
        sketch = self._sketch()
        shapes = [(corners[0], *rest) for corners, *rest in sketch.ground + sketch.things]
        return sketch.objects, hashlib.sha256(repr(shapes).encode()).hexdigest()

    def _sketch(self) -> Sketch:
        rng = Random(f"{self.kind} {self.seed}")
        sun = cmath.rect(rng.uniform(0.1, 0.9), rng.uniform(0, 2 * math.pi))
        sketch = Sketch(rng, self.metres, sun, darkness=rng.randint(50, 170))
        KINDS[self.kind][0](sketch)
        return sketch
