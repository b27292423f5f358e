"""What ``geodit serve`` adds to a Python call, and how much of the batched rate it keeps."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from threading import local
from urllib.parse import urlsplit

from geodit.errors import GeoditError
from geodit.evaluation.bootstrap import Metric
from geodit.experiments.processes import flags_of
from geodit.experiments.study import Study, Table
from geodit.extras import require
from geodit.predict.model import Model

REQUESTS, CLIENTS, ROUNDS = 5000, 16, 5
SINGLES, WARM_UP = 40, 3
LISTED = 48
"""How many images Python captions as one list, before and after each round."""
_BOUNDARY = "f3c1b7a09d5e48c2a6b4"


class Client:
    """Each thread keeps a connection of its own, as separate programs would."""

    def __init__(self, address: str) -> None:
        self._host, self._own = urlsplit(address).netloc, local()

    def caption(self, image: Path) -> str | None:
        return self.call("caption", image)

    def call(self, task: str, image: Path, **fields: str) -> str | None:
        """The text of a task's result, or None if the request failed."""
        if not hasattr(self._own, "connection"):
            self._own.connection = HTTPConnection(self._host, timeout=600)
        part = f"--{_BOUNDARY}\r\nContent-Disposition: form-data; name="
        head = "".join(f'{part}"{name}"\r\n\r\n{value}\r\n' for name, value in fields.items())
        head += f'{part}"image"; filename="image"\r\n\r\n'
        body = head.encode() + image.read_bytes() + f"\r\n--{_BOUNDARY}--\r\n".encode()
        headers = {"Content-Type": f"multipart/form-data; boundary={_BOUNDARY}"}
        try:
            self._own.connection.request("POST", f"/v1/{task}", body, headers)
            return json.load(self._own.connection.getresponse()).get("text")
        except (OSError, HTTPException, ValueError):
            self._own.connection.close()
            return None


def http(study: Study, requests: int = REQUESTS) -> Iterator[Table]:
    """Captions of images that are new to the model. Python and the server take turns, so drift hits both."""
    images = cycle([example.image for example in study.read("rsicd", "caption")])
    with serving(study.model) as (address, pid):
        client = Client(address)
        yield _one_by_one(study.model, client, [*islice(images, WARM_UP + SINGLES)])
        yield _under_load(study.model, client, pid, images, requests)


def _one_by_one(model: Model, client: Client, images: Sequence[Path]) -> Table:
    pairs = []
    for image in images:
        pair = []
        for call in (model.caption, client.caption):
            time.sleep(0.05)  # until the other process's idle threads stop spinning
            pair.append(1000 * _seconds(call, image))
        pairs.append(pair)
    python, served = zip(*pairs[WARM_UP:], strict=True)
    added = [after - before for before, after in pairs[WARM_UP:]]
    rows = {"Python call": python, "HTTP request": served, "Added, image by image": added}
    column = "Median ms"
    title = f"One caption ({model.device}, {model.precision})"
    return Table(title, [column], {name: {column: Metric(median(each))} for name, each in rows.items()})


def _under_load(model: Model, client: Client, pid: int, images: Iterator[Path], requests: int) -> Table:
    columns = ("Requests", "Errors", "Server, a second", "Python list, a second", "% of Python", "Server MiB")
    table, totals = Table(f"{CLIENTS} clients", columns), [0.0] * 4

    def row(count: float, errors: float, served: float, listed: float) -> dict[str, Metric]:
        values = (count, errors, count / served, count / listed, 100 * listed / served, _resident(pid))
        return {name: Metric(value) for name, value in zip(columns, values, strict=True) if value is not None}

    def in_python() -> float:
        return _seconds(model.caption, [*islice(images, LISTED)]) / LISTED

    model.caption([*islice(images, model.batch_size)])
    with ThreadPoolExecutor(CLIENTS) as clients:
        [*clients.map(client.caption, islice(images, 2 * CLIENTS))]
        before, count = in_python(), requests // ROUNDS
        for number in range(1, ROUNDS + 1):
            start = time.perf_counter()
            errors = [*clients.map(client.caption, islice(images, count))].count(None)
            served, after = time.perf_counter() - start, in_python()
            measured = (count, errors, served, count * (before + after) / 2)
            totals, before = [*map(sum, zip(totals, measured, strict=True))], after
            table.rows[f"Round {number}"] = row(*measured)
    table.rows["All"] = row(*totals)
    return table


@contextmanager
def serving(model: Model) -> Iterator[tuple[str, int]]:
    """The address and process id of the real command, with this model."""
    require("server", "fastapi", "uvicorn", "python_multipart")
    command = [sys.executable, "-m", "geodit", "serve", "--port", "0", *flags_of(model)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            if not (address := process.stdout.readline().strip()):
                raise GeoditError("the server did not start")
            yield address, process.pid
        finally:
            process.terminate()


def _seconds(call: Callable[..., object], argument: object) -> float:
    start = time.perf_counter()
    if call(argument) is None:
        raise GeoditError("the server refused a request")
    return time.perf_counter() - start


def _resident(pid: int) -> float | None:
    """A process's memory in MiB, where Linux tells."""
    if sys.platform != "linux":
        return None
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2].split()[0]) / 1024
