"""A run's folder: its lock, and the state that a killed run continues from."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from torch import Tensor

from geodit.errors import CheckpointError, GeoditError, RecipeError
from geodit.files import SCRATCH_PREFIX
from geodit.models.checkpoint import MANIFEST
from geodit.models.shards import read_tensors, write_tensors
from geodit.training.sharding import is_divided, own_rows
from geodit.training.team import Team

FORMAT = 1
STATE, LOCK, SHARDS = "state.safetensors", ".lock", "state-shards"

Record = dict[str, Any]
"""A row of the history: the step, and the mean losses by source under "train" or "val"."""


@dataclass
class Run:
    """How far training has come.

    Attributes:
        step: How many of the recipe's steps are behind it.
        identity: Digests of all that must not change before the rest.
        best: The step and the validation loss of the best weights so far, in a stage that can stop.
        skipped: How many of those steps a stop left out or undid.
    """

    folder: Path
    step: int = 0
    history: list[Record] = field(default_factory=list)
    identity: dict[str, str] = field(default_factory=dict)
    best: tuple[int, float] | None = None
    skipped: int = 0
    _rows: dict[str, list[Tensor]] = field(default_factory=dict)

    def adopt(self, identity: dict[str, str], overwrite: bool) -> None:
        """Continue only what began with the same identity; otherwise start again, if that is allowed."""
        if changed := [what for what, digest in self.identity.items() if identity.get(what) != digest]:
            if not overwrite:
                raise RecipeError(
                    f"{self.folder}: holds an unfinished run whose {changed[0]} differed; "
                    "choose another folder, or pass --overwrite to start again"
                )
            self.step, self.history, self.best, self.skipped, self._rows = 0, [], None, 0, {}
        self.identity = identity

    def save(self, parts: Mapping[str, Mapping[str, Tensor]], team: Team) -> None:
        """Replace the state. Each process writes its rows of divided tensors; one file then names them."""
        tensors = {f"{part}/{name}": each for part, own in parts.items() for name, each in own.items()}
        facts = {"format": FORMAT, "step": self.step, "history": self.history, "identity": self.identity}
        facts |= {"best": self.best, "skipped": self.skipped}
        own = f"{self.step}-{self.identity['recipe'][:8]}"
        if rows := {name: own_rows(tensor) for name, tensor in tensors.items() if is_divided(tensor)}:
            shards = facts["shards"] = [f"{own}/{rank}.safetensors" for rank in range(team.size)]
            write_tensors(self.folder / SHARDS / shards[team.rank], rows)
            team.wait()
        if team.leads:
            undivided = {name: tensor for name, tensor in tensors.items() if name not in rows}
            write_tensors(self.folder / STATE, undivided, {"run": json.dumps(facts)})
            for older in (self.folder / SHARDS).glob("*"):
                if older.name != own:
                    shutil.rmtree(older)
        team.wait()

    def take(self, part: str) -> Iterator[tuple[str, Tensor]]:
        """The whole tensors of a part of the state, one at a time, however many processes wrote them."""
        for key in [key for key in self._rows if key.startswith(f"{part}/")]:
            rows = self._rows.pop(key)
            yield key.removeprefix(f"{part}/"), torch.cat(rows) if len(rows) > 1 else rows[0]


@contextmanager
def hold_folder(folder: Path, overwrite: bool, unfinished: str) -> Iterator[None]:
    """Keep other runs out of a folder. It must be empty, or hold the file of an ``unfinished`` run."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        held = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout as error:
        raise GeoditError(f"{folder}: another process is training there") from error
    except OSError as error:
        raise GeoditError(f"{folder}: can't be written: {error.strerror}") from error
    with held:
        for scratch in folder.glob(f"{SCRATCH_PREFIX}*"):
            shutil.rmtree(scratch)
        others = any(path.name not in (LOCK, SHARDS) for path in folder.iterdir())
        if others and not (overwrite or (folder / unfinished).exists()):
            content = "a finished model" if (folder / MANIFEST).exists() else "other files"
            raise GeoditError(f"{folder}: holds {content}; choose another folder or pass --overwrite")
        yield


@contextmanager
def open_run(folder: Path, overwrite: bool, team: Team) -> Iterator[Run]:
    """The unfinished run in a folder, or a new one. A model to be overwritten stays until the run ends."""
    with ExitStack() as stack:
        try:
            if team.leads:
                stack.enter_context(hold_folder(folder, overwrite, STATE))
        except GeoditError:
            team.total([1.0])
            raise
        if team.total([0.0])[0]:
            raise GeoditError(f"{folder}: the first process can't train there")
        yield read_run(folder)
        if team.leads:
            (folder / STATE).unlink(missing_ok=True)
            shutil.rmtree(folder / SHARDS, ignore_errors=True)


def read_run(folder: Path) -> Run:
    """The run as it was last saved."""
    path = folder / STATE
    if not path.exists():
        return Run(folder)
    try:
        tensors, metadata = read_tensors(path)
        facts = json.loads(metadata["run"])
        if facts["format"] <= FORMAT:
            rows = {name: [tensor] for name, tensor in tensors.items()}
            for shard in facts.get("shards", ()):
                for name, tensor in read_tensors(folder / SHARDS / shard)[0].items():
                    rows.setdefault(name, []).append(tensor)
            # This digest of version 0.2.0 covers settings that have changed, and the state has all weights.
            facts["identity"].pop("starting model", None)
            best, skipped = facts.get("best"), facts.get("skipped", 0)
            return Run(folder, facts["step"], facts["history"], facts["identity"], best, skipped, rows)
    except (CheckpointError, KeyError, TypeError, ValueError) as error:
        cause = error.__cause__ or error
        raise CheckpointError(f"{path}: is damaged ({cause}); delete it to start again") from error
    raise CheckpointError(f"{path}: has format {facts['format']}, newer than {FORMAT}; upgrade geodit")
