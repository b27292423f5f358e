"""Working through the windows of a scene in batches, here or on a cluster, continuing where a run stopped."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from geodit.boxes import BBox
from geodit.errors import ImageError
from geodit.imagery import Scene
from geodit.imagery.windows import Windows
from geodit.models.siglip import View
from geodit.predict.eyes import REMEMBERED, Pixels
from geodit.predict.journal import Journal
from geodit.predict.loading import Loaded
from geodit.predict.options import Options
from geodit.progress import console, progress

WINDOWS_AT_ONCE = {"cpu": 8, "mps": 16, "cuda": 64}
READ_AHEAD = 2
"""In batches."""

Rows = list[Any]
"""What a batch of windows gave, in JSON's types."""


class Job(Protocol):
    """What is done with each window. It can be pickled, and its ``repr`` holds all that decides its rows."""

    def read(self, model: Loaded, scene: Scene, window: BBox) -> Pixels | None:
        """A window's pixels, or None if it is empty."""

    def run(self, work: "Work", tiles: dict[BBox, Pixels]) -> Rows: ...


@dataclass(frozen=True)
class Work:
    """A job on a scene. A short one may ``remember`` features for the next call about the same image."""

    model: Loaded
    scene: Scene
    job: Job
    remember: bool = False

    def read(self, windows: Sequence[BBox]) -> dict[BBox, Pixels]:
        """The pixels of the windows that are not empty."""
        tiles = {}
        for window in windows:
            try:
                if (tile := self.job.read(self.model, self.scene, window)) is not None:
                    tiles[window] = tile
            except ImageError as error:
                raise ImageError(f"{error}, in the window {','.join(f'{x:g}' for x in window)}") from error
        return tiles

    def encode(self, tiles: Sequence[Pixels], view: View) -> Tensor:
        if self.remember:
            return self.model.eyes(tiles, view)
        return self.model.checkpoint.encoder(torch.from_numpy(np.stack(tiles)), view)

    @torch.inference_mode()
    def run(self, tiles: dict[BBox, Pixels]) -> Rows:
        return self.job.run(self, tiles) if tiles else []


def run_jobs(
    model: Loaded, scene: Scene, jobs: Sequence[tuple[Job, Windows]], options: Options
) -> Iterator[Any]:
    """The rows of each job on its windows, in their order, each as soon as those before it are done.

    Batches are cut the same way whatever was done before, since bf16's rounding depends on them.
    """
    total, size = sum(len(windows) for _, windows in jobs), WINDOWS_AT_ONCE[model.device.type]
    long, tell = total > REMEMBERED, options.get("on_progress")
    journals = [
        Journal.open(model, scene, (job, size), windows, long and options.get("resume") is not False)
        for job, windows in jobs
    ]
    done = sum(
        len(windows[start : start + size])
        for (_, windows), journal in zip(jobs, journals, strict=True)
        for start in journal.lines
    )
    if done and not tell:
        console.print(f"{scene.name}: {done:,} of {total:,} windows were done by an earlier run")
    with progress(scene.name, total, done, shown=long and not tell) as advance:
        for (job, windows), journal in zip(jobs, journals, strict=True):
            starts = range(0, len(windows), size)
            waiting = [start for start in starts if start not in journal.lines]
            batches = ((start, [*map(tuple, windows[start : start + size].tolist())]) for start in waiting)
            work = Work(model, scene, job, remember=not long)
            if address := options.get("scheduler"):
                from geodit.predict.cluster import on_cluster

                finished = on_cluster(address, work, batches)
            else:
                finished = _here(work, batches)
            with closing(finished):
                for due in starts:
                    while due not in journal.lines:
                        start, rows = next(finished)
                        journal.add(start, rows)
                        advance(count := len(windows[start : start + size]))
                        done += count
                        if tell:
                            tell(done, total)
                    yield from journal.take(due)


def _here(work: Work, batches: Iterator[tuple[int, list[BBox]]]) -> Generator[tuple[int, Rows], None, None]:
    """A thread reads the next batches while the model works on one."""
    with ThreadPoolExecutor(1) as reader:
        reads = ((start, reader.submit(work.read, windows)) for start, windows in batches)
        ahead = deque(islice(reads, READ_AHEAD))
        while ahead:
            start, tiles = ahead.popleft()
            ahead.extend(islice(reads, 1))
            yield start, work.run(tiles.result())
