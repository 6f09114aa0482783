"""`encode` and `decode`: sparse representation, which is the papers' model with H = I."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from csc4d._backend.arrays import Array, Shape, rms
from csc4d._backend.pieces import Callback, finite
from csc4d._backend.separable import dct_matrix, transform
from csc4d._backend.threads import use_threads
from csc4d.api.sparse_code import start_coding
from csc4d.errors import InputError
from csc4d.execution.job import Job
from csc4d.io.atomic import PathLike, check_output
from csc4d.io.axes import Axes
from csc4d.io.codes import Coded, open_codes, write_codes
from csc4d.io.dictionary import write_dictionary
from csc4d.io.sources import check_distinct, files_behind
from csc4d.io.stored import check_memory, numbers
from csc4d.io.video import Video, check_video_output, open_video, write_video
from csc4d.methods.csc.start import smooth_part
from csc4d.methods.csc.synthesis import fullest_map, synthesise
from csc4d.methods.protocol import DataTerm, StepParameters
from csc4d.sensors.compose import corner
from csc4d.solver.loop import Run, iterate

_ITERATIONS, _OVERTIME = 80, 3  # a run may go on for this many times its length to meet its goal
_COARSE = 6  # the smooth part keeps one cosine for this many rows or columns
_LOOK = 4  # iterations between corrections of λ


@dataclass(frozen=True, eq=False)
class Encoding:
    """A coded video, and how good and how small it is.

    Attributes
    ----------
    psnr
        Of the decoded video in dB, from one mean squared error, with the largest magnitude as the peak.
    sparsity
        The papers' measure (CS Eq. 35): the share of non-zeros in the fullest map.
    nonzeros
        The count over all maps, which is the fair figure to set against a basis.
    penalty
        The final λ, for a video scaled to a peak of 1.
    file_bytes, raw_bytes
        The size of the file, if one was written, and of the video as float32.
    """

    coded: Coded = field(repr=False)
    psnr: float
    sparsity: float
    nonzeros: int
    penalty: float
    raw_bytes: int
    file_bytes: int | None = None

    def __str__(self) -> str:
        size = (
            ""
            if self.file_bytes is None
            else f"\nBytes      {self.file_bytes:,}, against {self.raw_bytes:,} as float32"
        )
        return (
            f"PSNR       {self.psnr:.2f} dB, at λ = {self.penalty:.3g}\n"
            f"Sparsity   {self.sparsity:.3%} in the fullest of {len(self.coded.atoms)} maps (the papers' measure)\n"
            f"Non-zeros  {self.nonzeros:,} in all, or {4 * self.nonzeros / self.raw_bytes:.2%} of the voxels{size}"
        )


@dataclass
class _Dial:
    """Holds λ for the loop, while `encode` turns it."""

    fit: DataTerm
    penalty: float

    def parameters(self, iteration: int) -> StepParameters:
        return StepParameters(self.penalty, 0.0, iteration)

    def observe(self, iteration: int, video: Array) -> dict[str, float]:
        return {}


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
    **options: Any,
) -> Encoding:
    """Represent a video by learned atoms, sparse codes and a smooth part.

    Parameters
    ----------
    video
        ``(frame, band, row, col)``: a path, an array or a `Video`.
    psnr, sparsity, penalty
        The goal, one of: at least this PSNR (default: 40 dB); at most this share of non-zeros in any map; or the
        papers' λ, for a video scaled to a peak of 1.
    axes, variable
        How to read `video`: see `open_video`.
    output, save_dictionary
        Where to write the codes, and the atoms alone.
    callback, **options
        `dictionary`, `freeze`, `atom_count`, `atom_shape`, `max_iterations` and `seed`, as for `reconstruct`.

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
    settings = Job.checked([video], method="csc4d", save_dictionary=save_dictionary, **options).settings
    if output is not None:
        check_distinct(output, save_dictionary)
        check_output(output, files_behind([video, options.get("dictionary")]))
    source = open_video(video, axes=axes, variable=variable)
    check_memory("The video", 8 * math.prod(source.data.shape))
    values = finite(source.data, "The video")[...]
    peak, iterations = float(np.abs(values).max()) or 1.0, settings.max_iterations or _ITERATIONS
    values = np.ascontiguousarray(values / np.float32(peak))
    header = {"shape": list(values.shape), "peak": peak, "units": source.units}
    header |= {"wavelengths": numbers(source.wavelengths), "wavelength_unit": source.wavelength_unit}

    with use_threads():
        cosines = transform(smooth_part(values), _cosines(values.shape))
        method, fit, run = start_coding(values, None, settings, smooth=_smooth(cosines, values.shape))
        dial = _Dial(fit, penalty or (10 ** (-psnr / 20) if psnr else 0.2 * method.statistics.detail))

        def snapshot() -> Encoding:
            codes = method.codes(run.state)
            codes.data = codes.data.astype(np.float16).astype(np.float32)
            codes.eliminate_zeros()
            coded = Coded(method.atoms(run.state), codes, cosines, header)
            quality = -20 * math.log10(max(rms(_decoded(coded) - values), 1e-10))
            return Encoding(coded, quality, fullest_map(codes), int(codes.nnz), dial.penalty, values.nbytes)

        def steer(run: Run) -> bool:
            """Correct λ towards the goal, and stop once the run is long enough and meets it."""
            done, late = len(run.history), len(run.history) >= iterations
            if callback and callback(min(done, iterations), iterations, "Encoding") is True:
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
                dial.penalty *= min(max(room ** (1.0 if psnr else 0.5) * (0.99 if psnr else 1.01), 0.6), 1.6)
            return late and met

        iterate(method, dial, run, iterations=_OVERTIME * iterations + 4 * _LOOK, tolerance=0, after_step=steer)
        result = snapshot()
    if (psnr and result.psnr < psnr) or (sparsity and result.sparsity > sparsity):
        raise InputError(
            f"The goal was not met: {len(run.history)} iterations reached {result.psnr:.2f} dB at a sparsity of "
            f"{result.sparsity:.3g}. Raise --max-iterations or --atom-count, or ask for less."
        )
    record = {"version": 1, "task": "encode", "method": "csc4d", "iterations": len(run.history)}
    header["record"] = record | {
        "settings": {"psnr": result.psnr, "sparsity": result.sparsity, "penalty": dial.penalty}
    }
    if save_dictionary is not None:
        write_dictionary(save_dictionary, result.coded.atoms)
    if output is None:
        return result
    write_codes(output, result.coded)
    return replace(result, file_bytes=Path(output).stat().st_size)


def decode(codes: PathLike | Encoding, *, output: PathLike | None = None) -> np.ndarray:
    """Return the ``(frame, band, row, col)`` video that `encode` stored, and write it to `output` if that is given."""
    if output is not None:
        check_video_output(output, [codes])
    coded = codes.coded if isinstance(codes, Encoding) else open_codes(codes)
    with use_threads():
        header, video = coded.header, _decoded(coded) * np.float32(coded.header["peak"])
    if output is not None:
        wavelengths = numbers(header["wavelengths"])
        write_video(output, Video(video, wavelengths, header["wavelength_unit"], header["units"], header["record"]))
    return video


def _cosines(shape: Shape) -> list[np.ndarray | None]:
    return [None, None, *(dct_matrix(size)[: -(-size // _COARSE)] for size in shape[2:])]


def _smooth(cosines: np.ndarray, shape: Shape) -> np.ndarray:
    matrices = (dct_matrix(size)[:count].T for size, count in zip(shape[2:], cosines.shape[2:], strict=True))
    return transform(cosines, [None, None, *matrices])


def _decoded(coded: Coded) -> np.ndarray:
    shape = tuple(coded.header["shape"])
    return _smooth(coded.cosines, shape) + synthesise(coded.atoms, coded.codes)[corner(shape)]
