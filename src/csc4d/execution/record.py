"""What a run did, as its record."""

import math
from dataclasses import fields

import numpy as np

from csc4d.data.record import NoiseRecord, Record
from csc4d.execution.window import Outcome
from csc4d.methods.settings import Settings

_RECORDED_ATOMS, _RECORDED_VALUES, _RECORDED_OUTLIERS = 32, 50_000, 50_000


def make_record(outcome: Outcome, settings: Settings, facts: Record) -> Record:
    """Return what travels with a result. `facts` add to it, or to its ``settings``."""
    solution, shared, choice = outcome.solution, outcome.solution.shared, outcome.solution.shared.choice
    noise: NoiseRecord = {"kind": "none"}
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
    atoms, shown = shared.atoms, None
    if atoms is not None:
        chosen["atoms"] = f"{len(atoms)} of {' x '.join(map(str, atoms.shape[1:]))}"
        shown = atoms[: max(1, min(_RECORDED_ATOMS, _RECORDED_VALUES // atoms[0].size))].astype(float).round(4).tolist()
    names = dict.fromkeys(name for figures in solution.history for name in figures)
    return {
        "version": 1,
        "method": settings.method,
        "stopped": solution.stopped,
        "iterations": len(solution.history),
        "held_out_error": solution.held_out_error,
        "estimated_error": None if outcome.error is None else min(outcome.error / (outcome.brightness or 1), 1.0),
        "noise": noise,
        "hot_pixels": len(outcome.outliers.hot),
        "cosmic_rays": len(outcome.outliers.rays),
        "outliers": {name: places[:_RECORDED_OUTLIERS].tolist() for name, places in vars(outcome.outliers).items()},
        "history": {name: [figures.get(name) for figures in solution.history] for name in names},
        "atoms": shown,
        **facts,
        "notes": [_apart(outcome.apart)] if outcome.apart else [],
        "settings": chosen | facts.get("settings", {}),
    }


def _apart(frames: tuple[int, ...]) -> str:
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1)
    words = [str(run[0]) if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs]
    listed = ", ".join(words if len(words) <= 8 else [*words[:8], "..."])
    return f"The noise changes during the recording. These detector frames were tuned apart: {listed}."
