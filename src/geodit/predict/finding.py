"""Objects in a scene of any size and resolution."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from geodit.boxes import BBox, Box, areas, intersections
from geodit.diffusion.decoding import Decoding
from geodit.errors import NotLearnedError
from geodit.imagery import Scene
from geodit.imagery.area import Area
from geodit.imagery.windows import cover
from geodit.models.manifest import Defaults
from geodit.models.siglip import View
from geodit.predict.eyes import Pixels, read_tile
from geodit.predict.jobs import Rows, Work, run_jobs
from geodit.predict.loading import Loaded
from geodit.predict.options import Options, resolve
from geodit.tasks.closer import look_closer
from geodit.tasks.merging import Sighting, merge, sight
from geodit.tasks.scales import Sweep, sweeps_in_pixels, sweeps_on_ground

FRAMED = 0.1
"""The share of a region that an object must fill to be its subject."""
SPECK = 0.04
"""An image that fills less of a window's side than this holds nothing of that window's classes."""
FULL = "full"
"""The row of a window whose canvas had no room for another object."""


@dataclass(frozen=True)
class Detections:
    """Every box of a scene, however faint, best first; and the classes that its pixels are too coarse for."""

    boxes: tuple[Box, ...]
    skipped: tuple[str, ...]
    notes: tuple[str, ...]

    def of(self, labels: Sequence[str], min_score: float = 0) -> tuple[Box, ...]:
        return tuple(box for box in self.boxes if box.label in labels and box.score >= min_score)


@dataclass(frozen=True)
class Search:
    """The job of sighting objects of some classes, and of looking ``closer`` at crowds of some of them.

    With ``added``, they are a user's own classes, which have a detector of their own.
    """

    decoding: Decoding
    labels: tuple[int, ...]
    closer: tuple[int, ...]
    added: bool = False

    def read(self, model: Loaded, scene: Scene, window: BBox) -> Pixels | None:
        return read_tile(scene, window, _view(model))

    def run(self, work: Work, tiles: dict[BBox, Pixels]) -> Rows:
        rows: Rows = []
        finder = work.model.checkpoint.finder(self.added)
        network, rule = finder.geodit, finder.manifest.defaults.ground.closer
        assert network.detector is not None
        wanted, size = dict.fromkeys(tiles, frozenset(self.labels)), max(len(tiles), 8)
        while tiles:
            batch = {window: tiles.pop(window) for window in [*tiles][:size]}
            features = work.encode([*batch.values()], _view(work.model))
            found = network.detector.find(network.core, features, self.decoding)
            rows += [FULL] * int(found.full.sum())
            for window, values in zip(batch, found.values.cpu().numpy(), strict=True):
                seen = [
                    each for each in sight(window, work.scene.size, values) if each.label in wanted[window]
                ]
                standing, parts = look_closer(rule, window, seen, frozenset(self.closer))
                rows += standing
                tiles |= work.read([part for part in parts if part not in wanted])
                wanted |= {part: labels | wanted.get(part, labels) for part, labels in parts.items()}
        return rows


def find(model: Loaded, scene: Scene, area: Area, labels: Sequence[str], options: Options) -> Detections:
    """Cover an area with windows, fill a canvas for each, and merge them.

    A window also reports the other classes of its scale, so that asking for fewer changes no box.
    """
    parts = [_find(model, scene, area, own, added, options) for added, own in _by_detector(model, labels)]
    boxes = sorted((box for part in parts for box in part.boxes), key=lambda box: -box.score)
    skipped = too_coarse(model, scene, labels)
    notes = [note for part in parts for note in part.notes]
    return Detections(
        tuple(boxes), skipped, (*notes, *([_coarseness(model, scene, skipped)] if skipped else []))
    )


def _find(
    model: Loaded, scene: Scene, area: Area, labels: Sequence[str], added: bool, options: Options
) -> Detections:
    """With one detector."""
    manifest = model.checkpoint.finder(added).manifest
    classes, replaced = manifest.learned.classes, () if added else model.manifest.added.classes
    decoding, sweeps = resolve(manifest.defaults.boxes, options), plan(model, scene, added)
    jobs = []
    for number, sweep in enumerate(sweeps):
        if {*sweep.classes} & {*labels} and max(scene.size) >= SPECK * min(sweep.window):
            finer = {label for earlier in sweeps[:number] for label in earlier.classes}
            closer = [
                each for each in manifest.defaults.ground.closer.classes if each in {*sweep.classes} - finer
            ]
            searched, nearer = (tuple(map(classes.index, each)) for each in (sweep.classes, closer))
            job = Search(decoding, searched, nearer, added)
            windows = cover(scene.size, sweep.window, manifest.defaults.overlap, area.bbox)
            jobs.append((job, windows[area.touches(windows)]))
    full = 0

    def sightings() -> Iterator[Sighting]:
        nonlocal full
        shared: dict[BBox, BBox] = {}  # one tuple for all the sightings of a window
        for row in run_jobs(model, scene, jobs, options):
            if row == FULL:
                full += 1
            else:
                label, bbox, score, cut, window = row
                yield Sighting(label, bbox, score, cut, shared.setdefault(tuple(window), tuple(window)))

    calibrated, objects = partial(manifest.calibrated, "detect/detector"), merge(sightings())
    faint = manifest.defaults.ground.faint
    boxes = tuple(
        Box(label, each.bbox, calibrated(faint.raised(label, each.bbox, each.score)), each.window)
        for each, inside in zip(objects, area.holds([each.bbox for each in objects]), strict=True)
        if inside and (label := classes[each.label]) not in replaced
    )
    notes = [f"the box canvas was full in {full} of its windows, so objects may be missing"] * bool(full)
    return Detections(boxes, (), tuple(notes))


def plan(model: Loaded, scene: Scene, added: bool = False) -> list[Sweep]:
    """The passes over a scene: on the ground if both it and the model know sizes there, or else in pixels."""
    manifest = model.checkpoint.finder(added).manifest
    defaults, classes = manifest.defaults, manifest.learned.classes
    if scene.spacing and defaults.ground.scales:
        return sweeps_on_ground(scene.size, scene.spacing, defaults.ground, classes)
    return sweeps_in_pixels(scene.size, defaults.windows, _view(model).size, classes)


def too_coarse(model: Loaded, scene: Scene, labels: Sequence[str]) -> tuple[str, ...]:
    """Those of some classes that a scene's pixels can't show."""
    shown: set[str] = set()
    for added, own in _by_detector(model, labels):
        shown |= {label for sweep in plan(model, scene, added) for label in sweep.classes} & {*own}
    return tuple(label for label in dict.fromkeys(labels) if label not in shown)


def require_detail(model: Loaded, scene: Scene, labels: Sequence[str]) -> None:
    """Raise NotLearnedError where an answer about one of some classes would be a guess."""
    if skipped := too_coarse(model, scene, labels):
        raise NotLearnedError(f"{scene.name}: {_coarseness(model, scene, skipped)}")


def defaults_for(model: Loaded, label: str) -> Defaults:
    """Those of the detector that finds a class."""
    return model.checkpoint.finder(label in model.manifest.added.classes).manifest.defaults


def frames_an_object(model: Loaded, scene: Scene, region: BBox) -> bool:
    """Whether most of some object lies in a region, and fills a fair share of it."""
    least, classes = FRAMED * areas(region)[0], model.manifest.learned.classes
    labels = [
        each for sweep in plan(model, scene) if least <= math.prod(sweep.window) for each in sweep.classes
    ]
    found = find(model, scene, Area(region), labels, {"resume": False})
    bboxes = [box.bbox for box in found.of(classes, model.manifest.defaults.min_score)]
    inside = intersections(region, bboxes)[0]
    return bool(((inside > least) & (inside > areas(bboxes) / 2)).any())


def summarise(boxes: Sequence[Box]) -> str:
    """How many there are of each class."""
    counts = Counter(box.label for box in boxes).most_common()
    return ", ".join(f"{label}: {count}" for label, count in counts) or "nothing found"


def _by_detector(model: Loaded, labels: Sequence[str]) -> Iterator[tuple[bool, list[str]]]:
    """The classes that a user added, and then the others, if there are any."""
    for added in (True, False):
        if own := [label for label in labels if (label in model.manifest.added.classes) == added]:
            yield added, own


def _coarseness(model: Loaded, scene: Scene, labels: Sequence[str]) -> str:
    needs = ", ".join(
        f"{label} (needs {defaults_for(model, label).ground.coarsest(label):.2g} m)" for label in labels
    )
    return f"pixels of {max(scene.spacing or [0]):g} m are too coarse to look for {needs}"


def _view(model: Loaded) -> View:
    return model.manifest.model.views[1]
