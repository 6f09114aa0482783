"""`encode`: sparse representation, which is the papers' model with H = I."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from csc4d._backend.arrays import Shape, rms
from csc4d._backend.memory import check_memory
from csc4d._backend.pieces import Callback, cancels, finite
from csc4d._backend.threads import use_threads
from csc4d.data.encoding import Coded, Encoding
from csc4d.errors import InputError
from csc4d.execution.coding import start_coding
from csc4d.execution.job import Job
from csc4d.io.atomic import PathLike
from csc4d.io.axes import Axes
from csc4d.io.codes import write_codes
from csc4d.io.dictionary import write_dictionary
from csc4d.io.stored import numbers
from csc4d.io.video import open_video
from csc4d.methods.csc.start import smooth_part
from csc4d.methods.csc.synthesis import decoded, from_cosines, fullest_map, to_cosines
from csc4d.metrics import decibels
from csc4d.solver.loop import Run, Steady, iterate

_ITERATIONS, _OVERTIME = 80, 3  # a run may go on for this many times its length to meet its goal
_LOOK = 4  # iterations between corrections of λ


def encode(
    video: Any,
    *,
    psnr: float | None = None,
    sparsity: float | None = None,
    penalty: float | None = None,
    axes: Axes = None,
    variable: str | None = None,
    output: PathLike | None = None,
    save_dictionary: PathLike | None = None,
    callback: Callback | None = None,
    dictionary: Any = None,
    freeze: bool = False,
    atom_count: int | None = None,
    atom_shape: Shape | None = None,
    max_iterations: int | None = None,
    seed: int = 0,
) -> Encoding:
    """Represent a video by learned atoms, sparse codes and a smooth part.

    Parameters
    ----------
    video
        ``(frame, band, row, col)``: a path, an array or a `Video`.
    psnr
        The goal: at least this PSNR. Default: 40 dB.
    sparsity
        Or this goal: at most this share of non-zeros in any map.
    penalty
        Or the papers' λ, for a video scaled to a peak of 1.
    axes, variable
        How to read `video`: see `open_video`.
    output
        Where to write the codes.
    save_dictionary, callback, dictionary, freeze, atom_count, atom_shape, max_iterations, seed
        As for `reconstruct`.

    Examples
    --------
    >>> encode(np.random.default_rng(0).random((2, 3, 12, 12)), psnr=25).psnr >= 25
    True
    """
    goals = {"psnr": (psnr, 80), "sparsity": (sparsity, 1), "penalty": (penalty, 100)}
    if sum(value is not None for value, _ in goals.values()) > 1:
        raise InputError("Give one goal: a PSNR, a sparsity or a penalty.")
    for name, (value, most) in goals.items():
        if value is not None and not 0 < value <= most:
            raise InputError(f"The {name} must be above 0 and at most {most}, but is {value}.")
    psnr = 40.0 if (psnr, sparsity, penalty) == (None, None, None) else psnr
    settings = Job.checked(locals() | {"method": "csc4d"}, video, writes_video=False).settings
    source = open_video(video, axes=axes, variable=variable)
    check_memory("The video", 8 * math.prod(source.data.shape))
    values = finite(source.data, "The video")[...]
    peak, iterations = float(np.abs(values).max()) or 1.0, settings.max_iterations or _ITERATIONS
    values = np.ascontiguousarray(values / np.float32(peak))
    header = {"shape": list(values.shape), "peak": peak, "units": source.units}
    header |= {"wavelengths": numbers(source.wavelengths), "wavelength_unit": source.wavelength_unit}

    with use_threads():
        cosines = to_cosines(smooth_part(values))
        method, fit, run = start_coding(values, None, settings, smooth=from_cosines(cosines, values.shape))
        dial = Steady(fit, penalty or (10 ** (-psnr / 20) if psnr else 0.2 * method.statistics.detail))

        def snapshot() -> Encoding:
            codes = method.codes(run.state)
            codes.data = codes.data.astype(np.float16).astype(np.float32)
            codes.eliminate_zeros()
            coded = Coded(method.atoms(run.state), codes, cosines, header)
            quality = float(decibels(max(rms(decoded(coded) - values), 1e-10) ** 2))
            return Encoding(coded, quality, fullest_map(codes), int(codes.nnz), dial.strength, values.nbytes)

        cancelled: list[bool] = []

        def steer(run: Run) -> bool:
            """Correct λ towards the goal, and stop once the run is long enough and meets it."""
            done, late = len(run.history), len(run.history) >= iterations
            if callback and cancels(callback(min(done, iterations), iterations, "Encoding")):
                cancelled.append(True)
                return True
            if penalty or not (done % _LOOK == 0 or done == iterations):
                return late and bool(penalty)
            # How far λ is from its goal, as a factor. Both goals are aimed at with a little to spare.
            if psnr:
                room = 10 ** (-(psnr + 0.02) / 20) / max(rms(run.state.video - values), 1e-10)
            else:
                room = max(fullest_map(method.codes(run.state)), 1e-12) / (sparsity or 1)
            met = room >= 1 if psnr else room <= 1
            met = met and (abs(math.log(room)) < (0.03 if psnr else 0.1) or done >= 2 * iterations)
            if not (late and met) and done > 2 * _LOOK:
                dial.strength *= min(max(room ** (1.0 if psnr else 0.5) * (0.99 if psnr else 1.01), 0.6), 1.6)
            return late and met

        iterate(method, dial, run, iterations=_OVERTIME * iterations + 4 * _LOOK, tolerance=0, after_step=steer)
        result = snapshot()
    if cancelled:
        return replace(result, stopped="cancelled")
    if (psnr and result.psnr < psnr) or (sparsity and result.sparsity > sparsity):
        raise InputError(
            f"The goal was not met: {len(run.history)} iterations reached {result.psnr:.2f} dB at a sparsity of "
            f"{result.sparsity:.3g}. Raise --max-iterations or --atom-count, or ask for less."
        )
    record = {"version": 1, "task": "encode", "method": "csc4d", "iterations": len(run.history)}
    header["record"] = record | {
        "settings": {"psnr": result.psnr, "sparsity": result.sparsity, "penalty": dial.strength}
    }
    if save_dictionary is not None:
        write_dictionary(save_dictionary, result.coded.atoms)
    if output is None:
        return result
    write_codes(output, result.coded)
    return replace(result, file_bytes=Path(output).stat().st_size)
