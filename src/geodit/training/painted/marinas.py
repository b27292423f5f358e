"""Boats at piers and at anchor."""

import cmath

from geodit.training.painted.sketch import Pose, Sketch

WATERS = ((14, 40, 42), (16, 66, 52), (62, 72, 70), (22, 52, 84), (8, 14, 20), (112, 108, 92), (78, 88, 104))
FITTINGS = (
    (40, 44, 52), (40, 44, 52), (110, 108, 104), (168, 160, 146), (150, 124, 92), (52, 72, 140),
    (205, 202, 196), (250, 250, 248), (250, 250, 248),
)  # fmt: skip
COVERS = ((48, 70, 146), (60, 92, 170), (30, 38, 70), (50, 110, 110), (186, 170, 140), (130, 44, 48))


def marina(sketch: Sketch) -> None:
    """Parallel piers with berths on both sides, or open water."""
    rng, heading = sketch.rng, sketch.any_heading()
    water = sketch.shade(rng.choice(WATERS), 8)
    sketch.flat(Pose(0, 1, 2 * sketch.side, 2 * sketch.side), water, rng.randint(238, 252))
    typical = rng.uniform(7.5, 15)
    if rng.random() < 0.12:
        for x in sketch.along(2.4 * typical):
            for y in sketch.along(2.4 * typical):
                at = complex(x + rng.gauss(0, 2), y + rng.gauss(0, 2))
                if rng.random() < 0.5:
                    _boat(sketch, Pose(at, sketch.any_heading(), typical, typical / 3.1))
        return
    for offset in sketch.along(typical * rng.uniform(3.1, 4.6), ends=False):
        _pier(sketch, 1j * heading * offset, heading, typical * rng.uniform(0.85, 1.15))


def _pier(sketch: Sketch, middle: complex, heading: complex, typical: float) -> None:
    rng = sketch.rng
    planks = sketch.shade(
        rng.choice(((226, 222, 210), (226, 222, 210), (186, 178, 166), (140, 132, 122))), 22
    )
    walk, finger, every = rng.uniform(1.4, 3.2), rng.uniform(0.6, 1.3), rng.choice((1, 2, 2, 0))
    beam, taken = typical / rng.uniform(2.6, 3.4), rng.choice((0.35, 0.7, 0.9, 0.97))
    pitch = beam + rng.uniform(0.2, 1) + (finger / every if every else 0)
    for index, distance in enumerate(sketch.along(pitch)):
        foot = middle + heading * distance
        if not sketch.shows(foot, typical + 2):
            continue
        sketch.raised(Pose(foot, heading, pitch + 0.2, walk), planks, 0.4)
        for out in (1j * heading, -1j * heading):
            if every and index % every == 0:
                reach = 0.85 * typical
                at = foot + heading * pitch / 2 + out * (walk + reach) / 2
                sketch.raised(Pose(at, out, reach, finger), planks, 0.4)
            if rng.random() < taken:
                size = rng.uniform(0.72, 1.1)
                at = foot + out * (walk / 2 + rng.uniform(0.2, 1.2) + size * typical / 2)
                facing = out * cmath.rect(rng.choice((1, -1, -1)), rng.gauss(0, 0.025))
                _boat(sketch, Pose(at, facing, size * typical, beam * min(size + 0.08, 1)))


def _boat(sketch: Sketch, boat: Pose) -> None:
    rng = sketch.rng
    sail = rng.random() < 0.5
    stern = rng.uniform(0.22, 0.38) if sail else rng.uniform(0.4, 0.48)
    side = [(-0.5, stern), (-0.25, 0.48), (0, 0.5), (0.2, 0.43), (0.38, rng.uniform(0.2, 0.3)), (0.5, 0.03)]
    hull = [complex(x, y) for x, y in side] + [complex(x, -y) for x, y in reversed(side)]
    sketch.detail(boat.part(-0.02, 1.02, 1.14), (20, 26, 28), hull, rng.randint(40, 220))
    sketch.raised(boat, sketch.shade((232, 230, 224), 24), 1.3, hull)
    sketch.detail(
        boat.part(0.05, 0.9, 0.76), sketch.shade(rng.choice(FITTINGS[2:5]), 30), hull, rng.randint(0, 150)
    )
    sketch.detail(
        boat.part(0.06, rng.uniform(0.18, 0.32), 0.55), rng.choice(FITTINGS), opacity=rng.randint(90, 240)
    )
    front = rng.uniform(0.55, 0.72)
    sketch.detail(boat.part(0.3, front, 0.68), FITTINGS[0], hull, rng.randint(40, 230))
    sketch.detail(boat.part(0.29, front - rng.uniform(0.04, 0.1), 0.56), sketch.shade((236, 234, 230), 20))
    if rng.random() < 0.3:
        start = rng.uniform(0.03, 0.3)
        cover = boat.part(start, start + rng.choice((0.15, 0.25, 0.3, 0.6)), rng.uniform(0.5, 0.9))
        sketch.detail(
            cover, sketch.shade(rng.choice(COVERS), 20), hull if rng.random() < 0.5 else sketch.blob()
        )
    for _ in range(rng.randint(2, 9)):
        start = rng.uniform(0.03, 0.75)
        dab = boat.part(start, start + rng.uniform(0.02, 0.12), rng.uniform(0.08, 0.35), rng.gauss(0, 0.15))
        sketch.detail(dab, rng.choice(FITTINGS), opacity=rng.randint(90, 255))
    if sail:
        sketch.detail(boat.part(0.2, 0.58, 0.13), rng.choice(COVERS + FITTINGS))
        lean = sketch.sun / abs(sketch.sun)
        mast = Pose(boat.at + lean * boat.length / 4, lean, boat.length / 2, 0.22)
        sketch.detail(mast, rng.choice(FITTINGS), opacity=rng.randint(0, 160))
    sketch.count(boat, hull)
