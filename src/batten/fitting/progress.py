"""A bar on standard error for fits that take a while."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_PATIENCE = 2.0  # seconds


@contextmanager
def progress_bar(wanted: bool | None) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each pass. Unset, the bar waits, and needs an audience."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not (watched if wanted is None else wanted):
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    # How many passes a fit needs is not known until it ends, so the bar only pulses.
    bar = Progress(
        TextColumn("Fitting"),
        BarColumn(),
        TextColumn("{task.completed} passes over the data"),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=wanted is None,
        redirect_stdout=False,
    )
    task = bar.add_task("", total=None)
    timer = threading.Timer(_PATIENCE, bar.start)
    if wanted:
        bar.start()
    timer.start()
    try:
        yield lambda: bar.advance(task)
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
