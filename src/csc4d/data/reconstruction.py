"""The result of `reconstruct` and `upscale`, and the record that travels with it."""

import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from csc4d._backend.arrays import Array
from csc4d.methods.settings import Settings
from csc4d.solver.solve import Solution

_RECORDED_ATOMS, _RECORDED_VALUES = 32, 50_000


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """A recovered video, and the evidence of how far to trust it.

    Attributes
    ----------
    video
        ``(frame, band, row, col)``, of the same kind as the input: NumPy, xarray or PyTorch. After a tiled run with
        an `output`, it stays on disk until it is sliced.
    atoms
        The learned dictionary, as ``(atom, frame, band, row, col)``.
    codes, smooth
        For an untiled ``csc4d`` run: the codes, as a sparse ``(atom, frame, band, row, col)`` array, and the smooth
        part. The model's video is `smooth` plus the cyclic convolutions of atoms and codes. Both may be a little
        larger than the video, which is their leading block.
    record
        The settings and figures of the run, as plain data. It is stored with the video.
    """

    video: Any
    atoms: np.ndarray | None
    codes: Any
    smooth: Array | None
    record: dict[str, Any]

    @property
    def stopped(self) -> str:
        """Why the run stopped: ``converged``, ``finished``, ``out of iterations`` or ``cancelled``."""
        return self.record["stopped"]

    @property
    def held_out_error(self) -> float | None:
        """The rms error in predicting detector pixels that were kept from the fit, over the rms measurement."""
        return self.record["held_out_error"]

    @property
    def history(self) -> dict[str, list[float | None]]:
        """Figures such as ``cost`` and ``held_out_error``, one for each iteration."""
        return self.record["history"]

    def __str__(self) -> str:
        record, settings = self.record, self.record["settings"]
        run = f"{record['stopped']} after {record['iterations']} iterations, in {record['seconds']:.1f} s"
        noise, error = record["noise"], record["held_out_error"]
        shown = {name: value for name, value in settings.items() if value is not None and value is not False}
        lines = {
            "Method": f"{record['method']}: {run}" + (f", in {record['tiles']} tiles" if record["tiles"] > 1 else ""),
            "Held-out error": None if error is None else f"{100 * error:.3g}% of the rms measurement",
            "Noise": f"{noise['kind']}, {noise['snr_db']:.1f} dB SNR" if "snr_db" in noise else "none allowed for",
            "Left out": f"{record['left_out_pixels']:,} flagged measurements, and {record['hot_pixels']:,} hot pixels",
            "Settings": ", ".join(f"{k} {f'{v:.3g}' if isinstance(v, float) else v}" for k, v in shown.items()),
        }
        rows = [*lines.items(), *(("Note", note) for note in record["notes"])]
        return "\n".join(f"{label:16}{text}" for label, text in rows if text)


def make_record(solution: Solution, settings: Settings, seconds: float, facts: dict[str, Any]) -> dict[str, Any]:
    """Return what travels with a result. `facts` add to it, or to its ``settings``."""
    shared, choice = solution.shared, solution.shared.choice
    noise: dict[str, Any] = {"kind": "none"}
    if choice and choice.noise:
        deviation = choice.noise.deviation
        snr = 10 * math.log10(max(1 / deviation**2 - 1, 1e-5))
        noise = {"kind": choice.noise.kind, "deviation": deviation * shared.units[0], "snr_db": snr}
    changed = {
        field.name: value
        for field in fields(settings)
        if field.name not in ("method", "dictionary") and (value := getattr(settings, field.name)) != field.default
    }
    chosen = {"effort": settings.effort, "seed": settings.seed, **changed}
    chosen |= {"chosen_strength": choice.strength, "agreement": choice.agreement} if choice else {}
    atoms = shared.atoms
    if atoms is not None:
        chosen["atoms"] = f"{len(atoms)} of {' x '.join(map(str, atoms.shape[1:]))}"
        atoms = atoms[: max(1, min(_RECORDED_ATOMS, _RECORDED_VALUES // atoms[0].size))].astype(float).round(4).tolist()
    names = dict.fromkeys(name for figures in solution.history for name in figures)
    return {
        "version": 1,
        "method": settings.method,
        "stopped": solution.stopped,
        "iterations": len(solution.history),
        "seconds": seconds,
        "held_out_error": solution.held_out_error,
        "noise": noise,
        "hot_pixels": int(solution.hot_pixels.sum()),
        "notes": [],
        "history": {name: [figures.get(name) for figures in solution.history] for name in names},
        "atoms": atoms,
        **facts,
        "settings": chosen | facts.get("settings", {}),
    }
