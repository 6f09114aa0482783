"""The start that `encode` and `sparse_code` share."""

from typing import Any

import numpy as np

from csc4d._backend.memory import check_memory
from csc4d.execution.budget import cost_of
from csc4d.methods.csc.method import ConvolutionalCoding
from csc4d.methods.protocol import DataTerm
from csc4d.methods.settings import Settings
from csc4d.methods.smooth import fit_means, fit_smooth, statistics_of
from csc4d.sensors.compose import Identity, Weighted
from csc4d.solver.loop import Run


def start_coding(
    video: np.ndarray, seen: np.ndarray | None, settings: Settings, **extras: Any
) -> tuple[ConvolutionalCoding, DataTerm, Run]:
    """Set Algorithm 1 up with H = I, less the voxels that are not `seen`."""
    check_memory("Coding this signal", int(video.nbytes / 4 * cost_of(settings, 1, 0).bytes))
    fit, guess = DataTerm(Identity(), video), video
    if seen is not None and not seen.all():
        fit = DataTerm(Weighted(Identity(), seen.astype(video.dtype)), video)
        guess = np.where(seen, video, fit_smooth(fit, fit_means(fit, video.shape)))
    method = ConvolutionalCoding(statistics_of(fit, guess, 0.0), settings, **extras)
    return method, fit, Run(method.start(fit, guess))
