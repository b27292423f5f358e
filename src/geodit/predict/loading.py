"""A checkpoint on its device, with its encoder's memory."""

from functools import cached_property
from pathlib import Path
from typing import Self

import torch

from geodit.models.checkpoint import Checkpoint, read_checkpoint
from geodit.models.core import Block
from geodit.models.hardware import DTYPES, INTEGERS, choose_device, choose_integers, choose_precision
from geodit.models.integers import IntegerLinear, quantise
from geodit.models.packed import can_pack, pack
from geodit.models.shards import digest_of
from geodit.models.siglip import Layer
from geodit.predict.eyes import Eyes


class Loaded:
    """All that a job needs of a model."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, self.name, self.manifest = checkpoint, checkpoint.name, checkpoint.manifest
        weight = next(checkpoint.network.parameters())
        self.device, self.dtype = weight.device, weight.dtype
        integers = any(isinstance(each, IntegerLinear) for each in checkpoint.encoder.modules())
        self.floats = "bf16" if self.dtype == torch.bfloat16 else "fp32"
        self.precision = INTEGERS if integers else self.floats
        self.eyes = Eyes(checkpoint.encoder)

    @classmethod
    def read(
        cls, model: str | Path, device: str | None, precision: str | None, floats: str | None = None
    ) -> Self:
        """``floats`` names the precision of floating point alone, and leaves the choice of int8 open."""
        where = choose_device(device)
        dtype = DTYPES[choose_precision(where, floats or precision)]
        checkpoint = read_checkpoint(model, dtype)
        networks = [each.network for each in (checkpoint, *checkpoint.experts.values())]
        whole = torch.nn.ModuleList([checkpoint.encoder, *networks]).to(where)
        ranges = checkpoint.tables.ranges
        if choose_integers(where, precision, prepared=ranges is not None) and ranges is not None:
            quantise(checkpoint.siglip, ranges)
        if can_pack(where, dtype):
            for part in [each for each in whole.modules() if isinstance(each, Layer | Block)]:
                pack(part)
        return cls(checkpoint)

    @cached_property
    def digest(self) -> str:
        """Of its settings and weights, so that work is never continued or shared with another model.

        It is the same on every device, with and without int8.
        """
        tensors = self.checkpoint.modules().state_dict() | self.checkpoint.tables.tensors()
        return digest_of(map(tensors.__getitem__, sorted(tensors)), self.manifest.model_dump_json())
