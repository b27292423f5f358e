"""Coloured polygons on a square of ground, laid out in metres."""

import cmath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from random import Random

from geodit.boxes import BBox

Colour = tuple[int, int, int]
Shape = tuple[list[complex], Colour, int]
"""Corners as x + iy, a colour, and its opacity up to 255."""

SQUARE = (-0.5 - 0.5j, 0.5 - 0.5j, 0.5 + 0.5j, -0.5 + 0.5j)


@dataclass(frozen=True)
class Pose:
    """Where a thing lies, the unit vector that it points along, and its length and width."""

    at: complex
    heading: complex
    length: float
    width: float

    def place(self, outline: Sequence[complex]) -> list[complex]:
        """An outline within -0.5 to 0.5 on both axes, on the ground."""
        return [self.at + self.heading * complex(p.real * self.length, p.imag * self.width) for p in outline]

    def part(self, start: float, end: float, width: float = 1, aside: float = 0) -> "Pose":
        """The stretch between two shares of the length from the back, with a share of the width."""
        [centre] = self.place([complex((start + end - 1) / 2, aside)])
        return Pose(centre, self.heading, (end - start) * self.length, width * self.width)


@dataclass
class Sketch:
    """A square of ``side`` metres about the origin. Its ground is painted first, then shadows, then things.

    Attributes:
        sun: Where the shadow of a point one metre up falls, from that point.
        objects: The bounds of the things that count, in the unit square.
    """

    rng: Random
    side: float
    sun: complex
    darkness: int
    ground: list[Shape] = field(default_factory=list)
    shadows: list[Shape] = field(default_factory=list)
    things: list[Shape] = field(default_factory=list)
    objects: list[BBox] = field(default_factory=list)

    def flat(self, pose: Pose, colour: Colour, opacity: int = 255) -> None:
        self.ground.append((pose.place(SQUARE), colour, opacity))

    def detail(
        self, pose: Pose, colour: Colour, outline: Sequence[complex] = SQUARE, opacity: int = 255
    ) -> None:
        self.things.append((pose.place(outline), colour, opacity))

    def raised(self, pose: Pose, colour: Colour, height: float, outline: Sequence[complex] = SQUARE) -> None:
        corners = pose.place(outline)
        for share in (0.5, 1):
            cast = [corner + share * height * self.sun for corner in corners]
            self.shadows.append((cast, (6, 9, 16), self.darkness))
        self.things.append((corners, colour, 255))

    def count(self, pose: Pose, outline: Sequence[complex]) -> None:
        corners = [corner / self.side + 0.5 + 0.5j for corner in pose.place(outline)]
        xs, ys = [corner.real for corner in corners], [corner.imag for corner in corners]
        self.objects.append((min(xs), min(ys), max(xs), max(ys)))

    def shows(self, at: complex, reach: float) -> bool:
        return max(abs(at.real), abs(at.imag)) < self.side / 2 + reach

    def anywhere(self) -> complex:
        return self.side * complex(self.rng.random() - 0.5, self.rng.random() - 0.5)

    def any_heading(self) -> complex:
        """Often near an axis, since streets and piers often are."""
        square = self.rng.randrange(4) * cmath.pi / 2 + self.rng.gauss(0, 0.08)
        return cmath.rect(1, square if self.rng.random() < 0.4 else self.rng.uniform(0, 2 * cmath.pi))

    def along(self, pitch: float, ends: bool = True) -> Iterator[float]:
        """Evenly spaced distances across the square, which with ``ends`` may start late or stop early."""
        start, stop = (
            self.side * (self.rng.uniform(0, 0.6) if ends and self.rng.random() < 0.25 else 0.75)
            for _ in range(2)
        )
        first = self.rng.uniform(0, pitch) - start
        return (first + index * pitch for index in range(int((start + stop) / pitch)))

    def shade(self, colour: Colour, spread: float, tint: float = 4) -> Colour:
        """A colour made lighter or darker by up to ``spread``, and slightly off in hue."""
        light = self.rng.uniform(-spread, spread)
        red, green, blue = (min(max(round(c + light + self.rng.gauss(0, tint)), 0), 255) for c in colour)
        return red, green, blue

    def blob(self) -> list[complex]:
        return [cmath.rect(self.rng.uniform(0.3, 0.5), index * cmath.pi / 6) for index in range(12)]
