"""What `info`, `import` and `simulate` print about a file."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from csc4d.data.record import Record, percent, record_lines
from csc4d.data.rig_words import rig_sentences

_VIDEO, _DETECTOR, _MASK = ("frame", "band"), ("frame", "shot"), ("frame", "shot", "band")


def summary(facts: dict[str, Any]) -> str:
    """Return the result of `info` as aligned lines."""
    return "\n".join(f"{label:16}{_printable(text)}" for label, text in _lines(facts))


def print_capture(facts: dict[str, Any], *written: str | None) -> None:
    """Print what a new capture holds."""
    print(f"{summary(facts)}\nWrote {' and '.join(filter(None, written))}")


def print_result(result: Any, written: str | None) -> None:
    """Print a result, or the plan of a dry run."""
    print(f"{result}\nWrote {written}" if hasattr(result, "stopped") else result)


def print_batch(rows: Sequence[dict[str, Any]], folder: str | None) -> None:
    """Print a line for each file of a batch."""
    for row in rows:
        error = "" if row["estimated_error"] is None else f"estimated error {percent(row['estimated_error'])}. "
        print(_printable(f"{row['file']}: {row['status']}, {error}{row['message']}".rstrip(", .")))
    print(f"Wrote {Path(folder or '', 'summary.csv')}")


def _printable(text: object) -> str:
    """Keep a file's own words from acting on the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in str(text))


def _lines(facts: dict[str, Any]) -> Iterator[tuple[str, object]]:
    yield "Kind", facts["kind"] + (f" ({facts['sensor']})" if "sensor" in facts else "")
    if facts["kind"] == "array":
        yield "Shape", " x ".join(map(str, facts["shape"]))
    elif "shape" in facts:
        yield "Video", _shape(facts["shape"], _VIDEO)
    if "dtype" in facts:
        yield "Values", _range(facts) + (f"; {facts['not_finite']:,} not finite" if facts["not_finite"] else "")
    if "measurements" in facts:
        yield "Measurements", f"{_shape(facts['measurements']['shape'], _DETECTOR)}; {_range(facts['measurements'])}"
        yield "Left out", _left_out(facts)
    if "mask" in facts:
        shape = facts["mask"]["shape"]
        size = _shape(shape[2:], ("frame",)) if facts["mask"]["layers"] == "frame" else _shape(shape, _MASK)
        yield "Mask", f"{size}; {_range(facts['mask'])}"
    if any(facts.get("shifts", ())):
        yield "Dispersion", f"{_list(facts['shifts'])} pixels {facts['direction']}"
    if facts.get("wavelengths"):
        yield "Wavelengths", f"{_list(facts['wavelengths'])} {facts['wavelength_unit']}"
    if facts.get("response"):
        yield "Response", _list(facts["response"])
    if facts.get("calibration"):
        yield "Calibration", ", ".join(facts["calibration"])
    if facts.get("crop"):
        yield "Crop", "{}:{},{}:{}".format(*facts["crop"])
    if facts.get("fitted"):
        yield "Rig", " ".join(rig_sentences(facts["fitted"]))
    for key in ("units", "side", "saturation", "noise", "version"):
        if facts.get(key):
            yield key.capitalize(), facts[key]
    for name, shape in facts.get("arrays", {}).items():
        yield "Array", f"{name} {tuple(shape)}"
    yield from record_lines(facts.get("record") or Record(), facts.get("units", ""))


def _shape(shape: Sequence[int], names: Sequence[str]) -> str:
    counts = [f"{size} {name}{'s' * (size != 1)}" for size, name in zip(shape, names, strict=False)]
    return f"{' x '.join(counts)} x {shape[-2]} rows x {shape[-1]} columns"


def _range(values: dict[str, Any]) -> str:
    return values["dtype"] + ("" if values["min"] is None else f", {values['min']:.6g} to {values['max']:.6g}")


def _list(values: Sequence[float]) -> str:
    words = [f"{value:g}" for value in values]
    return ", ".join(words if len(words) <= 8 else [*words[:4], "...", *words[-2:]])


def _left_out(facts: dict[str, Any]) -> str:
    count, total = facts["measurements"]["not_finite"], math.prod(facts["measurements"]["shape"])
    if not count:
        return "nothing"
    reasons = [f"{n:,} {reason.replace('not finite', 'NaN')}" for reason, n in facts.get("left_out", {}).items() if n]
    text = f"{count:,} of {total:,} pixels ({count / total:.2%})" + (f": {', '.join(reasons)}" if reasons else "")
    frames = facts.get("dropped_frames")
    return text + (f"; {len(frames)} dropped frame{'s' * (len(frames) > 1)} (number {_list(frames)})" if frames else "")


def json_text(facts: dict[str, Any]) -> str:
    """Return strict JSON, which has no words for NaN and infinity. Parsers read 1e999 as the latter."""
    words = {"Infinity": "1e999", "NaN": "null"}
    return re.sub(r'"(?:\\.|[^"\\])*"|Infinity|NaN', lambda found: words.get(found[0], found[0]), json.dumps(facts))
