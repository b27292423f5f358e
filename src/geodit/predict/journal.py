"""The finished batches of a long job, kept in the cache so that a killed run continues."""

import hashlib
import json
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from geodit import __version__
from geodit.files import cache_folder
from geodit.imagery import Scene
from geodit.imagery.windows import Windows
from geodit.predict.loading import Loaded
from geodit.progress import console

KEPT_FOR = 14 * 24 * 3600
"""Seconds after its last batch."""


@dataclass
class Journal:
    """``lines`` of JSON by the number of each batch's first window; without a ``path``, in memory only."""

    path: Path | None = None
    lines: dict[int, bytes] = field(default_factory=dict)

    @classmethod
    def open(cls, model: Loaded, scene: Scene, job: object, windows: Windows, stored: bool) -> Self:
        """Its name covers the model, the job, and the size and time of each of the scene's files."""
        if not (stored and scene.files):
            return cls()
        folder, journal = cache_folder("runs"), cls()
        with suppress(OSError):  # another process may be clearing up too
            for old in folder.iterdir():
                if time.time() - old.stat().st_mtime > KEPT_FOR:
                    old.unlink()
        with suppress(OSError):
            arithmetic = model.device.type, model.precision
            identity = repr((__version__, model.digest, arithmetic, scene.stamps(), scene.bands, job))
            journal.path = (
                folder / f"{hashlib.sha256(identity.encode() + windows.tobytes()).hexdigest()}.jsonl"
            )
            for line in journal.path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # cut short by a kill
                    start, _ = json.loads(line)
                    journal.lines[start] = line
        return journal

    def take(self, start: int) -> list[Any]:
        """A batch's rows, which then leave the memory."""
        return json.loads(self.lines.pop(start))[1]

    def add(self, start: int, rows: list[Any]) -> None:
        self.lines[start] = json.dumps([start, rows]).encode()
        if self.path is None:
            return
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self.path.open("ab", buffering=0) as file:  # one write, so that processes can share the file
                file.write(b"\n" + self.lines[start])
        except OSError as error:
            console.print(
                f"note: {self.path.parent}: {error.strerror}, so this run can't be continued if it stops"
            )
            self.path = None
