"""The encoder at inference: regions of scenes to features."""

import hashlib
from collections import OrderedDict
from collections.abc import Sequence
from threading import Lock

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from geodit.boxes import BBox
from geodit.imagery import Scene
from geodit.models.kinds import Encoder
from geodit.models.siglip import View

Pixels = NDArray[np.uint8]

REMEMBERED = 64
"""How many tiles keep their features, so that further questions about an image skip the encoder."""


def read_tile(scene: Scene, bbox: BBox | None, view: View) -> Pixels | None:
    """A region at the view's size, or None if it holds no data or one colour only."""
    tile = scene.read(bbox, (view.size, view.size))
    return tile.pixels if tile.valid > 0 and (tile.pixels != tile.pixels[0, 0]).any() else None


class Eyes:
    """Encodes tiles in batches, and remembers the latest by their content."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self._memory: OrderedDict[tuple[View, bytes], Tensor] = OrderedDict()
        self._lock = Lock()

    def __call__(self, tiles: Sequence[Pixels], view: View) -> Tensor:
        """Features [len(tiles), tokens, channels]."""
        keys = [(view, hashlib.sha256(tile.tobytes()).digest()) for tile in tiles]
        with self._lock:
            new = {key: tile for key, tile in zip(keys, tiles, strict=True) if key not in self._memory}
            if new:
                features = self.encoder(torch.from_numpy(np.stack(list(new.values()))), view)
                self._memory.update(zip(new, map(torch.clone, features), strict=True))
            for key in keys:
                self._memory.move_to_end(key)
            features = torch.stack([self._memory[key] for key in keys])
            while len(self._memory) > REMEMBERED:
                self._memory.popitem(last=False)
        return features
