"""The memory that each stage needs, worked out before the first one starts."""

import psutil
import torch

from geodit.errors import GeoditError
from geodit.extras import require
from geodit.models.checkpoint import Checkpoint
from geodit.models.hardware import DTYPES, Precision
from geodit.training import lora
from geodit.training.recipe import Recipe
from geodit.training.schedule import Stage
from geodit.training.team import Team

FROZEN, LEARNING = 4, 16
"""Bytes for a weight in fp32; and for one that learns, with its gradient and AdamW's two moments."""


def weights_need(
    checkpoint: Checkpoint, recipe: Recipe, stage: Stage, precision: Precision, shards: int = 1
) -> int:
    """Bytes on each device for weights, gradients and moments. Activations come on top."""
    published = DTYPES[precision].itemsize if recipe.keeps_backbone(stage) and shards == 1 else FROZEN
    divided = 0
    for name, weight in checkpoint.network.named_parameters("network"):
        frozen = published if lora.is_adaptable(name) else FROZEN
        divided += weight.numel() * (LEARNING if stage.trains(name) else frozen)
    if stage.lora:
        sides = sum(sum(matrix.weight.shape) for matrix in lora.matrices(checkpoint.network).values())
        divided += LEARNING * stage.lora.rank * sides
    encoder = [*checkpoint.encoder.parameters()]
    kept = sum(weight.numel() * weight.element_size() for weight in encoder)
    if "encoder" in stage.train:  # its working copy is another one only if it is divided
        divided, kept = divided + LEARNING * sum(weight.numel() for weight in encoder), kept * (shards > 1)
    return divided // shards + kept


def require_memory(checkpoint: Checkpoint, recipe: Recipe, team: Team) -> None:
    """Fail, with the remedies, if any stage can't fit the device."""
    present = capacity(team.device)
    for stage in recipe.stages:
        if stage.lora:
            require("lora", "peft")
        need = weights_need(checkpoint, recipe, stage, team.precision, team.size if team.sharded else 1)
        if need > present:
            raise GeoditError(
                f"stage {stage.name!r} needs {need / 1e9:.3g} GB for weights and optimiser, and "
                f"{team.device} has {present / 1e9:.3g} GB; use LoRA (geodit-8b-lora), --shard over more "
                "GPUs, or a smaller model (geodit-135m, geodit-small)"
            )


def capacity(device: torch.device) -> int:
    if device.type == "cuda":
        return int(torch.cuda.get_device_properties(device).total_memory)
    return int(psutil.virtual_memory().total)
