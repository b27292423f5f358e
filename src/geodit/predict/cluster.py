"""A job's batches on a Dask cluster."""

import logging
from asyncio import CancelledError
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name
from threading import Lock
from typing import TYPE_CHECKING

from geodit import __version__
from geodit.boxes import BBox
from geodit.errors import GeoditError, ImageError
from geodit.extras import require
from geodit.imagery import Scene, open_scene
from geodit.imagery.scene import Stamp
from geodit.models.checkpoint import BUNDLED, locate
from geodit.models.hardware import INTEGERS
from geodit.predict.jobs import Job, Rows, Work
from geodit.predict.loading import Loaded
from geodit.progress import console

if TYPE_CHECKING:
    from distributed import Client

BATCHES_A_THREAD = 4
"""How many are handed to the scheduler ahead of the workers."""
PATIENCE = 10
"""Seconds for the scheduler to answer."""

_OPENING = Lock()


@dataclass(frozen=True)
class Order:
    """What a worker needs to set up a job, and to check that it has the client's model and raster."""

    model: str
    precision: str
    floats: str
    identity: tuple[str, str]
    path: str
    bands: tuple[int, ...] | None
    stamps: tuple[Stamp, ...]
    job: Job


def on_cluster(
    address: str, work: Work, batches: Iterator[tuple[int, list[BBox]]]
) -> Generator[tuple[int, Rows], None, None]:
    """Each batch's rows as they come in. The scheduler gives a lost worker's batches to others."""
    require("cluster", "distributed")
    from distributed import Client, KilledWorker, as_completed
    from distributed.client import FutureCancelledError

    order = _order(work)
    logging.getLogger("distributed.client").addFilter(_is_no_cancellation)
    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise GeoditError(f"{address}: no Dask scheduler answers there: {error}") from error
    try:
        with client:
            if not client.nthreads():
                console.print(f"Waiting for workers; start one with: dask worker {address}")
                client.wait_for_workers(1)
            _require_geodit(address, client)
            running, pending = as_completed(loop=client.loop), 0
            while True:
                room = BATCHES_A_THREAD * max(sum(client.nthreads().values()), 1) - pending
                for start, windows in islice(batches, max(room, 0)):
                    running.add(client.submit(_do, order, start, windows, pure=False))
                    pending += 1
                if not pending:
                    return
                for future in running.next_batch():
                    pending -= 1
                    yield future.result()
    except KilledWorker as error:
        raise GeoditError(
            f"{work.scene.name}: one batch ended several workers; they may lack memory"
        ) from error
    except (OSError, FutureCancelledError) as error:
        raise GeoditError(f"{address}: the Dask scheduler was lost: {error}") from error


def _is_no_cancellation(record: logging.LogRecord) -> bool:
    """Dask logs a traceback when a client is closed while it seeks a lost scheduler."""
    return not (record.exc_info and isinstance(record.exc_info[1], CancelledError))


def _require_geodit(address: str, client: "Client") -> None:
    """The scheduler unpickles tasks too. A worker that can't do so drops out without telling the client."""
    try:
        client.run_on_scheduler(resolve_name, "geodit:__version__")
    except ImportError as error:
        raise GeoditError(f"{address}: the scheduler needs geodit too; install it there") from error
    for worker, answer in client.run(resolve_name, "geodit:__version__", on_error="return").items():
        if isinstance(answer, ImportError):
            raise GeoditError(f"{address}: the worker {worker} needs geodit; install it there")


def _order(work: Work) -> Order:
    model, scene = work.model, work.scene
    if not scene.files:
        raise GeoditError(
            f"{scene.name}: a cluster needs a file that its workers can read, not pixels in memory"
        )
    source = Path(locate(model.name).source)
    name = str(source.absolute()) if source.is_dir() and source.parent != BUNDLED else model.name
    path, identity = str(Path(scene.name).absolute()), (__version__, model.digest)
    return Order(name, model.precision, model.floats, identity, path, scene.bands, scene.stamps(), work.job)


def _do(order: Order, start: int, windows: list[BBox]) -> tuple[int, Rows]:
    with _OPENING:
        model = _model(order.model, order.precision, order.floats, order.identity)
        scene = _scene(order.path, order.bands, order.stamps)
    work = Work(model, scene, order.job)
    return start, work.run(work.read(windows))


@lru_cache(maxsize=1)
def _model(name: str, precision: str, floats: str, identity: tuple[str, str]) -> Loaded:
    """In the client's precision, but for int8 on a device that lacks it."""
    model = Loaded.read(name, None, None if precision == INTEGERS else precision, floats)
    if (__version__, model.digest) != identity:
        raise GeoditError(
            f"{name}: a worker has other weights or another version of geodit than this machine"
        )
    return model


@lru_cache(maxsize=16)
def _scene(path: str, bands: tuple[int, ...] | None, stamps: tuple[Stamp, ...]) -> Scene:
    """Opened anew once any of the client's files has changed, such as a source of a VRT."""
    try:
        scene = open_scene(path, bands=bands)
    except ImageError as error:
        raise ImageError(f"{error}, on a worker; each needs the raster under the same path") from error
    sizes = {name: size for name, size, *_ in scene.stamps()}  # copies on other disks differ in their times
    if odd := [name for name, size, *_ in stamps if sizes.get(name, size) != size]:
        raise ImageError(f"{odd[0]}: a worker has another file under this path")
    return scene
