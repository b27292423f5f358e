"""Weights that are divided by rows among processes, with torch's FSDP2."""

import warnings
from collections.abc import Iterable
from itertools import chain

import torch
from torch import Tensor, nn

from geodit.models.hardware import DTYPES
from geodit.training.team import Team


def shard(root: nn.Module, units: Iterable[nn.Module], team: Team) -> None:
    """Move a model to the device in fp32, one unit at a time. Each is whole only while it runs."""
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

    # A block's keys and values are views. Nothing changes them in place, which is what torch fears.
    warnings.filterwarnings("ignore", r"FSDP2-wrapped module \(FSDPBlock\) returned a view")
    mesh = init_device_mesh(team.device.type, (team.size,))
    policy = MixedPrecisionPolicy(DTYPES[team.precision], torch.float32, cast_forward_inputs=False)
    for unit in (*units, root):
        for tensor in chain(unit.parameters(), unit.buffers()):
            if not is_divided(tensor):
                tensor.data = tensor.data.to(
                    team.device, torch.float32 if tensor.is_floating_point() else None
                )
        fully_shard(unit, mesh=mesh, mp_policy=policy, reshard_after_forward=True)


def is_divided(tensor: Tensor) -> bool:
    return hasattr(tensor, "device_mesh")


def own_rows(tensor: Tensor) -> Tensor:
    """What this process holds of a tensor."""
    return tensor.to_local() if is_divided(tensor) else tensor  # type: ignore[attr-defined]


def whole(tensor: Tensor) -> Tensor:
    """All rows. Every process must ask for them at once."""
    return tensor.full_tensor() if is_divided(tensor) else tensor  # type: ignore[attr-defined]


def held_like(tensor: Tensor, model: Tensor) -> Tensor:
    """A copy of a whole tensor, on the device of another and divided as that is."""
    if not is_divided(model):
        return tensor.to(model.device, copy=True)
    from torch.distributed.tensor import distribute_tensor

    return distribute_tensor(tensor, model.device_mesh, model.placements, src_data_rank=None).clone()  # type: ignore[attr-defined]
