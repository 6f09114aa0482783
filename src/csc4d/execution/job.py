"""What `reconstruct` and `upscale` share: plan the job, run it whole or in tiles, and deliver the result."""

import math
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from csc4d._backend.arrays import Array, Shape, to_numpy
from csc4d._backend.devices import Device, is_tensor
from csc4d._backend.pieces import Callback, Lazy, bytes_of, pieces
from csc4d._backend.threads import thread_count
from csc4d.data.reconstruction import Reconstruction, make_record
from csc4d.data.recording import Recording, whole
from csc4d.errors import InputError
from csc4d.execution.budget import Cost, cost_of, default_memory, parse_memory
from csc4d.execution.plan import Plan, make_plan
from csc4d.execution.workspace import Checkpoints, Workspace, fingerprint
from csc4d.io.atomic import PathLike, check_output, check_room
from csc4d.io.dictionary import open_dictionary, write_dictionary
from csc4d.io.sources import check_distinct, files_behind, is_path
from csc4d.io.stored import check_memory
from csc4d.io.video import Video, check_video_output, open_video, same_kind, write_video
from csc4d.methods.settings import LEARNING, Settings
from csc4d.solver.solve import Problem, SharedParameters, Solution, solve

Pose = Callable[[Any, Device], Problem]
"""Turns a window of a recording into a problem. It is sent to the workers of a cluster."""


class About(NamedTuple):
    """What is known of a video beside its values."""

    wavelengths: tuple[float, ...] | None = None
    wavelength_unit: str = "nm"
    units: str = ""


def check_some_remain(left_out: int, shape: Shape) -> None:
    """Refuse measurements of which none may be fitted."""
    if left_out == math.prod(shape):
        raise InputError("Every measurement is left out, so there is nothing to recover the video from.")


@dataclass(frozen=True, eq=False)
class Job:
    """Everything about a run but its measurements. See `reconstruct` for the attributes."""

    settings: Settings
    output: PathLike | None
    save_dictionary: PathLike | None
    memory: str | float | None
    scheduler: str | None
    place: Device
    callback: Callback | None
    started: float
    original: object  # the input, whose kind of array the result takes

    @classmethod
    def checked(
        cls,
        inputs: Iterable[object],
        *,
        output: PathLike | None = None,
        save_dictionary: PathLike | None = None,
        memory: str | float | None = None,
        scheduler: str | None = None,
        device: str | None = None,
        callback: Callback | None = None,
        dictionary: Any = None,
        like: object = None,
        **options: Any,
    ) -> "Job":
        """Refuse whatever is wrong with the options or the outputs, before any work."""
        started, named = time.perf_counter(), is_path(dictionary) and dictionary != "random"
        inputs = [*inputs, dictionary if named else None]
        atoms = open_dictionary(dictionary) if named else dictionary
        settings = Settings(dictionary=atoms if isinstance(atoms, str | None) else to_numpy(atoms), **options)
        check_distinct(output, save_dictionary)
        if output is not None:
            check_video_output(output, inputs)
        if save_dictionary is not None:
            check_output(save_dictionary, files_behind(inputs))
        for name, asked in (("dictionary to save", save_dictionary), ("GPU path", device not in (None, "cpu"))):
            if asked and settings.method not in LEARNING:
                raise InputError(f"The method {settings.method} has no {name}. Choose tight or csc4d.")
        place = Device.choose(device, like) if settings.method in LEARNING else Device()
        if scheduler is None:
            place.check()
        return cls(settings, output, save_dictionary, memory, scheduler, place, callback, started, like)

    def cost(self, shape: Shape, sources: list[Any]) -> Cost:
        """Estimate the cost per voxel of a job with those input arrays, measurements first."""
        voxels = math.prod(shape)
        return cost_of(self.settings, math.prod(sources[0].shape) / voxels, sum(map(bytes_of, sources)) / voxels)

    @property
    def allowance(self) -> float:
        """The bytes that the job may use."""
        return default_memory() if self.memory is None else parse_memory(self.memory)

    def plan(self, recording: Recording, extra: float = 0) -> Plan:
        """Return the tiles, with their memory and time, for a job that needs `extra` bytes per voxel."""
        cost = self.cost(recording.video_shape, recording.sources)
        cost = replace(cost, bytes=cost.bytes + extra)
        return make_plan(recording, cost, self.allowance, thread_count(), cluster=self.scheduler is not None)

    def run(self, recording: Recording, pose: Pose, plan: Plan, about: About, facts: dict[str, Any]) -> Reconstruction:
        """Recover the video. `facts` go into its record."""
        size = 4 * math.prod(plan.shape)
        if self.output is None:
            check_memory("The result", size)
        else:
            check_room(self.output, size + (plan.count > 1) * 4 * plan.count * plan.shape[1] * math.prod(plan.lengths))
        left_out = sum(int(np.count_nonzero(~np.isfinite(values))) for _, values in pieces(recording.measurements))
        check_some_remain(left_out, recording.measurements.shape)
        solver = partial(_solve_window, pose, self.settings, self.place)
        with ExitStack() as stack:
            workspace = self._workspace(recording, pose, stack) if self.output or plan.count > 1 else None
            if workspace and workspace.has("plan"):  # the free memory may have changed since
                plan = workspace.load("plan")
            if workspace and plan.count > 1:
                from csc4d.execution.tiles import run_tiles

                workspace.save("plan", plan)
                solution = run_tiles(
                    recording, solver, plan, workspace, scheduler=self.scheduler, callback=self.callback
                )
            elif self.scheduler is not None:
                from csc4d.execution.tiles import run_whole

                solution = run_whole(recording, solver, plan, self.scheduler)
            else:
                checkpoint = Checkpoints(workspace, self.place.put) if workspace else None
                window = recording.window(whole(recording))
                solution = solver(window, callback=self.callback, checkpoint=checkpoint, keep_codes=self.output is None)
            result = self.deliver(solution, about, facts | {"left_out_pixels": left_out, "tiles": plan.count})
            if workspace and solution.stopped != "cancelled":
                workspace.clear()
            return result

    def _workspace(self, recording: Any, pose: Pose, stack: ExitStack) -> Workspace:
        if self.output is None:
            return Workspace(Path(stack.enter_context(tempfile.TemporaryDirectory()), "video"), "0" * 32)
        atoms = self.settings.dictionary
        arrays = [] if isinstance(atoms, str | None) else [atoms]
        description = [_without_arrays(value) for value in (recording, pose, self.settings, self.memory, self.place)]
        return Workspace(self.output, fingerprint(description, [*recording.sources, *arrays]))

    def deliver(self, solution: Solution, about: About, facts: dict[str, Any]) -> Reconstruction:
        """Write what was asked for, and return the result."""
        record = make_record(solution, self.settings, time.perf_counter() - self.started, facts)
        lazy = isinstance(solution.video, Lazy)
        video: Array = solution.video[...] if lazy and self.output is None else solution.video
        if self.output is not None and solution.stopped != "cancelled":
            data = video if lazy else to_numpy(video)
            write_video(self.output, Video(data, *about, record), callback=self.callback)
            video = open_video(self.output).data if lazy else video
        if self.save_dictionary is not None and solution.shared.atoms is not None:
            write_dictionary(self.save_dictionary, solution.shared.atoms)
        return Reconstruction(
            self._like_the_input(video, about), solution.shared.atoms, solution.codes, solution.smooth, record
        )

    def _like_the_input(self, video: Any, about: About) -> Any:
        if isinstance(video, Lazy):
            return video
        if is_tensor(self.original):
            return Device.choose(None, self.original).put(video)
        return same_kind(Video(to_numpy(video), *about), self.original)


def _without_arrays(value: Any) -> Any:
    """Return a description as plain data, with each array's shape in its place."""
    if is_dataclass(value) and not hasattr(value, "shape"):
        return {field.name: _without_arrays(getattr(value, field.name)) for field in fields(value)}
    return getattr(value, "shape", getattr(value, "__name__", value))


def _solve_window(
    pose: Pose,
    settings: Settings,
    place: Device,
    window: Recording,
    *,
    shared: SharedParameters | None = None,
    **options: Any,
) -> Solution:
    return solve(pose(window, place), settings, shared=shared, **options)
