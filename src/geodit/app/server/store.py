"""Uploads and their jobs, for as long as they are used. Only the HTTP thread touches them."""

import re
import secrets
import shutil
import tempfile
import time
from collections.abc import AsyncIterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from fastapi import HTTPException
from filelock import FileLock
from starlette.concurrency import run_in_threadpool

from geodit.app.server.config import Config
from geodit.app.server.engine import Call
from geodit.app.server.tiles import Pyramids
from geodit.app.server.uploads import Upload
from geodit.app.server.vetting import vet
from geodit.errors import GeoditError
from geodit.files import cache_folder

MOST_IMAGES, MOST_FINISHED_JOBS = 256, 1024
WRITTEN_AT_ONCE = 1 << 22
SPARE_DISK = 1 << 28
"""The bytes that uploads leave free."""


@dataclass(frozen=True)
class Job:
    upload: Upload
    call: Call
    trace: bool
    id: str = field(default_factory=lambda: secrets.token_hex(16))


@contextmanager
def own_folder() -> Iterator[Path]:
    """A private folder that goes when the server does. Those that killed servers left go first."""
    root = cache_folder("uploads")
    try:
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / "lock"):
            for left in root.glob("server-*"):
                with suppress(OSError):  # its server still runs
                    with FileLock(left / "lock", timeout=0):
                        pass
                    shutil.rmtree(left)
            folder = Path(tempfile.mkdtemp(prefix="server-", dir=root))
            lock = FileLock(folder / "lock")
            lock.acquire()
    except OSError as error:
        raise GeoditError(f"{root}: can't hold uploads: {error.strerror}; set GEODIT_CACHE") from error
    try:
        yield folder
    finally:
        lock.release()
        shutil.rmtree(folder, ignore_errors=True)


async def _write(path: Path, chunks: AsyncIterable[bytes]) -> None:
    """A thread writes the bulk, so that a slow disk holds up no other request."""
    with path.open("wb") as file:
        held = bytearray()
        async for chunk in chunks:
            held += chunk
            if len(held) >= WRITTEN_AT_ONCE:
                await run_in_threadpool(file.write, held)
                held.clear()
        file.write(held)


class Store:
    def __init__(self, folder: Path, config: Config) -> None:
        self.folder, self.config, self.pyramids = folder, config, Pyramids()
        self._images: dict[str, Upload] = {}
        self._jobs: dict[str, Job] = {}

    async def receive(self, name: str, chunks: AsyncIterable[bytes], size: int) -> Upload:
        """Write a file alone into a new folder, so that it has no sidecars, and vet it."""
        if size > shutil.disk_usage(self.folder).free - SPARE_DISK:
            raise HTTPException(413, f"{name}: the server's disk has no room for {size:,} bytes")
        key = secrets.token_hex(16)
        # The words of a name are kept, since they can tell the order of its bands.
        upload = Upload(key, name, self.folder / key / f"upload-{re.sub('[^A-Za-z0-9]', '_', name)[-120:]}")
        try:
            upload.path.parent.mkdir(parents=True)
            await _write(upload.path, chunks)
            with upload.blamed():
                upload.pixels = await run_in_threadpool(vet, upload.path, self.config.max_pixels)
        except BaseException as error:
            self.remove(upload)
            if isinstance(error, OSError):
                raise HTTPException(413, f"{name}: the server can't store it: {error.strerror}") from error
            raise
        return upload

    def require_room(self) -> None:
        if len(self._images) >= MOST_IMAGES:
            raise HTTPException(429, f"the server holds {MOST_IMAGES} images, its limit; delete one first")

    def keep(self, upload: Upload) -> None:
        upload.used = time.monotonic()
        self._images[upload.id] = upload

    def image(self, key: str) -> Upload:
        if key not in self._images:
            raise HTTPException(404, "no such image: it was deleted, or unused for too long; upload it again")
        self._images[key].used = time.monotonic()
        return self._images[key]

    def remove(self, upload: Upload) -> None:
        """Delete a file, with its jobs and tiles."""
        if self._images.pop(upload.id, None):
            for job in [job for job in self._jobs.values() if job.upload is upload]:
                self.cancel(job)
            self.pyramids.forget(upload.path)
        shutil.rmtree(upload.path.parent, ignore_errors=True)

    def start(self, job: Job) -> Job:
        for each in self.unfinished():  # a long job must not end as the oldest, and go before it is fetched
            self._jobs[each.id] = self._jobs.pop(each.id)
        finished = [key for key, each in self._jobs.items() if each.call.outcome.done()]
        for key in finished[:-MOST_FINISHED_JOBS]:
            del self._jobs[key]
        self._jobs[job.id] = job
        return job

    def job(self, key: str) -> Job:
        if key not in self._jobs:
            raise HTTPException(404, "no such job: it or its image was deleted, or unused for too long")
        self.image(self._jobs[key].upload.id)
        return self._jobs[key]

    def cancel(self, job: Job) -> None:
        self._jobs.pop(job.id).call.outcome.cancel()

    def unfinished(self) -> list[Job]:
        return [job for job in self._jobs.values() if not job.call.outcome.done()]

    def expire(self) -> None:
        for job in self.unfinished():
            self.image(job.upload.id)
        for upload in [*self._images.values()]:
            if time.monotonic() - upload.used > self.config.keep_seconds:
                self.remove(upload)
