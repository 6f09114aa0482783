"""The one path of a job: plan, calibrate, solve, record and deliver."""

import math
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from csc4d._backend.arrays import Source, to_numpy
from csc4d._backend.devices import Device, is_tensor
from csc4d._backend.memory import check_memory
from csc4d._backend.pieces import Lazy, arranged, bytes_of, cancels, finite, pieces
from csc4d._backend.threads import thread_count, use_threads
from csc4d.data.reconstruction import Reconstruction
from csc4d.data.record import Record
from csc4d.data.video import Video
from csc4d.errors import InputError
from csc4d.execution.budget import cost_of, default_memory, parse_memory
from csc4d.execution.distrust import distrust
from csc4d.execution.job import Job, uncertainty_path
from csc4d.execution.plan import Plan, make_plan
from csc4d.execution.record import make_record
from csc4d.execution.task import Task
from csc4d.execution.tiles import solve_plan
from csc4d.execution.window import Outcome
from csc4d.execution.workspace import Workspace, fingerprint, without_arrays
from csc4d.io.atomic import check_room
from csc4d.io.dictionary import write_dictionary
from csc4d.io.video import open_video, same_kind, write_video


class _Cancelled(BaseException):
    """Unwinds a write, whose file then never appears."""


def run(job: Job, task: Task) -> Reconstruction | Plan:
    """Recover the video or, for a dry run, return the plan."""
    plan, start = _plan(job, task), _start(job, task)
    if job.dry_run:
        return plan
    with use_threads():
        task, facts = task.calibrated()
    measurements = task.recording.sources[0]
    facts["left_out_pixels"] = sum(int(np.count_nonzero(~np.isfinite(values))) for _, values in pieces(measurements))
    if (bounds := getattr(task.recording, "at_least", None)) is not None:
        facts["clipped_pixels"] = sum(int(np.count_nonzero(np.isfinite(values))) for _, values in pieces(bounds))
    if facts["left_out_pixels"] == math.prod(measurements.shape):
        raise InputError("Every measurement is left out, so there is nothing to recover the video from.")
    with ExitStack() as stack:
        workspace = _workspace(job, task, start, stack)
        plan = workspace.load("plan") if workspace.has("plan") else plan  # the free memory may have changed since
        size = 4 * math.prod(plan.shape)
        if job.output is None:
            check_memory("The result", size)
        else:
            check_room(job.output, size + (plan.count > 1) * 4 * plan.count * plan.shape[1] * math.prod(plan.lengths))
        facts["tiles"] = plan.count
        result = _deliver(job, task, solve_plan(job, task, plan, start, workspace), facts)
        if result.stopped != "cancelled":
            workspace.clear()
        return result


def _plan(job: Job, task: Task) -> Plan:
    voxels, sources = math.prod(task.recording.video_shape), task.recording.sources
    cost = cost_of(job.settings, math.prod(sources[0].shape) / voxels, sum(map(bytes_of, sources)) / voxels)
    cost = cost._replace(bytes=cost.bytes + task.extra_bytes)
    memory = default_memory() if job.memory is None else parse_memory(job.memory)
    return make_plan(task.recording, cost, memory, thread_count(), cluster=job.scheduler is not None)


def _start(job: Job, task: Task) -> Source | None:
    if job.start is None:
        return None
    shape = task.recording.video_shape
    if (start := open_video(job.start, fits=lambda own: own == shape).data).shape != shape:
        raise InputError(f"The video to start from has shape {tuple(start.shape)}, but the result will have {shape}.")
    return finite(start, "The video to start from")


def _workspace(job: Job, task: Task, start: Source | None, stack: ExitStack) -> Workspace:
    if job.output is None:
        return Workspace(Path(stack.enter_context(tempfile.TemporaryDirectory()), "video"), "job")
    arrays = [array for array in (job.settings.dictionary, start) if not isinstance(array, str | None)]
    description = [without_arrays(value) for value in (task, job.settings, job.memory, job.device, job.uncertainty)]
    return Workspace(job.output, fingerprint(description, [*task.recording.sources, *arrays]))


def _deliver(job: Job, task: Task, outcome: Outcome, facts: Record) -> Reconstruction:
    """Write what was asked for, unless the run is cancelled, and return the result."""
    solution, record = outcome.solution, make_record(outcome, job.settings, facts)
    record["warnings"] = [*facts.get("warnings", ()), *distrust(record, task.recording)]
    record["seconds"] = time.perf_counter() - job.started
    on_disk = isinstance(solution.video, Lazy) and job.output is not None
    values = solution.video if on_disk else solution.video[...]
    video = replace(task.labelled(values), record=record)

    uncertainty = outcome.uncertainty if on_disk or outcome.uncertainty is None else outcome.uncertainty[...]

    def tell(done: int, total: int, label: str) -> None:
        if job.callback and cancels(job.callback(done, total, label)):
            raise _Cancelled

    if job.output is not None and solution.stopped != "cancelled":
        try:
            if uncertainty is not None:
                write_video(path := uncertainty_path(job.output), Video(uncertainty, units=video.units), callback=tell)
                record["uncertainty_file"] = path.name
                uncertainty = open_video(path).data if on_disk else uncertainty
            write_video(job.output, video if on_disk else replace(video, data=to_numpy(values)), callback=tell)
            values = open_video(job.output).data if on_disk else values
        except _Cancelled:
            record["stopped"] = "cancelled"
    if job.save_dictionary is not None and solution.shared.atoms is not None and record["stopped"] != "cancelled":
        write_dictionary(job.save_dictionary, solution.shared.atoms)
    if not on_disk and is_tensor(job.original):
        values = Device.choose(None, job.original).put(values)
    elif not on_disk:
        values = same_kind(replace(video, data=to_numpy(values)), job.original)
    per_pixel = None if uncertainty is None else arranged(uncertainty, "fbij", "fij")
    labels = video.wavelengths, video.wavelength_unit, video.units, getattr(task.recording, "rig", None)
    return Reconstruction(values, solution.shared.atoms, solution.codes, solution.smooth, record, *labels, per_pixel)
