"""A checkpoint on its device, with its encoder's memory."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import Self

import torch

from geodit.models.checkpoint import Checkpoint, read_checkpoint
from geodit.models.core import Block
from geodit.models.hardware import DTYPES, choose_device, choose_precision
from geodit.models.packed import can_pack, pack
from geodit.models.siglip import Layer
from geodit.predict.eyes import Eyes


class Loaded:
    """All that a job needs of a model."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, self.name, self.manifest = checkpoint, checkpoint.name, checkpoint.manifest
        weight = next(checkpoint.network.parameters())
        self.device = weight.device
        self.precision = "bf16" if weight.dtype == torch.bfloat16 else "fp32"
        self.eyes = Eyes(checkpoint.encoder)

    @classmethod
    def read(cls, model: str | Path, device: str | None, precision: str | None) -> Self:
        where = choose_device(device)
        dtype = DTYPES[choose_precision(where, precision)]
        checkpoint = read_checkpoint(model, dtype)
        networks = [each.network for each in (checkpoint, *checkpoint.experts.values())]
        whole = torch.nn.ModuleList([checkpoint.encoder, *networks]).to(where)
        if can_pack(where, dtype):
            for part in [each for each in whole.modules() if isinstance(each, Layer | Block)]:
                pack(part)
        return cls(checkpoint)

    @cached_property
    def digest(self) -> str:
        """Of its settings and weights, so that work is never continued or shared with another model."""
        digest = hashlib.sha256(self.manifest.model_dump_json().encode())
        for tensor in self.checkpoint.modules().state_dict().values():
            digest.update(tensor.cpu().flatten().view(torch.uint8).numpy().data)
        return digest.hexdigest()
