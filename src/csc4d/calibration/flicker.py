"""A lamp that flickers gives each shot its own gain. A whole frame that is brighter is only a brighter scene."""

from dataclasses import replace

import numpy as np

from csc4d._backend.arrays import Region, Source, single
from csc4d._backend.pieces import Lazy
from csc4d._backend.threads import parallel
from csc4d.calibration.local_model import LocalModel, cosines
from csc4d.calibration.sample import Sample
from csc4d.data.capture import Capture
from csc4d.data.recording import sample_windows

_VOXELS, _GLANCES, _ROUNDS, _LEAST_BLOCKS = 600_000, 3, 3, 4
_SIGMAS, _LEAST, _EXPECTED = 5.0, 0.004, 0.2


def shot_gains(capture: Capture) -> np.ndarray | None:
    """Return the ``(frame, shot)`` gains, whose mean in each frame is 1. None if a few frames show no flicker."""
    frames, shots = capture.measurements.shape[:2]
    if shots == 1:
        return None
    plane = sample_windows(capture, min(frames, 3) * _VOXELS / shots)[0][1:]

    def fit(frame: int) -> np.ndarray:
        return _log_gains(capture.window((slice(frame, frame + 1), *plane)))

    glanced = np.unique(np.linspace(0, frames - 1, _GLANCES).round().astype(int)).tolist()
    known = dict(zip(glanced, parallel(fit, glanced), strict=True))
    if not any(np.any(np.abs(logs) > np.maximum(_SIGMAS * errors, _LEAST)) for logs, errors in known.values()):
        return None
    logs, errors = np.stack(parallel(lambda frame: known[frame] if frame in known else fit(frame), range(frames)), 1)
    spread = np.mean(logs**2)
    gains = np.exp(logs * spread / (spread + errors**2))
    return (gains / gains.mean(axis=1, keepdims=True)).round(5)


def _log_gains(frame: Capture) -> np.ndarray:
    """Return the logarithms of one frame's gains, and their standard errors."""
    shots, sample = frame.measurements.shape[1], Sample.of([frame], 2 * _VOXELS)
    if sample is None or len(sample.measured) < _LEAST_BLOCKS:
        return np.array([np.zeros(shots), np.full(shots, _EXPECTED)])
    patterns, logs = cosines(sample.pixels(frame.rig)), np.zeros(shots)
    pixels = cosines(sample.measured, inverse=True) - single(frame.rig.dark_level / sample.scales[0]) * sample.seen
    # Column s is shot s less an equal share of all, so that the frame's own brightness stays out of it.
    parts = np.repeat(np.eye(shots, dtype=np.float32) - np.float32(1 / shots), pixels.shape[1] // shots, axis=1)
    for turn in range(_ROUNDS):
        measured = cosines(pixels * np.repeat(single(np.exp(-logs)), pixels.shape[1] // shots))
        model = LocalModel.first(measured, patterns).learned(measured, patterns, 5 if turn else 2)
        found = model.fit(measured, patterns)
        columns = cosines(cosines(measured - found.residual, inverse=True)[:, None] * parts)
        scores, curvature = model.slopes(patterns, found, columns)
        inverse = np.linalg.inv(curvature.sum(axis=0) + np.eye(shots) / _EXPECTED**2)
        logs += (step := inverse @ (scores.sum(axis=0) - logs / _EXPECTED**2))
        if not turn and np.abs(step).max() < _LEAST:
            break
    # The mean over shots is not measured, so its variance is taken out.
    variances = np.maximum(
        np.sum(((scores - scores.mean(axis=0)) @ inverse) ** 2, axis=0), inverse.diagonal() - inverse.mean()
    )
    return np.array([logs, np.sqrt(variances)])


def steadied(capture: Capture, gains: np.ndarray) -> Capture:
    """Return the capture as a steady lamp would have given it."""
    dark = capture.rig.dark_level

    def divided(source: Source) -> Lazy:
        def read(region: Region) -> np.ndarray:
            return (source[region] - dark) / gains[region[:2]][..., None, None] + dark

        return Lazy(tuple(source.shape), np.dtype(np.float32), read)

    at_least = None if capture.at_least is None else divided(capture.at_least)
    return replace(capture, measurements=divided(capture.measurements), at_least=at_least)
