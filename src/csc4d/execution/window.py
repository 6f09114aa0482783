"""The solve of one window, which every job shares: screen it, solve it, and say how wrong the result is."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from csc4d._backend.arrays import like, to_numpy
from csc4d._backend.devices import Device
from csc4d.calibration.outliers import Outliers, without_outliers
from csc4d.data.recording import sample_windows, whole
from csc4d.execution.noise_groups import noise_groups, unlike
from csc4d.methods.settings import Settings
from csc4d.solver import bootstrap
from csc4d.solver.solve import SharedParameters, Solution, solve

_SAMPLE_SHARE, _SAMPLE_VOXELS = 0.31, 700_000


@dataclass(frozen=True, eq=False)
class Window:
    """A `Task` that fits in memory, and all else that a worker needs. It may `assess` the error as a figure or map."""

    task: Any
    settings: Settings
    device: Device
    start: Any = None
    shared: SharedParameters | None = None
    assess: Literal["figure", "map"] | None = None


@dataclass(frozen=True, eq=False)
class Outcome:
    """A solution, and what else its run found.

    Attributes
    ----------
    outliers
        The readings that were left out.
    apart
        The detector frames that were tuned apart for their noise.
    error, brightness
        The expected rms error, and the video's rms.
    uncertainty
        The expected rms error at each ``(frame, 1, row, col)``.
    """

    solution: Solution
    outliers: Outliers
    apart: tuple[int, ...] = ()
    error: float | None = None
    brightness: float = 0.0
    uncertainty: Any = None


def solve_window(window: Window, **hooks: Any) -> Outcome:
    """Solve a window, or each group of its frames that shares a noise. `hooks` are those of a local run."""
    outcome, callback = _solved(window, **hooks), hooks.get("callback")
    solution, recording, shared = outcome.solution, window.task.recording, window.shared
    errors = solution.frame_errors
    if errors is None or solution.stopped == "cancelled" or window.settings.stated_noise() != "auto":
        return _assessed(window, outcome)
    if len(errors) * recording.grain[0] == recording.video_shape[0] and len(groups := noise_groups(errors)) > 1:
        return _by_groups(window, outcome, groups, callback)
    # A tile from a time of other noise cannot follow the pilot. One that is only dark can.
    if shared and unlike(own := solution.shared.typical_error, shared.typical_error):
        dark = np.nanmean(np.abs(recording.measurements[...])) < 0.5 * shared.units[0]
        if own > shared.typical_error or not dark:
            outcome = _solved(replace(window, shared=None), callback=callback)
    return _assessed(window, outcome)


def _solved(window: Window, **hooks: Any) -> Outcome:
    problem, outliers, shared = window.task.problem(window.device), Outliers(), window.shared
    if not window.settings.keep_hot_pixels:
        problem, outliers = without_outliers(problem, shared.units if shared else None)
    start = None if window.start is None else like(window.device.put(window.start), problem.measurements)
    return Outcome(solve(problem, window.settings, start=start, shared=shared, **hooks), outliers)


def _by_groups(window: Window, together: Outcome, groups: list[np.ndarray], callback: Any) -> Outcome:
    """Recover each group of detector frames as a video of its own, in place of the `together` one."""
    recording, video, parts = window.task.recording, together.solution.video, []
    grain, uncertainty = recording.grain[0], np.zeros((video.shape[0], 1, *video.shape[2:]), np.float32)
    for group in groups:
        exposures = [recording.window((slice(i * grain, (i + 1) * grain), *whole(recording)[1:])) for i in group]
        frames = np.add.outer(group * grain, np.arange(grain)).ravel().tolist()
        task = replace(window.task, recording=recording.join(exposures, 0))
        part = replace(window, task=task, start=None if window.start is None else window.start[frames], shared=None)
        parts.append(found := _assessed(part, _solved(part, callback=callback)))
        if found.solution.stopped == "cancelled":
            return replace(together, solution=replace(together.solution, stopped="cancelled"))
        video[frames] = found.solution.video
        uncertainty[frames] = np.nan if found.uncertainty is None else found.uncertainty
    return Outcome(
        replace(parts[0].solution, video=video, held_out_error=together.solution.held_out_error),
        together.outliers,
        tuple(np.sort(np.concatenate(groups[1:])).tolist()),
        *pooled(parts, [len(group) for group in groups]),
        uncertainty if window.assess == "map" else None,
    )


def pooled(parts: list[Outcome], sizes: list[int]) -> tuple[float | None, float]:
    """Return the `error` and `brightness` of parts of those sizes, taken together."""
    known = [(part.error, part.brightness, n) for part, n in zip(parts, sizes, strict=True) if part.error is not None]
    if not known:
        return None, 0.0
    figures = np.array(known)
    error, brightness = np.sqrt(np.average(figures[:, :2] ** 2, axis=0, weights=figures[:, 2])).tolist()
    return error, brightness


def _assessed(window: Window, outcome: Outcome) -> Outcome:
    """Add the expected error, from a quick bootstrap of a typical part or, for a map, a full one of the whole."""
    solution, task, settings, video = outcome.solution, window.task, window.settings, outcome.solution.video
    if not window.assess or not solution.held_out_error or solution.stopped == "cancelled":
        return outcome
    correction = bootstrap.FULL
    if window.assess == "figure":
        regions = sample_windows(task.recording, min(_SAMPLE_SHARE * np.prod(video.shape), _SAMPLE_VOXELS))
        region = regions[(len(regions) - 1) // 2]
        task, video = replace(task, recording=task.recording.window(region)), video[region[0], :, *region[1:]]
        length = settings.max_iterations and max(1, settings.max_iterations // 2)
        settings, correction = replace(settings, effort="preview", max_iterations=length), bootstrap.QUICK
    squares = bootstrap.bootstrap(task.problem(window.device), video, solution, settings, correction)
    if squares is None:
        return outcome
    unit, uncertainty = solution.shared.unit, None
    if window.assess == "map":
        uncertainty = unit * np.sqrt(bootstrap.smoothed(squares, to_numpy(video / unit)))[:, None]
    error, brightness = unit * float(np.sqrt(squares.mean(dtype=float))), unit * bootstrap.brightness(solution)
    return replace(outcome, error=error, brightness=brightness, uncertainty=uncertainty)
