"""What differs between jobs, and the solve of one window that they all share."""

from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from csc4d._backend.arrays import Source, like
from csc4d._backend.devices import Device
from csc4d._backend.threads import use_threads
from csc4d.calibration.hot_pixels import without_hot_pixels
from csc4d.data.record import Record
from csc4d.data.video import Video
from csc4d.execution.plan import Plan
from csc4d.methods.settings import Settings
from csc4d.solver.solve import Problem, SharedParameters, Solution, solve


class Task(Protocol):
    """A dataclass that holds a `Recording`, and knows what to make of it. With a window in its place, it is a tile."""

    @property
    def recording(self) -> Any:
        """What was measured."""

    @property
    def extra_bytes(self) -> float:
        """What it adds to the memory of each voxel, beyond the method's own cost."""

    def calibrated(self, plan: Plan) -> tuple[Self, Record]:
        """Return the task with its camera as it really is, and what the record should say of it."""

    def problem(self, device: Device) -> Problem:
        """Return the measurements and their sensor, on that device."""

    def labelled(self, values: Source) -> Video:
        """Return the result with its wavelengths and units."""


class Outcome(NamedTuple):
    """A solution, and the ``(row, col)`` of each hot pixel that it left out."""

    solution: Solution
    hot_pixels: np.ndarray


def solve_window(
    task: Task, settings: Settings, device: Device, start: Any, shared: SharedParameters | None, **hooks: Any
) -> Outcome:
    """Screen and solve a task that fits in memory. `hooks` are the callback and checkpoint of a local run."""
    problem, hot = task.problem(device), np.zeros((0, 2), int)
    with use_threads():
        if not settings.keep_hot_pixels:
            problem, hot = without_hot_pixels(problem, shared.units if shared else None)
        start = None if start is None else like(device.put(start), problem.measurements)
        return Outcome(solve(problem, settings, start=start, shared=shared, **hooks), hot)
