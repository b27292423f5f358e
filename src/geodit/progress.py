"""Progress with the time left, on standard error."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

LOG_EVERY = 30
"""Seconds between lines where standard error is not a terminal."""

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


@contextmanager
def progress(what: str, total: int, done: int = 0, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """Give a function that takes how many more are done. It draws a bar, or logs a line now and then."""
    if not shown:
        yield lambda count: None
        return
    drawn = console.is_terminal and threading.current_thread() is threading.main_thread()
    name = what.replace("{", "{{").replace("}", "}}")  # the column takes a format
    columns = TextColumn(name, markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    bar = Progress(
        *columns, console=console, transient=True, redirect_stdout=False, speed_estimate_period=300
    )
    task, logged = bar.add_task(what, total=total, completed=done), time.monotonic()

    def advance(count: int) -> None:
        nonlocal logged
        bar.advance(task, count)
        if not drawn and time.monotonic() - logged > LOG_EVERY:
            logged, state = time.monotonic(), bar.tasks[0]
            left = "" if state.time_remaining is None else f", {timedelta(seconds=state.time_remaining)} left"
            console.print(f"{what}: {state.completed:.0f} of {total}{left}")

    if drawn:
        bar.start()
    try:
        yield advance
    finally:
        if drawn:
            bar.stop()
