"""Run a plan: a pilot tunes the settings and learns the dictionary, then Dask runs the tiles with them."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from csc4d._backend.arrays import to_numpy
from csc4d._backend.pieces import Callback
from csc4d._backend.threads import thread_count, use_threads
from csc4d.data.recording import Recording, whole
from csc4d.errors import Csc4dError, InputError
from csc4d.execution.blend import blended
from csc4d.execution.pilot import pilot_sample
from csc4d.execution.plan import Plan
from csc4d.execution.workspace import Workspace
from csc4d.solver.solve import SharedParameters, Solution

Solver = Callable[..., Solution]
"""``solver(window, shared=)``. It is sent to the workers of a cluster."""


@dataclass(frozen=True, eq=False)
class _Outcome:
    """What is kept of a tile, beside its video."""

    held_out_error: float | None
    hot_pixels: np.ndarray  # (pixel, row or col), on the whole detector
    stopped: str


def _solve(solver: Solver, window: Recording, shared: SharedParameters | None, threads: int) -> Solution:
    with use_threads(threads):
        solution = solver(window, shared=shared)
    return replace(solution, video=to_numpy(solution.video))


@contextmanager
def _workers(plan: Plan, scheduler: str | None) -> Iterator[tuple[Callable[..., Solution], int]]:
    """Yield a function that solves a window, and how many calls of it should be under way at a time."""
    if scheduler is None:
        cores = thread_count()

        def local(solver: Solver, window: Recording, shared: SharedParameters | None) -> Solution:
            return _solve(solver, window, shared, max(1, cores // plan.workers) if shared else cores)

        yield local, plan.workers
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

        def remote(*job: Any) -> Solution:
            try:
                return client.submit(_solve, *job, 1, pure=False).result()
            except KilledWorker:
                raise Csc4dError("A tile killed several workers in turn. Lower --memory, and run again.") from None

        # One more than there are threads, so that no worker waits for its next tile to be read.
        yield remote, sum(client.nthreads().values()) + 1


def run_whole(recording: Recording, solver: Solver, plan: Plan, scheduler: str) -> Solution:
    """Solve a job that needs no tiles on one worker of a cluster."""
    with _workers(plan, scheduler) as (solve, _):
        return solve(solver, recording.window(whole(recording)), None)


def run_tiles(
    recording: Recording,
    solver: Solver,
    plan: Plan,
    workspace: Workspace,
    *,
    scheduler: str | None = None,
    callback: Callback | None = None,
) -> Solution:
    """Solve every tile that `workspace` does not hold yet. The solution's video is read from there on demand."""
    import dask

    regions, lock = plan.regions, threading.Lock()
    waiting = [index for index in range(plan.count) if not workspace.has(f"tile{index}")]
    done = plan.count - len(waiting)

    def tell(label: str) -> None:
        if callback and callback(done, plan.count, label) is True:
            raise Csc4dError(f"Cancelled after {done} of {plan.count} tiles.")

    with _workers(plan, scheduler) as (solve, at_a_time):
        if not workspace.has("pilot"):
            tell("Learning from a sample")
            workspace.save("pilot", replace(solve(solver, pilot_sample(recording, plan), None), video=None))
        pilot: Solution = workspace.load("pilot")

        def run_tile(index: int) -> None:
            nonlocal done
            solution = solve(solver, recording.window(regions[index]), pilot.shared)
            hot = np.argwhere(solution.hot_pixels) + [part.start for part in regions[index][1:]]
            workspace.save(f"tile{index}", _Outcome(solution.held_out_error, hot, solution.stopped), solution.video)
            with lock:
                done += 1
                tell(f"Recovering {plan.count} tiles")

        tell(f"Recovering {plan.count} tiles")
        tasks = [dask.delayed(run_tile, pure=False)(index) for index in waiting]
        dask.compute(*tasks, scheduler="threads", num_workers=at_a_time)

    outcomes: list[Any] = [workspace.load(f"tile{index}") for index in range(plan.count)]
    errors = [outcome.held_out_error for outcome in outcomes if outcome.held_out_error is not None]
    hot = np.zeros(recording.measurements.shape[2:], bool)
    hot[tuple(np.concatenate([outcome.hot_pixels for outcome in outcomes]).T)] = True
    return replace(
        pilot,
        video=blended(plan, lambda index: workspace.video(f"tile{index}")),
        held_out_error=math.sqrt(np.mean(np.square(errors))) if errors else None,
        hot_pixels=hot,
        stopped=max((outcome.stopped for outcome in outcomes), key=lambda stop: stop == "out of iterations"),
    )
