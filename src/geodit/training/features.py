"""The encoder's features of training crops, cached on disk while the encoder is frozen."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from geodit.errors import ImageError
from geodit.files import atomic, cache_folder
from geodit.models.kinds import Encoder
from geodit.models.shards import digest_of
from geodit.models.siglip import View
from geodit.training.crops import Crop, render

BATCH = 8


class Features:
    """Features computed afresh, so that gradients can reach the encoder."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder

    def __call__(self, crops: Sequence[Crop], view: View) -> Tensor:
        """Features [len(crops), tokens, channels]."""
        return self._encode(render(crops, view.size), view)

    def _encode(self, pixels: Iterable[NDArray[np.uint8]], view: View) -> Tensor:
        return self.encoder(torch.from_numpy(np.stack(list(pixels))), view)


class CachedFeatures(Features):
    """A frozen encoder's features, one file a crop.

    The key covers the encoder's weights and precision, the view, the image file's bytes and the crop. So
    a renamed file is found again, and a changed one is not.
    """

    def __init__(self, encoder: Encoder, folder: Path | None = None) -> None:
        super().__init__(encoder)
        self.folder = (folder or cache_folder("features")) / digest_of(encoder.state_dict().values())[:16]
        self._content = cache(_digest)

    def __call__(self, crops: Sequence[Crop], view: View) -> Tensor:
        rows = [self._read(crop, view) for crop in crops]
        return torch.stack(rows).to(self.encoder.patch_embedding.weight.device)

    def missing(self, crops: Iterable[Crop], view: View) -> list[Crop]:
        """The crops that are not cached yet, those of one image together."""
        absent = (crop for crop in dict.fromkeys(crops) if not self._path(crop, view).exists())
        return sorted(absent, key=lambda crop: str(crop.image))

    @torch.no_grad()
    def fill(self, crops: Sequence[Crop], view: View, advance: Callable[[int], None] | None = None) -> None:
        """Encode and store crops, telling ``advance`` how many were done each time."""
        pixels = render(crops, view.size)
        for start in range(0, len(crops), BATCH):
            batch = crops[start : start + BATCH]
            for crop, row in zip(batch, self._encode(islice(pixels, BATCH), view).cpu(), strict=True):
                with atomic(self._path(crop, view), overwrite=True) as scratch:
                    scratch.write_bytes(save({"features": row.contiguous()}))
            if advance:
                advance(len(batch))

    def _read(self, crop: Crop, view: View) -> Tensor:
        path = self._path(crop, view)
        try:
            return load(path.read_bytes())["features"]
        except (OSError, SafetensorError):  # deleted or damaged since it was filled
            self.fill([crop], view)
            return load(path.read_bytes())["features"]

    def _path(self, crop: Crop, view: View) -> Path:
        parts = (self._content(crop.image), *crop.key, view.model_dump_json())
        key = hashlib.sha256(repr(parts).encode()).hexdigest()
        return self.folder / key[:2] / f"{key[2:32]}.safetensors"


def _digest(image: Path) -> str:
    try:
        with image.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ImageError(f"{image}: {error.strerror}") from error
