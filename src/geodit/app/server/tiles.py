"""A raster as square pictures at halving resolutions, in the colours that the model sees."""

import io
import math
from collections import OrderedDict
from collections.abc import Sequence
from pathlib import Path
from threading import Lock

from PIL import Image

from geodit.imagery import Scene, open_scene

TILE = 512
PREVIEW_PIXELS = 1 << 25
MOST_OPEN = 4


class Pyramid:
    """Level 0 has the raster's own pixels, and the last fits one tile.

    Coarse levels come from a reduced copy, so that a file without overviews is read through only once.
    """

    def __init__(self, path: Path, bands: Sequence[int] | None) -> None:
        self._path, self._bands, self._lock = path, bands, Lock()
        self._scene: Scene | None = None
        self._opened: tuple[Scene, Scene, int] | None = None

    def open(self) -> tuple[Scene, Scene, int]:
        """The raster, its reduced copy, and the level of that."""
        with self._lock:
            if self._opened is None:
                self._scene = scene = open_scene(self._path, bands=self._bands)
                level = max(math.ceil(math.log(scene.width * scene.height / PREVIEW_PIXELS, 4)), 0)
                width, height = (math.ceil(side / 2**level) for side in scene.size)
                reduced = scene.read((0, 0, width << level, height << level), (width, height))
                self._opened = scene, open_scene(Image.fromarray(reduced.pixels)), level
            return self._opened

    def tile(self, level: int, column: int, row: int) -> bytes | None:
        """A JPEG, black beyond the raster's edge; None if there is no such tile."""
        scene, reduced, first = self.open()
        side = TILE << level
        if level >= levels(scene) or column * side >= scene.width or row * side >= scene.height:
            return None
        source, side = (reduced, side >> first) if level >= first else (scene, side)
        tile = source.read((column * side, row * side, (column + 1) * side, (row + 1) * side), (TILE, TILE))
        stored = io.BytesIO()
        Image.fromarray(tile.pixels).save(stored, "JPEG", quality=90, subsampling=0)
        return stored.getvalue()

    def close(self) -> None:
        """This also ends any read that is under way."""
        if self._scene:
            self._scene.close()


def levels(scene: Scene) -> int:
    return max(math.ceil(math.log2(max(scene.size) / TILE)), 0) + 1


class Pyramids:
    """The few that were last looked at. A dropped one closes its file once its last tile is read."""

    def __init__(self) -> None:
        self._open: OrderedDict[tuple[Path, tuple[int, ...]], Pyramid] = OrderedDict()

    def of(self, path: Path, bands: Sequence[int] | None) -> Pyramid:
        key = path, tuple(bands or ())
        self._open[key] = pyramid = self._open.pop(key, None) or Pyramid(path, bands)
        while len(self._open) > MOST_OPEN:
            self._open.popitem(last=False)
        return pyramid

    def forget(self, path: Path) -> None:
        for key in [key for key in self._open if key[0] == path]:
            self._open.pop(key).close()
