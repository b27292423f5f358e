"""A run's folder: its lock, and the state that a killed run continues from."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.optim import Optimizer

from geodit.errors import CheckpointError, GeoditError, RecipeError
from geodit.files import SCRATCH_PREFIX
from geodit.models.checkpoint import MANIFEST, write_tensors

FORMAT = 1
STATE, LOCK = "state.safetensors", ".lock"

Record = dict[str, Any]
"""A row of the history: the step, and the mean losses by source under "train" or "val"."""


@dataclass
class Run:
    """``step`` steps are done. ``identity`` holds digests of all that must not change before the rest."""

    folder: Path
    step: int = 0
    history: list[Record] = field(default_factory=list)
    identity: dict[str, str] = field(default_factory=dict)
    _tensors: dict[str, Tensor] = field(default_factory=dict)

    def adopt(self, identity: dict[str, str], overwrite: bool) -> None:
        """Continue only what began with the same identity; otherwise start again, if that is allowed."""
        if changed := [what for what, digest in self.identity.items() if identity.get(what) != digest]:
            if not overwrite:
                raise RecipeError(
                    f"{self.folder}: holds an unfinished run whose {changed[0]} differed; "
                    "choose another folder, or pass --overwrite to start again"
                )
            self.step, self.history, self._tensors = 0, [], {}
        self.identity = identity

    def save(self, model: nn.Module, optimiser: Optimizer) -> None:
        """Replace the state with one file, so that it is always whole."""
        tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
        for index, moments in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{index}/{name}": tensor for name, tensor in moments.items()}
        facts = {"format": FORMAT, "step": self.step, "history": self.history, "identity": self.identity}
        write_tensors(self.folder / STATE, tensors, {"run": json.dumps(facts)})

    def restore_model(self, model: nn.Module) -> None:
        model.load_state_dict(self._take("model/"))

    def restore_optimiser(self, optimiser: Optimizer) -> None:
        state: dict[int, dict[str, Tensor]] = {}
        for key, tensor in self._take("optimiser/").items():
            index, name = key.split("/")
            state.setdefault(int(index), {})[name] = tensor
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})

    def _take(self, prefix: str) -> dict[str, Tensor]:
        names = [name for name in self._tensors if name.startswith(prefix)]
        return {name.removeprefix(prefix): self._tensors.pop(name) for name in names}


@contextmanager
def open_run(folder: Path, overwrite: bool) -> Iterator[Run]:
    """The unfinished run in a folder, or a new one. A model to be overwritten stays until the run ends."""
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
        unfinished = (folder / STATE).exists()
        if not (overwrite or unfinished) and any(path.name != LOCK for path in folder.iterdir()):
            content = "a finished model" if (folder / MANIFEST).exists() else "other files"
            raise GeoditError(f"{folder}: holds {content}; choose another folder or pass --overwrite")
        yield _read(folder) if unfinished else Run(folder)
        (folder / STATE).unlink(missing_ok=True)


def _read(folder: Path) -> Run:
    path = folder / STATE
    try:
        with safe_open(path, "pt") as file:
            facts = json.loads(file.metadata()["run"])
            if facts["format"] > FORMAT:
                raise CheckpointError(
                    f"{path}: has format {facts['format']}, newer than {FORMAT}; upgrade geodit"
                )
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118 (not a dict)
        return Run(folder, facts["step"], facts["history"], facts["identity"], tensors)
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise CheckpointError(f"{path}: is damaged ({error}); delete it to start again") from error
