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
from csc4d.execution.blend import blended
from csc4d.execution.job import Job
from csc4d.execution.pilot import pilot_sample
from csc4d.execution.plan import Plan
from csc4d.execution.task import Outcome
from csc4d.execution.workers import workers
from csc4d.execution.workspace import Checkpoints, Workspace


def solve_plan(job: Job, task: Any, plan: Plan, start: Source | None, workspace: Workspace) -> Outcome:
    """Solve what `workspace` does not hold yet. A tiled video is read from there, and is NaN where it is unfinished."""
    regions, cores, lock = plan.regions, thread_count(), threading.Lock()
    waiting = [index for index in range(plan.count) if not workspace.has(f"tile{index}")]
    done, stop = plan.count - len(waiting), threading.Event()

    def tell(label: str) -> bool:
        if job.callback and not stop.is_set() and cancels(job.callback(done, plan.count, label)):
            stop.set()
        return stop.is_set()

    def window(region: Region) -> tuple[Any, ...]:
        begin = None if start is None else start[region[0], :, *region[1:]]
        return replace(task, recording=task.recording.window(region)), job.settings, job.device, begin

    with workers(plan, job.scheduler) as (solve, at_a_time):
        if plan.count == 1:
            checkpoint = Checkpoints(workspace, job.device.put) if job.output else None
            hooks = {"callback": job.callback, "checkpoint": checkpoint, "keep_codes": job.output is None}
            return solve(*window(regions[0]), None, threads=cores, **hooks)
        if workspace.has("pilot"):
            pilot = workspace.load("pilot")
        else:
            sample = replace(task, recording=pilot_sample(task.recording, plan))
            learning = partial(tell, "Learning from a sample")
            pilot = solve(sample, job.settings, job.device, None, None, threads=cores, callback=lambda *_: learning())[
                0
            ]
            pilot = replace(pilot, video=None)
            if not stop.is_set():
                workspace.save("plan", plan)
                workspace.save("pilot", pilot)

        def run_tile(index: int) -> None:
            nonlocal done
            if stop.is_set():
                return
            threads, region = max(1, cores // plan.workers), regions[index]
            tile, hot = solve(*window(region), pilot.shared, threads=threads, callback=lambda *_: stop.is_set())
            if tile.stopped != "cancelled":
                hot = hot + np.array([part.start for part in region[1:]])
                workspace.save(f"tile{index}", (tile.held_out_error, hot, tile.stopped), to_numpy(tile.video))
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

    names = {index: name for index in range(plan.count) if workspace.has(name := f"tile{index}")}
    missing = np.broadcast_to(np.float32("nan"), (plan.lengths[0], plan.shape[1], *plan.lengths[1:]))
    tiles = [workspace.load(name) for name in names.values()]
    errors = [error for error, _, _ in tiles if error is not None]
    stopped: Any = max((tile[2] for tile in tiles), key="out of iterations".__eq__, default=None)
    solution = replace(
        pilot,
        video=blended(plan, lambda index: workspace.video(names[index]) if index in names else missing),
        held_out_error=math.sqrt(np.mean(np.square(errors))) if errors else None,
        stopped="cancelled" if stop.is_set() else stopped,
    )
    return Outcome(solution, np.unique(np.concatenate([np.zeros((0, 2), int), *(tile[1] for tile in tiles)]), axis=0))
