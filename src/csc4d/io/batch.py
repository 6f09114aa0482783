"""The files of a batch: which results are finished, and the table of them."""

import csv
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from csc4d.data.record import Record
from csc4d.errors import Csc4dError
from csc4d.io.atomic import PathLike, atomic
from csc4d.io.video import open_video

SUMMARY = "summary.csv"
Row = dict[str, Any]


def _mark(result: Path) -> Path:
    return result.with_name(f".{result.name[:200]}.csc4d-done")


def _state(result: Path, job: str) -> str:
    return f"{job} {result.stat().st_size} {result.stat().st_mtime_ns}"


def mark_done(result: Path, job: str) -> None:
    """Note, in a hidden file beside it, that `result` is that of the `job` with this digest."""
    with atomic(_mark(result)) as temporary:
        temporary.write_text(_state(result, job))


def record_if_done(result: Path, job: str) -> Record | None:
    """Return the record of a result that was marked as this job's, and has not changed since."""
    with suppress(OSError, ValueError, Csc4dError):
        if _mark(result).read_text() == _state(result, job):
            return open_video(result).record
    return None


def summary_row(file: PathLike, result: Path, status: str, record: Record | None = None, message: str = "") -> Row:
    """Return one row of the summary."""
    known: Any = record or {}
    return {
        "file": str(file),
        "status": status,
        "result": result.name if record else "",
        **{name: known.get(name) for name in ("estimated_error", "held_out_error")},
        "snr_db": known.get("noise", {}).get("snr_db"),
        "dark_level": known.get("rig", {}).get("dark_level", 0.0) if record else None,
        "seconds": known.get("seconds"),
        "message": message or " ".join(known.get("warnings", ())),
    }


def write_summary(path: Path, rows: Sequence[Row]) -> None:
    """Write the table, for any spreadsheet."""
    with atomic(path) as temporary, temporary.open("w", newline="", encoding="utf-8-sig", errors="replace") as file:
        csv.writer(file).writerows([list(rows[0]), *(map(_cell, row.values()) for row in rows)])


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(value, float):
        return f"{value:.4g}"
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
