"""The general model (CS Eq. 10): convolutional sparse coding of a signal, image, spectral still or video."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from csc4d._backend.arrays import Shape, rms, to_numpy
from csc4d._backend.pieces import Callback
from csc4d._backend.threads import use_threads
from csc4d.data.record import Stop
from csc4d.errors import InputError
from csc4d.execution.coding import start_coding
from csc4d.methods.settings import Settings
from csc4d.solver.loop import Run, Steady, iterate


@dataclass(frozen=True, eq=False)
class SparseCode:
    """A signal as ``smooth + Σ atoms[m] * codes[m]``, by cyclic convolution.

    Attributes
    ----------
    estimate, smooth
        That sum, and its smooth part, shaped like the signal.
    atoms
        ``(atom, ...)``, each of unit norm. They have no channel axis.
    codes
        A SciPy sparse array ``(atom, ...)``. Channels, if any, come straight after the atom.
    cost
        The objective after each iteration.
    stopped
        Why the run stopped.
    """

    estimate: np.ndarray
    smooth: np.ndarray
    atoms: np.ndarray
    codes: Any
    cost: np.ndarray
    stopped: Stop


def sparse_code(
    signal: Any,
    penalty: float,
    *,
    atoms: Any = None,
    freeze: bool = False,
    atom_count: int | None = None,
    atom_shape: Shape | None = None,
    known: Any = None,
    channel_axis: int | None = None,
    joint_penalty: float = 0.0,
    smooth: bool = True,
    max_iterations: int = 150,
    tolerance: float = 2e-3,
    seed: int = 0,
    callback: Callback | None = None,
) -> SparseCode:
    """Minimise ½‖smooth + Σ dₘ * xₘ − signal‖² + penalty Σ‖xₘ‖₁ over codes x and unit atoms d, by Algorithm 1.

    Parameters
    ----------
    signal
        Of 1 to 4 axes, such as ``(sample,)``, ``(row, col)``, ``(band, row, col)`` or ``(frame, band, row, col)``.
        float64 stays float64.
    penalty
        The papers' λ, in the signal's units.
    atoms, freeze
        ``(atom, ...)`` atoms to start from, or ``"random"``, and whether to keep them as they are. They are scaled
        to unit norm. Default: start from the signal's own patches.
    atom_count, atom_shape
        The size of a new dictionary. Default: 30 atoms, 8 long on each axis but 3 on frames, and at most half the
        signal.
    known
        False where the signal is missing, as is NaN. The estimate fills it in.
    channel_axis, joint_penalty
        For a colour image: the axis whose channels share the atoms, and the weight μ of the ℓ2,1 norm across them
        (CS Eq. 6).
    smooth
        Set the low frequencies of the last two axes aside, and code the rest.
    max_iterations, tolerance, seed, callback
        As for `reconstruct`.

    Examples
    --------
    >>> sparse_code(np.sin(np.arange(200) / 2), 0.05, atom_count=4, atom_shape=(16,)).atoms.shape
    (4, 16)
    """
    values = to_numpy(signal)
    values = values.astype(np.float64 if values.dtype == np.float64 else np.float32)
    seen = np.isfinite(values) & (True if known is None else to_numpy(known).astype(bool))
    coloured = channel_axis is not None
    rank = values.ndim - coloured
    if not 1 <= rank <= (2 if coloured else 4) or not seen.any():
        raise InputError(
            f"The signal has shape {values.shape}, but needs known values and 1 to 4 axes: 2 with channels."
        )
    if not (0 < penalty < math.inf and 0 <= joint_penalty < math.inf and (coloured or not joint_penalty)):
        raise InputError("The penalty must be above 0. A joint penalty must not be negative, and needs a channel_axis.")

    def lifted(extent: Shape, channels: int = 1) -> Shape:
        """Return a shape with the video's four axes. Channels stand where bands do."""
        if len(extent) != rank:
            raise InputError(f"Atoms need the signal's {rank} axes, but have shape {tuple(extent)}.")
        return (1, channels, *[1] * (2 - rank), *extent) if coloured else (*[1] * (4 - rank), *extent)

    if channel_axis is not None:
        values, seen = (np.moveaxis(array, channel_axis, 0) for array in (values, seen))
    shape = lifted(values.shape[coloured:], len(values))
    if not isinstance(atoms, str | None):
        atoms = to_numpy(atoms).reshape(len(atoms), *lifted(atoms.shape[1:]))
    elif coloured and atom_shape is None:
        atom_shape = tuple(min(8, -(-size // 2)) for size in values.shape[1:])
    extent = None if atom_shape is None else lifted(atom_shape)
    settings = Settings("csc4d", "normal", max_iterations, tolerance, seed=seed, dictionary=atoms, freeze=freeze)
    settings = replace(settings, atom_count=atom_count, atom_shape=extent)

    scale = rms(values[seen].astype(np.float64)) or 1.0
    video = np.ascontiguousarray(np.where(seen, values / values.dtype.type(scale), 0)).reshape(shape)
    extras = {"cyclic": True, "joint": joint_penalty / penalty, "smooth": None if smooth else 0.0}
    with use_threads():
        method, fit, run = start_coding(video, seen.reshape(shape), settings, **extras)

        def after_step(run: Run) -> object:
            return callback(len(run.history), max_iterations, "Coding") if callback else None

        steady = Steady(fit, penalty / scale)
        stopped = iterate(method, steady, run, iterations=max_iterations, tolerance=tolerance, after_step=after_step)
        codes, learned = method.codes(run.state) * scale, method.atoms(run.state)

    def restored(array: np.ndarray) -> np.ndarray:
        array = array.reshape(values.shape) * scale
        return array if channel_axis is None else np.moveaxis(array, 0, channel_axis)

    return SparseCode(
        restored(run.state.video),
        restored(run.state.smooth),
        learned.reshape(len(learned), *learned.shape[-rank:]),
        codes.reshape((len(learned), *values.shape)),
        np.array([figures["cost"] for figures in run.history]) * scale**2,
        stopped,
    )
