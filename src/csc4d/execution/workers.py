"""Where windows are solved: on this machine's threads, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from csc4d._backend.arrays import to_numpy
from csc4d._backend.threads import use_threads
from csc4d.errors import Csc4dError, InputError
from csc4d.execution.plan import Plan
from csc4d.execution.window import Outcome, Window, solve_window


def _here(window: Window, threads: int, **hooks: Any) -> Outcome:
    with use_threads(threads):
        return solve_window(window, **hooks)


def _there(window: Window) -> Outcome:
    outcome = _here(window, threads=1)
    return replace(outcome, solution=replace(outcome.solution, video=to_numpy(outcome.solution.video)))


@contextmanager
def workers(plan: Plan, scheduler: str | None) -> Iterator[tuple[Callable[..., Outcome], int]]:
    """Yield `solve_window` with a count of `threads`, and how many calls of it should be under way at a time."""
    if scheduler is None:
        yield _here, plan.workers
        return
    from distributed import Client, KilledWorker
    from distributed.comm import resolve_address

    try:
        resolve_address(scheduler)  # a client that is given a malformed address takes 20 s to give up
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {scheduler}. Start one with `dask scheduler`.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
        except TimeoutError:
            raise InputError(f"The scheduler at {scheduler} has no workers. Start some with `dask worker`.") from None

        def remote(window: Window, **local: Any) -> Outcome:
            try:
                return client.submit(_there, window, pure=False).result()
            except KilledWorker:
                raise Csc4dError("A tile killed several workers in turn. Lower --memory, and run again.") from None

        # One more than there are threads, so that no worker waits for its next tile to be read.
        yield remote, sum(client.nthreads().values()) + 1
