"""Solve a plan. With several tiles, a pilot tunes the settings and learns the dictionary that they all start from."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from csc4d._backend.arrays import Region, Source, to_numpy
from csc4d._backend.pieces import cancels
from csc4d._backend.threads import thread_count
from csc4d.calibration.outliers import Outliers
from csc4d.execution.blend import blended
from csc4d.execution.job import Job
from csc4d.execution.pilot import pilot_sample
from csc4d.execution.plan import Plan
from csc4d.execution.window import Outcome, Window, pooled
from csc4d.execution.workers import workers
from csc4d.execution.workspace import Checkpoints, Workspace
from csc4d.solver.solve import SharedParameters, Solution


def solve_plan(job: Job, task: Any, plan: Plan, start: Source | None, workspace: Workspace) -> Outcome:
    """Solve what `workspace` does not hold yet. A tiled video is read from there, and is NaN where it is unfinished."""
    regions, cores, lock = plan.regions, thread_count(), threading.Lock()
    waiting = [index for index in range(plan.count) if not workspace.has(f"tile{index}")]
    done, stop = plan.count - len(waiting), threading.Event()

    def tell(label: str) -> bool:
        if job.callback and not stop.is_set() and cancels(job.callback(done, plan.count, label)):
            stop.set()
        return stop.is_set()

    def window(region: Region, shared: SharedParameters | None = None) -> Window:
        part, begin = task.recording.window(region), None if start is None else start[region[0], :, *region[1:]]
        assess: Any = "map" if job.uncertainty else "figure"
        return Window(replace(task, recording=part), job.settings, job.device, begin, shared, assess)

    with workers(plan, job.scheduler) as (solve, at_a_time):
        if plan.count == 1:
            checkpoint = Checkpoints(workspace, job.device.put) if job.output else None
            hooks = {"callback": job.callback, "checkpoint": checkpoint, "keep_codes": job.output is None}
            return solve(window(regions[0]), threads=cores, **hooks)
        if workspace.has("pilot"):
            pilot = workspace.load("pilot")
        else:
            sample = replace(task, recording=pilot_sample(task.recording, plan))
            learning = partial(tell, "Learning from a sample")
            pilot = solve(
                Window(sample, job.settings, job.device), threads=cores, callback=lambda *_: learning()
            ).solution
            pilot = replace(pilot, video=None)
            if not stop.is_set():
                workspace.save("plan", plan)
                workspace.save("pilot", pilot)

        def run_tile(index: int) -> None:
            nonlocal done
            if stop.is_set():
                return
            threads, region = max(1, cores // plan.workers), regions[index]
            tile = solve(window(region, pilot.shared), threads=threads, callback=lambda *_: stop.is_set())
            if tile.solution.stopped != "cancelled":
                _keep(workspace, f"tile{index}", tile, region, task.recording.grain[0])
                with lock:
                    done += 1
                    tell(f"Recovering {plan.count} tiles")

        tell(f"Recovering {plan.count} tiles")
        with ThreadPoolExecutor(at_a_time) as pool:
            try:
                list(pool.map(run_tile, waiting))
            except BaseException:
                stop.set()
                raise

    return _gathered(workspace, plan, pilot, cancelled=stop.is_set(), mapped=job.uncertainty)


def _keep(workspace: Workspace, name: str, tile: Outcome, region: Region, grain: int) -> None:
    """Save a tile, with its places counted from the corner of the whole detector."""
    first, solution = region[0].start // grain, tile.solution
    if tile.uncertainty is not None:
        workspace.save(f"{name}-uncertainty", None, tile.uncertainty)
    facts = replace(
        tile,
        solution=replace(solution, video=None, shared=replace(solution.shared, atoms=None), history=[]),
        outliers=tile.outliers.moved(first, region[1].start, region[2].start),
        apart=tuple(first + frame for frame in tile.apart),
        uncertainty=None,
    )
    workspace.save(name, facts, to_numpy(solution.video))


def _gathered(workspace: Workspace, plan: Plan, pilot: Solution, *, cancelled: bool, mapped: bool) -> Outcome:
    """Return the outcome of all the tiles that were kept."""

    def whole(suffix: str, bands: int) -> Source:
        missing = np.broadcast_to(np.float32("nan"), (plan.lengths[0], bands, *plan.lengths[1:]))
        return blended(
            replace(plan, shape=(plan.shape[0], bands, *plan.shape[2:])),
            lambda index: workspace.video(name) if workspace.has(name := f"tile{index}{suffix}") else missing,
        )

    tiles = [workspace.load(name) for index in range(plan.count) if workspace.has(name := f"tile{index}")]
    errors = [error for tile in tiles if (error := tile.solution.held_out_error) is not None]
    stopped: Any = max((tile.solution.stopped for tile in tiles), key="out of iterations".__eq__, default=None)
    solution = replace(
        pilot,
        video=whole("", plan.shape[1]),
        held_out_error=math.sqrt(np.mean(np.square(errors))) if errors else None,
        stopped="cancelled" if cancelled else stopped,
    )
    return Outcome(
        solution,
        Outliers.of([tile.outliers for tile in tiles]),
        tuple(sorted({frame for tile in tiles for frame in tile.apart})),
        *pooled(tiles, [1] * len(tiles)),
        whole("-uncertainty", 1) if mapped else None,
    )
