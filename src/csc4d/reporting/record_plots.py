"""Plots of how a run went: its convergence and its atoms."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from csc4d.errors import InputError
from csc4d.io.video import open_video
from csc4d.reporting.colours import choose_palette

# Histories of the same kind share a panel. Any other gets its own.
_PANELS = {
    "fit_error": "error",
    "held_out_error": "error",
    "primal_residual": "residuals",
    "dual_residual": "residuals",
}
_ATOMS_ACROSS = 8


def _record_of(source: Any) -> Mapping[str, Any]:
    return (source if isinstance(source, Mapping | None) else open_video(source).record) or {}


def histories(record: Any) -> dict[str, np.ndarray]:
    """Return the record's histories that hold any number. NaN marks an iteration without one."""
    found = {name: np.array(values or [], float) for name, values in (_record_of(record).get("history") or {}).items()}
    return {name: values for name, values in found.items() if np.isfinite(values).any()}


def atoms_of(record: Any) -> np.ndarray:
    """Return the record's ``(atom, frame, band, row, col)`` atoms, of which there may be none."""
    atoms = np.asarray(_record_of(record).get("atoms"), np.float32)
    return atoms if atoms.ndim == 5 and atoms.size else np.empty((0, 1, 1, 1, 1), np.float32)


def plot_convergence(record: Any) -> Figure:
    """Plot each quantity that a run tracked, against the iteration.

    Parameters
    ----------
    record
        A `Reconstruction`, the video or file that it was saved in, or its ``record``.
    """
    panels: dict[str, dict[str, np.ndarray]] = {}
    for name, values in histories(record).items():
        panels.setdefault(_PANELS.get(name, name), {})[name.replace("_", " ")] = values
    if not panels:
        raise InputError("The record holds no history to plot. Pass the record of a reconstruction.")
    across = min(len(panels), 4)
    down = math.ceil(len(panels) / across)
    figure = Figure((min(4.5 * across, 12), 2.8 * down), layout="constrained")
    for index, (title, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(down, across, index, xlabel="Iteration")
        axes.set_title(title.replace("_", " ").capitalize(), parse_math=False)
        for name, values in curves.items():
            known = np.flatnonzero(np.isfinite(values))
            axes.plot(known + 1, values[known], marker="." if len(known) < 30 else "", label=name)
        every = np.concatenate([values[np.isfinite(values)] for values in curves.values()])
        if every.max() > 10 * every.min() > 0:
            axes.set_yscale("log")
        if title not in curves and title in _PANELS.values():
            axes.legend(frameon=False)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        axes.grid(alpha=0.3)
    return figure


def plot_atoms(record: Any) -> Figure:
    """Draw the learned atoms: each one's frames side by side, over its strongest spectrum.

    Grey is zero, and red, green and blue are the last, middle and first third of the bands. Each atom has its own
    scale.

    Parameters
    ----------
    record
        A `Reconstruction`, the video or file that it was saved in, or its ``record``.
    """
    atoms = atoms_of(record)
    if not len(atoms):
        raise InputError("The record holds no atoms. Only the methods tight and csc4d learn them.")
    count, frames, bands, rows, cols = atoms.shape
    weights = choose_palette(bands).weights
    across = min(count, _ATOMS_ACROSS)
    down = math.ceil(count / across)
    # One set of axes, in units of an atom's pixels, draws ten times faster than a set for each atom.
    width = frames * (cols + 0.5) - 0.5
    chart = 0.25 * width if bands > 1 else 0
    pitch = np.array([1.15 * width, rows + chart + 0.2 * width])
    inches = min(1.5 / pitch[0], 1.5 / pitch[1])
    figure = Figure(tuple(inches * pitch * (across, down)))
    axes = figure.add_axes((0, 0, 1, 1))
    for index, atom in enumerate(atoms):
        left, top = pitch * (index % across, index // across)
        scale = max(float(np.abs(atom).max()), 1e-30)
        pictures = np.moveaxis(atom, 1, -1) @ weights
        pictures /= max(np.abs(pictures).max(), 0.01 * scale)
        for time, picture in enumerate(pictures):
            start = left + time * (cols + 0.5)
            extent = (start, start + cols, top + rows, top)
            axes.imshow(np.clip(0.5 + 0.5 * picture, 0, 1), extent=extent, interpolation="nearest")
        if bands > 1:
            spectra = np.moveaxis(atom, 1, -1).reshape(-1, bands)
            strongest = spectra[np.argmax((spectra**2).sum(axis=1))]
            zero = top + rows + 0.65 * chart
            axes.plot((left, left + width), (zero, zero), color="0.8", linewidth=0.6)
            axes.plot(np.linspace(left, left + width, bands), zero - 0.5 * chart * strongest / scale, "C0", lw=1)
    axes.set(xlim=(-0.5, pitch[0] * across - 0.5), ylim=(pitch[1] * down - 0.5, -0.5))
    axes.set_axis_off()
    return figure
