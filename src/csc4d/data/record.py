"""The record of a run, which travels with its video, and the one way that it is put into words."""

import statistics
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, TypedDict

from csc4d.data.rig_words import rig_sentences, side_sentence

Stop = Literal["converged", "finished", "out of iterations", "cancelled"]


class NoiseRecord(TypedDict, total=False):
    """The noise that a fit allowed for. The deviation is in the measurements' units."""

    kind: str
    deviation: float
    snr_db: float


class Record(TypedDict, total=False):
    """Plain data, so that every format can hold it. In a file, any part may be missing."""

    version: int
    task: str
    method: str
    stopped: Stop
    iterations: int
    seconds: float
    tiles: int
    held_out_error: float | None
    estimated_error: float | None
    uncertainty_file: str
    noise: NoiseRecord
    rig: dict[str, Any]
    shot_gains: list[list[float]]
    side_camera: dict[str, Any]
    left_out_pixels: int
    clipped_pixels: int
    hot_pixels: int
    cosmic_rays: int
    outliers: dict[str, list[list[int]]]
    warnings: list[str]
    notes: list[str]
    settings: dict[str, Any]
    history: dict[str, list[float | None]]
    atoms: list[Any] | None


_ERROR = "estimated_error"
_STOPS = {
    "finished": "Ran its whole schedule",
    "converged": "Converged",
    "out of iterations": "Ran out of iterations before it converged",
    "cancelled": "Cancelled before it finished",
}


class Fact(NamedTuple):
    """A headline figure, and what it means."""

    name: str
    value: str
    meaning: str
    warning: bool = False


def percent(share: float) -> str:
    """Write a share as a percentage, to three digits."""
    return f"{float(f'{100 * share:.3g}'):g}%" if share >= 1e-4 else "under 0.01%"


def counted(count: int, noun: str) -> str:
    """Write a count with its noun."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _as_text(value: Any) -> str:
    """Write a setting."""
    if isinstance(value, list | tuple):
        return ", ".join(map(_as_text, value))
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def record_facts(record: Record, units: str) -> Iterator[Fact]:
    """Yield the headline figures that a record holds."""
    known: dict[str, Any] = {key: value for key, value in record.items() if value is not None}
    if "estimated_error" in known:
        meaning = "The likely rms difference from the true scene, over its rms."
        yield Fact("Estimated error", f"{float(f'{100 * known[_ERROR]:.2g}'):g}%", meaning, bool(known.get("warnings")))
    if "held_out_error" in known:
        meaning = "The rms error in predicting detector pixels kept from the fit, over the rms measurement."
        yield Fact("Held-out error", percent(known["held_out_error"]), meaning)

    stopped = known.get("stopped")
    run = [_STOPS.get(str(stopped), str(stopped))] if stopped else []
    run += [counted(known["iterations"], "iteration")] if "iterations" in known else []
    run += [f"{known['seconds']:,.1f} s"] if "seconds" in known else []
    run += [counted(known["tiles"], "tile")] if known.get("tiles", 1) > 1 else []
    if run or "method" in known:
        unfinished = stopped in ("out of iterations", "cancelled")
        yield Fact("Method", str(known.get("method", "unknown")), ", ".join(run), unfinished)

    noise = known.get("noise", {})
    if noise.get("kind") == "none":
        yield Fact("Noise", "None", "The measurements were fitted as exact.")
    elif noise.get("kind"):
        kind, deviation, snr = str(noise["kind"]).capitalize(), noise.get("deviation"), noise.get("snr_db")
        meaning = kind if deviation is None else f"{kind}, of deviation {deviation:.3g} {units}".strip()
        yield Fact("Noise", kind if snr is None else f"{snr:.1f} dB SNR", f"{meaning}.")

    if known.get("rig"):
        yield Fact("Rig", "Corrected", " ".join(rig_sentences(known["rig"])))
    if gains := [gain for frame in known.get("shot_gains", ()) for gain in frame]:
        yield Fact("Flicker", percent(statistics.pstdev(gains)), "The light changed between shots. That was corrected.")
    if (side := known.get("side_camera", {})).get("used"):
        yield Fact("Side camera", "Used", side_sentence(side))

    clipped = known.get("clipped_pixels", 0)
    counts = {"flagged reading": known.get("left_out_pixels", 0) - clipped, "clipped reading": clipped}
    counts |= {"hot pixel": known.get("hot_pixels", 0), "cosmic-ray hit": known.get("cosmic_rays", 0)}
    if any(counts.values()):
        meaning = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
        yield Fact(
            "Pixels left out",
            f"{sum(counts.values()):,}",
            f"{meaning}." + " Clipped ones count as lower bounds." * bool(clipped),
        )


def setting_texts(record: Record) -> dict[str, str]:
    """Return each setting as text."""
    return {name: _as_text(value) for name, value in (record.get("settings") or {}).items()}


def record_lines(record: Record, units: str) -> Iterator[tuple[str, str]]:
    """Yield the label and text of each line that a terminal shows."""
    yield from ((fact.name, f"{fact.value}. {fact.meaning}") for fact in record_facts(record, units))
    if settings := setting_texts(record):
        yield "Settings", "; ".join(f"{name} {text}" for name, text in settings.items())
    yield from (("Warning", warning) for warning in record.get("warnings") or ())
    if "uncertainty_file" in record:
        yield "Uncertainty", f"Its map is {record['uncertainty_file']}."
    yield from (("Note", note) for note in record.get("notes") or ())
