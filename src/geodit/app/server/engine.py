"""The queue before the model. One thread works through it, so that calls never compete for cores."""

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


@dataclass(eq=False)
class Call:
    """``model.<task>(path, **options)``. Cancelling ``outcome`` stops it after its current windows."""

    task: str
    path: str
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
            self._changed.notify()
        call.outcome.add_done_callback(self._forget)
        return call

    def work(self, while_alive: Thread) -> None:
        while while_alive.is_alive():
            with self._changed:
                self._changed.wait_for(self._waiting, timeout=1)
            if batch := self._next(self._waiting()):
                self._run(batch, passing=False)

    def close(self) -> None:
        for outcome in [*self._unfinished]:
            outcome.cancel()

    def _forget(self, outcome: Future[Result]) -> None:
        with self._changed:
            del self._unfinished[outcome]

    def _waiting(self) -> list[Call]:
        with self._changed:
            return [call for call in self._unfinished.values() if not call.started]

    def _next(self, calls: Sequence[Call]) -> list[Call]:
        """The first of some calls, and those that can share its batch."""
        return [call for call in calls if call is calls[0] or call.joins(calls[0])][: self.model.batch_size]

    def _run(self, batch: Sequence[Call], passing: bool) -> None:
        first, alone = batch[0], len(batch) == 1
        for call in batch:
            call.started = True
        self.calls, self.batches = self.calls + len(batch), self.batches + 1
        task = partial(getattr(self.model, first.task), **first.options, resume=False)
        task = partial(task, on_progress=partial(self._advance, batch, passing))
        try:
            if alone:
                return first.settle(task(first.path))
            results = {each.image: each for each in task([call.path for call in batch], on_error=_ignore)}
        except _Interrupted:
            for call in batch:
                call.started, call.apart, call.done, call.total = False, True, 0, call.total * alone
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
