"""The progress bar of every verb."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 0.5
_LOG_SECONDS = 10.0


@contextmanager
def progress() -> Iterator[Callable[[float, float, str], None]]:
    """Yield ``callback(done, total, label)``, which draws a bar with the time left on stderr.

    Quick work shows nothing. When stderr is a file, a line is written every ten seconds instead. The estimate of
    the time left starts again whenever `done` falls or `total` changes.
    """
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    bar = Progress(*columns, TextColumn("left"), console=console, transient=True, redirect_stdout=False)
    task, shown = bar.add_task(""), time.monotonic()

    def callback(done: float, total: float, label: str) -> None:
        nonlocal shown
        if done < bar.tasks[0].completed or total != bar.tasks[0].total or bar.tasks[0].finished:
            bar.reset(task, total=total)
        bar.update(task, completed=done, description=label)
        waited = time.monotonic() - shown
        if console.is_terminal and waited > _QUIET_SECONDS:
            bar.start()
        elif waited > _LOG_SECONDS:
            console.print(bar.get_renderable())
            shown = time.monotonic()

    try:
        yield callback
    finally:
        if bar.live.is_started:
            bar.stop()
