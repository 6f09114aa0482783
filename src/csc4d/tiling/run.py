"""Run a plan: a pilot tunes the settings and learns the dictionary, then Dask runs the tiles with them."""

import itertools
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from csc4d.errors import Csc4dError, InputError
from csc4d.files.resume import Workspace
from csc4d.numerics.arrays import Region, to_numpy
from csc4d.numerics.threads import thread_count, use_threads
from csc4d.solver.solve import Lesson, Progress, Solution
from csc4d.tiling.blend import blended
from csc4d.tiling.plan import Plan
from csc4d.tiling.recording import Recording, whole

Solver = Callable[..., Solution]
"""``solver(window, lesson=)``. It is sent to the workers of a cluster."""

_PILOT_WINDOWS = 4


@dataclass(frozen=True, eq=False)
class _Outcome:
    """What is kept of a tile, beside its video."""

    held_out_error: float | None
    hot_pixels: np.ndarray  # (pixel, row or col), on the whole detector
    stopped: str


def pilot_sample(recording: Recording, plan: Plan) -> Recording:
    """Return one tile's worth of the recording, from its busiest place and from quieter ones."""
    lengths = list(plan.lengths)
    for _ in range(round(math.log2(_PILOT_WINDOWS))):
        spare = [n / least for n, least in zip(lengths, (6, *(32 + 3 * r for r in recording.reach[1:])), strict=True)]
        axis = int(np.argmax(spare))
        if spare[axis] >= 2 and lengths[axis] >= 2 * recording.grain[axis]:
            lengths[axis] = lengths[axis] // 2 // recording.grain[axis] * recording.grain[axis]
    sizes = (plan.shape[0], *plan.shape[2:])
    axes = [sorted({min(s, size - n) for s in range(0, size, n)}) for size, n in zip(sizes, lengths, strict=True)]
    regions = [tuple(slice(s, s + n) for s, n in zip(at, lengths, strict=True)) for at in itertools.product(*axes)]

    def activity(region: Region) -> float:
        values = recording.window(region).measurements[...]
        values = values[np.isfinite(values)]
        return float(values.std(dtype=np.float64)) if values.size else 0.0

    regions.sort(key=activity, reverse=True)
    count = min(len(regions), math.prod(plan.lengths) // math.prod(lengths))
    return recording.join([recording.window(regions[round(0.8 * i * len(regions) / count)]) for i in range(count)])


def _solve(solver: Solver, window: Recording, lesson: Lesson | None, threads: int) -> Solution:
    with use_threads(threads):
        solution = solver(window, lesson=lesson)
    return replace(solution, video=to_numpy(solution.video))


@contextmanager
def _workers(plan: Plan, scheduler: str | None) -> Iterator[tuple[Callable[..., Solution], int]]:
    """Yield a function that solves a window, and how many calls of it should be under way at a time."""
    if scheduler is None:
        cores = thread_count()
        yield lambda *job: _solve(*job, max(1, cores // plan.workers) if job[2] else cores), plan.workers
        return
    from distributed import Client, KilledWorker

    try:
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
    callback: Progress | None = None,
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
            solution = solve(solver, recording.window(regions[index]), pilot.lesson)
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
