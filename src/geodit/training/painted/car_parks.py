"""Cars, buses and lorries in rows and on roads, among things that look like them."""

import cmath

from geodit.training.painted.sketch import Pose, Sketch

BODY = [
    complex(x, y * side)
    for side in (1, -1)
    for x, y in [(-0.5, 0.36), (-0.42, 0.5), (0.38, 0.5), (0.5, 0.3)][::side]
]
PAINTS = {
    (240, 240, 238): 26, (180, 182, 184): 16, (120, 122, 124): 9, (190, 178, 150): 5, (28, 30, 36): 18,
    (58, 62, 70): 10, (165, 40, 42): 7, (95, 32, 40): 3, (44, 62, 112): 5, (42, 80, 72): 2, (220, 180, 50): 1,
}  # fmt: skip
FLEETS = ((238, 238, 234), (238, 238, 234), (205, 208, 210), (222, 190, 90), (70, 110, 170), (180, 70, 60))
GLASS, LINE = (26, 32, 42), (225, 225, 210)


def car_park(sketch: Sketch) -> None:
    """Bands across the square: rows of stalls, roads, and verges with roofs and trees."""
    rng, heading = sketch.rng, sketch.any_heading()
    paving = sketch.shade((128, 126, 122), 68, 6)
    bands = rng.choice(((8, 1, 1, 1), (8, 0, 0, 1), (0, 0, 2, 2), (1, 5, 1, 1), (1, 0, 2, 4)))
    taken, offset = rng.choice((0.3, 0.6, 0.85, 0.97)), -sketch.side * rng.uniform(0.75, 0.95)
    while offset < 0.75 * sketch.side:
        [kind] = rng.choices(("cars", "buses", "road", "verge"), bands)
        depth = {"cars": 17, "buses": 23, "road": 13, "verge": 15}[kind] * rng.uniform(0.9, 1.2)
        band = Pose(1j * heading * (offset + depth / 2), heading, 1.6 * sketch.side, depth)
        offset += depth
        if kind != "verge" or rng.random() < 0.3:
            sketch.flat(band, sketch.shade(paving, 6, 1), rng.randint(215, 250))
        if kind == "verge":
            _verge(sketch, band)
        elif kind == "road":
            _road(sketch, band)
        else:
            _rows(sketch, band, taken, long=kind == "buses")


def _rows(sketch: Sketch, band: Pose, taken: float, long: bool) -> None:
    rng = sketch.rng
    slant = rng.choice((0, 0, 0, 0.45, -0.45, 0.7, -0.7))
    heading = band.heading * 1j * cmath.rect(1, slant)
    pitch = (rng.uniform(3.1, 4.4) if long else rng.uniform(2.35, 3)) / cmath.cos(slant).real
    lines, fleet, typical = rng.choice((0, 60, 120, 220)), rng.choice(FLEETS), rng.uniform(8, 14)
    for row in (0,) if long or rng.random() < 0.2 else (-2.6, 2.6):
        for distance in sketch.along(pitch):
            at = band.at + band.heading * distance + heading * row
            if not sketch.shows(at, 7):
                continue
            sketch.flat(Pose(at + band.heading * pitch / 2, heading, 5 + 6 * long, 0.18), LINE, lines)
            if rng.random() >= taken:
                sketch.flat(Pose(at, heading, rng.uniform(0.6, 2.5), 0.9), GLASS, rng.randint(0, 70))  # oil
                continue
            at += heading * complex(rng.gauss(0, 0.3), rng.gauss(0, 0.12))
            facing = heading * cmath.rect(rng.choice((1, -1)), rng.gauss(0, 0.025))
            if long:
                paint = fleet if rng.random() < 0.85 else rng.choice(FLEETS)
                _bus(sketch, Pose(at, facing, typical * rng.uniform(0.88, 1.05), 2.55), paint)
            else:
                _car(sketch, at, facing)


def _road(sketch: Sketch, band: Pose) -> None:
    rng, lanes = sketch.rng, int(band.width / 3.5)
    busy = rng.choice((0.08, 0.2, 0.6))
    for lane in range(lanes):
        middle = band.at + 1j * band.heading * (lane - (lanes - 1) / 2) * 3.5
        dash = rng.choice((0, 2, 3, 9))
        for distance in sketch.along(9, ends=False):
            mark = Pose(
                middle + band.heading * (distance + 1.75j), band.heading, dash, rng.uniform(0.15, 0.3)
            )
            sketch.flat(mark, LINE, 200 * bool(dash))
        free_from = -sketch.side
        for distance in sketch.along(6.5, ends=False):
            at = middle + band.heading * complex(distance + rng.gauss(0, 0.3), rng.gauss(0, 0.2))
            if distance < free_from or rng.random() > busy:
                continue
            if rng.random() < 0.08:
                _bus(sketch, Pose(at + 5 * band.heading, band.heading, 13, 2.55), rng.choice(FLEETS))
                free_from = distance + 15
            else:
                _car(sketch, at, band.heading * (1 if lane < lanes / 2 else -1))
    if rng.random() < 0.3:
        crossing = band.at + band.heading * sketch.anywhere().real
        for stripe in range(-lanes, lanes + 1):
            sketch.flat(Pose(crossing + 1.5j * band.heading * stripe, band.heading, 3, 0.6), LINE, 220)


def _verge(sketch: Sketch, band: Pose) -> None:
    rng, pitch = sketch.rng, sketch.rng.choice((8, 14, 30))
    for distance in sketch.along(pitch):
        at, chance = band.at + band.heading * distance, rng.random()
        if not sketch.shows(at, pitch):
            continue
        if chance < 0.55:
            roof = Pose(at, band.heading, pitch * rng.uniform(0.55, 0.85), band.width * rng.uniform(0.6, 0.9))
            colour = sketch.shade(rng.choice(((215, 213, 208), (140, 136, 130), (150, 110, 90))), 40)
            sketch.raised(roof, colour, rng.uniform(2, 4))
            sketch.detail(roof.part(0, 0.5), GLASS, opacity=rng.choice((0, 30, 70)))
            for _ in range(rng.randrange(pitch // 3)):  # vents and skylights
                [spot] = roof.place([complex(rng.uniform(-0.4, 0.4), rng.uniform(-0.4, 0.4))])
                vent = Pose(spot, band.heading, rng.uniform(0.6, 2.6), rng.uniform(0.6, 2.2))
                sketch.detail(Pose(spot + 0.7 * sketch.sun, band.heading, vent.length, vent.width), GLASS)
                sketch.detail(vent, sketch.shade((170, 170, 170), 85))
        elif chance < 0.8:
            across = rng.uniform(2, 8)
            sketch.raised(Pose(at, 1, across, across), sketch.shade((52, 74, 46), 20), 3, sketch.blob())
        elif chance < 0.92:
            _car(sketch, at, sketch.any_heading())


def _car(sketch: Sketch, at: complex, heading: complex) -> None:
    rng = sketch.rng
    car = Pose(at, heading, rng.uniform(3.9, 5.3), rng.uniform(1.7, 2))
    paint = sketch.shade(rng.choices([*PAINTS], [*PAINTS.values()])[0], 14)
    sketch.raised(car, paint, 1.4, BODY)
    back, front = rng.choice((0.03, 0.16, 0.2)), rng.uniform(0.68, 0.78)
    pickup, clear = rng.random() < 0.15, rng.randint(130, 255)
    if pickup:
        sketch.detail(car.part(0.04, 0.36, 0.78), GLASS, opacity=rng.randint(40, 220))
        back = 0.36
    sketch.detail(car.part(back, front, 0.86), sketch.shade(GLASS, 14), opacity=clear)
    sketch.detail(car.part(back + rng.uniform(0.03, 0.13), front - 0.14, 0.8), sketch.shade(paint, 18, 1))
    if rng.random() < 0.15:  # a glint
        sketch.detail(car.part(front - 0.1, front, 0.4), (255, 255, 255))
    sketch.count(car, BODY)


def _bus(sketch: Sketch, bus: Pose, paint: tuple[int, int, int]) -> None:
    rng = sketch.rng
    sketch.raised(bus, sketch.shade(paint, 14), 3)
    if rng.random() < 0.4:  # a lorry's cab
        sketch.detail(bus.part(0.82, 1), sketch.shade(rng.choice([*PAINTS]), 10))
        sketch.detail(bus.part(0.8, 0.83), GLASS)
    else:
        sketch.detail(bus.part(0.9, 0.93, 0.9), GLASS, opacity=rng.randint(0, 200))
        for _ in range(rng.randrange(4)):
            start = rng.uniform(0.1, 0.7)
            sketch.detail(bus.part(start, start + rng.uniform(0.05, 0.15), 0.4), sketch.shade(paint, 70))
    sketch.count(bus, BODY)
