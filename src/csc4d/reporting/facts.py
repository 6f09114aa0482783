"""A run's record, put into words. Any part of a record may be missing."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from csc4d.metrics import CONVENTIONS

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


def as_text(value: Any) -> str:
    """Write a setting."""
    if isinstance(value, list | tuple):
        return ", ".join(map(as_text, value))
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def record_facts(record: Mapping[str, Any], units: str) -> Iterator[Fact]:
    """Yield the headline figures that a record holds."""
    known = {key: value for key, value in record.items() if value is not None}
    if "held_out_error" in known:
        meaning = "The rms error in predicting detector pixels kept from the fit, over the rms measurement."
        yield Fact("Held-out error", percent(known["held_out_error"]), meaning)

    stopped = known.get("stopped")
    run = [_STOPS.get(stopped, str(stopped))] if stopped else []
    run += [counted(known["iterations"], "iteration")] if "iterations" in known else []
    run += [f"{known['seconds']:,.1f} s"] if "seconds" in known else []
    if run or "method" in known:
        unfinished = stopped in ("out of iterations", "cancelled")
        yield Fact("Method", str(known.get("method", "unknown")), " · ".join(run), unfinished)

    noise = known.get("noise", {})
    if noise.get("kind") == "none":
        yield Fact("Noise", "None", "The measurements were fitted as exact.")
    elif noise.get("kind"):
        kind, deviation, snr = str(noise["kind"]).capitalize(), noise.get("deviation"), noise.get("snr_db")
        meaning = kind if deviation is None else f"{kind}, of deviation {deviation:.3g} {units}".strip()
        yield Fact("Noise", kind if snr is None else f"{snr:.1f} dB SNR", f"{meaning}.")

    left_out, hot = known.get("left_out_pixels", 0), known.get("hot_pixels", 0)
    if left_out or hot:
        meaning = f"Flagged in the capture. The fit also found {counted(hot, 'hot pixel')}."
        yield Fact("Pixels left out", f"{left_out:,}", meaning if hot else "Flagged in the capture.")


def comparison_facts(comparison: Any) -> Iterator[Fact]:
    """Yield the scores against the truth, each with its convention. Without a truth there are none."""
    if comparison is None:
        return
    convention = f"From {CONVENTIONS[comparison.convention]}, with a peak of {comparison.peak:.4g}."
    yield Fact("PSNR", f"{comparison.psnr:.2f} dB".replace("inf", "∞"), convention)
    if comparison.ssim is not None:
        yield Fact("SSIM", f"{comparison.ssim:.4f}", "The mean over each band of each frame.")
    if comparison.spectral_angle is not None:
        yield Fact("Spectral angle", f"{comparison.spectral_angle:.2f}°", "The mean over pixels that are not black.")
