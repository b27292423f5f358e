"""Objects in a scene of any size, and the choice among them that a phrase makes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import torch

from geodit.boxes import BBox, Box, areas, intersections
from geodit.diffusion.decoding import Decoding
from geodit.errors import GeoditError
from geodit.imagery import Scene
from geodit.imagery.windows import cover
from geodit.models.checkpoint import Checkpoint
from geodit.predict.eyes import Eyes, read_tile
from geodit.tasks import prompts
from geodit.tasks.merging import merge, sight

WINDOWS_AT_ONCE = 8
FRAMED = 0.1
"""The share of a region that an object must fill to be its subject."""
MOST_CHOICES = 4096
"""How many objects of one class a phrase can choose among."""


@dataclass(frozen=True)
class Detections:
    """Every box of a scene, however faint, best first."""

    boxes: tuple[Box, ...]
    notes: tuple[str, ...]

    def of(self, labels: Sequence[str], min_score: float = 0) -> tuple[Box, ...]:
        return tuple(box for box in self.boxes if box.label in labels and box.score >= min_score)


def find(
    checkpoint: Checkpoint, eyes: Eyes, scene: Scene, decoding: Decoding, near: BBox | None = None
) -> Detections:
    """Cover a scene, or what is ``near`` a box, with windows, fill a canvas for each, and merge them."""
    manifest, network = checkpoint.manifest, checkpoint.network
    assert network.detector is not None
    view, size = network.detector.projector.config.view, (scene.width, scene.height)
    windows = cover(size, manifest.defaults.windows, manifest.defaults.overlap, view.size)
    if near:
        windows = (window for window in windows if intersections(window, near).any())
    tiles = ((window, tile) for window in windows if (tile := read_tile(scene, window, view)) is not None)
    sightings, full = [], 0
    while batch := list(islice(tiles, WINDOWS_AT_ONCE)):
        found = network.detector.find(network.core, eyes([tile for _, tile in batch], view), decoding)
        full += int(found.full.sum())
        for (window, _), values in zip(batch, found.values.cpu().numpy(), strict=True):
            sightings += sight(window, size, values)
    calibrated = partial(manifest.calibrated, "detect/detector")
    classes = manifest.learned.classes
    boxes = tuple(Box(classes[each.label], each.bbox, calibrated(each.score)) for each in merge(sightings))
    return Detections(
        boxes, (f"the box canvas was full in {full} of its windows, so objects may be missing",) * bool(full)
    )


def frames_an_object(checkpoint: Checkpoint, eyes: Eyes, scene: Scene, region: BBox) -> bool:
    """Whether most of some object lies in a region, and fills a fair share of it."""
    defaults = checkpoint.manifest.defaults
    least = FRAMED * areas(region)[0]
    if least > max(defaults.windows) ** 2:
        return False
    found = find(checkpoint, eyes, scene, defaults.boxes, region)
    bboxes = [box.bbox for box in found.of(checkpoint.manifest.learned.classes, defaults.min_score)]
    inside = intersections(region, bboxes)[0]
    return bool(((inside > least) & (inside > areas(bboxes) / 2)).any())


def choose(
    checkpoint: Checkpoint, phrase: str, boxes: Sequence[Box], size: tuple[int, int], decoding: Decoding
) -> tuple[Box, ...]:
    """Those of one class's boxes that the phrase means, best first, each score lowered by any doubt."""
    if not boxes:
        return ()
    if len(boxes) > MOST_CHOICES:
        raise GeoditError(f"{phrase!r} would choose among {len(boxes)} objects; the limit is {MOST_CHOICES}")
    network = checkpoint.network
    assert network.choice is not None
    prefix = network.prefix([prompts.PHRASE.format(phrase)])
    corners = (torch.tensor([[box.bbox for box in boxes]]) / torch.tensor(size * 2)).to(prefix.valid.device)
    valid = prefix.valid.new_ones(corners.shape[:2])
    chances = network.choice.fill(network.core, prefix, corners, valid, decoding)[0].tolist()
    least = min(0.5, max(0.05, *chances))  # where none is likely, the likeliest, unless it is far-fetched
    meant = [replace(box, score=box.score * p) for box, p in zip(boxes, chances, strict=True) if p >= least]
    return tuple(sorted(meant, key=lambda box: -box.score))


def summarise(boxes: Sequence[Box]) -> str:
    """How many there are of each class."""
    counts = Counter(box.label for box in boxes).most_common()
    return ", ".join(f"{label}: {count}" for label, count in counts) or "nothing found"
