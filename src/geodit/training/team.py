"""The processes that train one model: one, or those of a launcher such as ``accelerate launch``."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from accelerate.state import AcceleratorState

from geodit.errors import GeoditError
from geodit.models.hardware import Precision, choose_device, choose_precision
from geodit.progress import console

FSDP = "ACCELERATE_USE_FSDP"
PATIENCE = timedelta(hours=2)
"""For a process that is still reading data or writing weights."""


@dataclass(frozen=True)
class Team:
    """With ``sharded``, each process holds a part of the weights (FSDP), and otherwise all (DDP)."""

    accelerator: Accelerator
    precision: Precision
    sharded: bool

    @classmethod
    @contextmanager
    def gather(cls, device: str | None, precision: str | None, shard: bool = False) -> Iterator[Self]:
        """Meet the launcher's other processes. Only the first one prints."""
        where = choose_device(device)
        arithmetic = choose_precision(where, precision)
        AcceleratorState._reset_state(reset_partial_state=True)  # or an earlier run's settings would stand
        if where.type == "cuda" and where.index is not None:
            torch.cuda.set_device(where)
        # accelerate shards on GPUs only, and once for good. Each stage here shards a copy, on any device.
        asked = os.environ.pop(FSDP, None)
        try:
            accelerator = Accelerator(
                cpu=where.type == "cpu",
                mixed_precision="bf16" if arithmetic == "bf16" else "no",
                kwargs_handlers=[InitProcessGroupKwargs(timeout=PATIENCE), _unused_weights()],
            )
        finally:
            os.environ |= {FSDP: asked} if asked else {}
        if shard and accelerator.num_processes == 1:
            raise GeoditError(
                "--shard divides the model among several processes; start them with torchrun, or with "
                "accelerate launch --multi_gpu (also on CPUs)"
            )
        sharded = accelerator.num_processes > 1 and (shard or (asked or "").lower() == "true")
        quiet, console.quiet = console.quiet, console.quiet or not accelerator.is_main_process
        try:
            yield cls(accelerator, arithmetic, sharded)
            if accelerator.num_processes > 1:
                accelerator.wait_for_everyone()
                accelerator.state.destroy_process_group()
        finally:
            console.quiet = quiet

    @property
    def size(self) -> int:
        return int(self.accelerator.num_processes)

    @property
    def rank(self) -> int:
        return int(self.accelerator.process_index)

    @property
    def leads(self) -> bool:
        """Whether this is the process that writes the run's files."""
        return self.rank == 0

    @property
    def device(self) -> torch.device:
        return torch.device(self.accelerator.device)

    def wait(self) -> None:
        self.accelerator.wait_for_everyone()

    def total(self, values: list[float]) -> list[float]:
        """Each value's sum over the processes."""
        return list(self.accelerator.reduce(torch.tensor(values, device=self.device), "sum").tolist())

    def autocast(self) -> AbstractContextManager[None]:
        return self.accelerator.autocast()  # type: ignore[no-any-return, unused-ignore]


def _unused_weights() -> DistributedDataParallelKwargs:
    """A pass leaves out the canvases that it has no lesson for. Buffers never change in a stage."""
    return DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)
