"""A caption, a label or an answer for each cell of a raster."""

from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass, replace
from numbers import Real

from geodit.boxes import BBox, Box
from geodit.errors import GeoditError
from geodit.imagery import Scene
from geodit.imagery.area import Area
from geodit.imagery.windows import Size, Windows, cells
from geodit.predict.counting import answer_from_boxes
from geodit.predict.eyes import Pixels
from geodit.predict.finding import Detections
from geodit.predict.jobs import Rows, Work, run_jobs
from geodit.predict.loading import Loaded
from geodit.predict.looking import NOTHING, Classifying, Look, calibrated, glance
from geodit.predict.options import Options

USUAL_CELL, SMALLEST_CELL = 256, 16
"""In pixels."""
LEAST_DATA = 0.2
"""A cell with no more than this share of data is left out."""


@dataclass(frozen=True)
class Survey:
    """The job of putting cells into words. Without a ``look``, it only tells which cells hold data."""

    look: Look | None
    cell: Size

    def read(self, model: Loaded, scene: Scene, window: BBox) -> Pixels | None:
        view = self.look.view(model.checkpoint) if self.look else model.manifest.model.views[0]
        x1, y1, x2, y2 = window
        whole = (max(min(x1, x2 - self.cell[0]), 0), max(min(y1, y2 - self.cell[1]), 0), x2, y2)
        tile = glance(scene, window, view, LEAST_DATA)
        # A cut cell is seen with the ground before it, so that its scale and shape are the others'.
        return tile if tile is None or whole == window else glance(scene, whole, view)

    def run(self, work: Work, tiles: dict[BBox, Pixels]) -> Rows:
        checkpoint, results = work.model.checkpoint, [NOTHING] * len(tiles)
        if self.look:
            results = self.look(checkpoint, work.encode([*tiles.values()], self.look.view(checkpoint)))
        return [(each.text, window, each.score) for window, each in zip(tiles, results, strict=True)]


def cell_size(model: Loaded, scene: Scene, metres: float | None, look: Look | None = None) -> Size:
    """The width and height in whole pixels of a cell that is square on the ground.

    For a user's own scenes, the default is the size of the images that they were learned from.
    """
    added, own = model.manifest.added, isinstance(look, Classifying) and look.method == "probe"
    usual = max(added.side or 0, SMALLEST_CELL) if own else USUAL_CELL
    if metres is not None and not (isinstance(metres, Real) and 0 < metres < 1e8):
        raise GeoditError(f"--cell needs a positive number of metres, not {metres!r}")
    if scene.spacing is None or scene.gsd is None:
        if metres is not None:
            raise GeoditError(f"{scene.name}: has no known resolution, so a cell in metres needs --gsd")
        return usual, usual
    if metres is None and own:
        metres = max(added.ground.cell or usual * scene.gsd, SMALLEST_CELL * max(scene.spacing))
    metres = metres or max(usual * scene.gsd, model.manifest.defaults.ground.cell or 0)
    width, height = (round(metres / step) for step in scene.spacing)
    if min(width, height) < SMALLEST_CELL:
        least = SMALLEST_CELL * max(scene.spacing)
        raise GeoditError(
            f"{scene.name}: a cell of {metres:g} m has too few pixels; pass --cell {least:g} or more"
        )
    return width, height


def survey(model: Loaded, scene: Scene, area: Area, job: Survey, options: Options) -> tuple[list[Box], int]:
    """The cells that touch an area and hold data, row by row, each labelled; and how many held none."""
    windows: Windows = cells(scene.size, job.cell, area.bbox)
    windows = windows[area.touches(windows)]
    rows = run_jobs(model, scene, [(job, windows)], options)
    boxes = [Box(text, tuple(window), score, tuple(window)) for text, window, score in rows]
    return boxes, len(windows) - len(boxes)


def answer_cells(
    model: Loaded, blank: list[Box], intent: str, label: str, found: Detections, min_score: float
) -> list[Box]:
    """Each cell's answer about one class, from the objects whose centre it holds."""
    xs, ys = (sorted({edge for box in blank for edge in box.bbox[axis::2]}) for axis in (0, 1))

    def place(box: Box) -> tuple[int, int]:
        x1, y1, x2, y2 = box.bbox
        return bisect(xs, (x1 + x2) / 2), bisect(ys, (y1 + y2) / 2)

    held = defaultdict(list)
    for box in found.of([label]):
        held[place(box)].append(box)
    answered = []
    for box in blank:
        text, score = answer_from_boxes(intent, held[place(box)], min_score, box.bbox)
        result = calibrated(
            model.checkpoint, "ask", replace(NOTHING, text=text, score=score, method="detector")
        )
        answered.append(replace(box, label=text, score=result.score))
    return answered
