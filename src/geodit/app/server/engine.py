"""The queue before the model. One thread works through it, so that calls don't compete for cores.

A second takes the calls that read a vast image in one piece, which can't pause to let others pass.
"""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from threading import Condition, Thread
from typing import Any

from geodit.errors import GeoditError
from geodit.predict.eyes import REMEMBERED
from geodit.predict.model import Model
from geodit.predict.results import Result

BATCHED = ("caption", "classify", "ask")
"""The other tasks fill their batches with one image's windows."""
LONG = REMEMBERED
"""A call of more windows than this lets shorter ones pass."""
VAST = 1 << 25
"""Reading more pixels than this takes longer than a batch of windows."""


@dataclass(eq=False)
class Call:
    """``model.<task>(path, **options)``. Cancelling ``outcome`` stops it after its current windows.

    ``pixels`` is how many the image has.
    """

    task: str
    path: str
    pixels: int
    options: dict[str, Any]
    outcome: Future[Result] = field(default_factory=Future)
    started: bool = False
    apart: bool = False
    done: int = 0
    total: int = 0

    def __post_init__(self) -> None:
        loop, finished = asyncio.get_running_loop(), asyncio.Event()
        self.outcome.add_done_callback(lambda _: loop.call_soon_threadsafe(finished.set))
        self._finished = finished

    @property
    def is_long(self) -> bool:
        return self.total > LONG

    @property
    def is_vast(self) -> bool:
        """A question that turns out to be for the detector is long instead."""
        x1, y1, x2, y2 = self.options.get("box") or (0, 0, self.pixels, 1)
        return self.task in BATCHED and not self.is_long and (x2 - x1) * (y2 - y1) > VAST

    def joins(self, other: "Call") -> bool:
        same = (self.task, self.options) == (other.task, other.options)
        return same and self.task in BATCHED and not (self.apart or other.apart)

    async def finished(self, timeout: float | None = None) -> None:
        """Wait until it has any outcome, or for so many seconds."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._finished.wait()

    def settle(self, outcome: Result | Exception) -> None:
        with suppress(InvalidStateError):  # it was cancelled
            if isinstance(outcome, Exception):
                self.outcome.set_exception(outcome)
            else:
                self.outcome.set_result(outcome)


class _Interrupted(Exception):
    """Stops a call that was cancelled, or that turned out long and has to wait for a turn of its own."""


class Engine:
    """Runs calls in their order. Those that wait for the same thing go as one list; none waits for more."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.calls = self.batches = 0
        self._unfinished: dict[Future[Result], Call] = {}
        self._changed = Condition()

    def submit(self, call: Call) -> Call:
        with self._changed:
            self._unfinished[call.outcome] = call
            self._changed.notify_all()
        call.outcome.add_done_callback(self._forget)
        return call

    def work(self, while_alive: Thread) -> None:
        Thread(target=self._work, args=(while_alive, True), daemon=True).start()
        self._work(while_alive, vast=False)

    def close(self) -> None:
        for outcome in [*self._unfinished]:
            outcome.cancel()

    def _work(self, while_alive: Thread, vast: bool) -> None:
        while while_alive.is_alive():
            with self._changed:
                waiting = self._changed.wait_for(partial(self._waiting, vast), timeout=1)
            if waiting:
                self._run(waiting[:1] if vast else self._next(waiting), passing=vast)

    def _forget(self, outcome: Future[Result]) -> None:
        with self._changed:
            del self._unfinished[outcome]

    def _waiting(self, vast: bool = False) -> list[Call]:
        with self._changed:
            return [call for call in self._unfinished.values() if not call.started and call.is_vast == vast]

    def _next(self, calls: Sequence[Call]) -> list[Call]:
        """The first of some calls, and those that can share its batch."""
        return [call for call in calls if call is calls[0] or call.joins(calls[0])][: self.model.batch_size]

    def _run(self, batch: Sequence[Call], passing: bool) -> None:
        first, alone = batch[0], len(batch) == 1
        for call in batch:
            call.started = True
        with self._changed:
            self.calls, self.batches = self.calls + len(batch), self.batches + 1
        task = partial(getattr(self.model, first.task), **first.options, resume=False)
        task = partial(task, on_progress=partial(self._advance, batch, passing))
        try:
            if alone:
                return first.settle(task(first.path))
            results = {each.image: each for each in task([call.path for call in batch], on_error=_ignore)}
        except _Interrupted:
            with self._changed:
                for call in batch:
                    call.started, call.apart, call.done, call.total = False, True, 0, call.total * alone
                self._changed.notify_all()
            return None
        except Exception as error:
            if alone:
                return first.settle(error)
            results = {}
        for call in batch:
            if call.path in results:
                call.settle(results[call.path])
        for call in batch:
            if not call.outcome.done():  # alone, it gets its own error and spoils nothing for the others
                self._run([call], passing)
        return None

    def _advance(self, batch: Sequence[Call], passing: bool, done: int, total: int) -> None:
        """Between a call's windows: note its progress, and let the short calls pass that wait now."""
        for call in batch:
            call.done, call.total = done, total
        if all(call.outcome.done() for call in batch) or (total > LONG and (passing or len(batch) > 1)):
            raise _Interrupted
        waiting = self._waiting() if total > LONG else []
        while waiting := [call for call in waiting if not (call.is_long or call.outcome.done())]:
            self._run(self._next(waiting), passing=True)


def _ignore(error: GeoditError) -> None:
    pass
