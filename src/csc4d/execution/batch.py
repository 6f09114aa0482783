"""A batch of files from one camera."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from csc4d._backend.pieces import cancels
from csc4d.data.reconstruction import Reconstruction
from csc4d.data.record import Record
from csc4d.errors import Csc4dError, InputError
from csc4d.execution.job import Job, uncertainty_path
from csc4d.execution.workspace import digest_of
from csc4d.io.atomic import check_output
from csc4d.io.batch import SUMMARY, Row, mark_done, record_if_done, summary_row, write_summary
from csc4d.io.capture import open_rig
from csc4d.io.formats import split_variable
from csc4d.io.sources import files_behind, is_path

_ONE_FILE = "sensor", "weights", "start", "save_dictionary", "dry_run"
_HOW = "memory", "scheduler", "device"  # a finished result does not depend on these


def run_batch(recover: Callable[..., Reconstruction], files: Any, options: dict[str, Any]) -> list[Row]:
    """Call `recover` for each file that is not finished yet, and keep the summary. One that fails stops no other."""
    output, callback = options.pop("output"), options.pop("callback")
    if output is None:
        raise InputError("A batch needs a folder to write to. Name it with -o.")
    names = (
        list(dict.fromkeys(map(str, files)))
        if isinstance(files, list | tuple) and all(map(is_path, files))
        else [files]
    )
    folder, targets = Path(output), _checked_targets(names, Path(output), options)
    settings = digest_of({name: value for name, value in options.items() if name not in _HOW})
    rows = [summary_row(name, target, "waiting") for name, target in zip(names, targets, strict=True)]
    for index, (name, target) in enumerate(zip(names, targets, strict=True)):

        def tell(done: int, total: int, label: str, index: int = index) -> object:
            return callback and callback(done, total, f"File {index + 1} of {len(names)}: {label}")

        try:
            job = digest_of({"settings": settings, "file": name})
            record: Record | None = record_if_done(target, job)
            if record is None:
                if cancels(tell(0, 1, "Starting")):
                    break
                record = recover(name, output=target, callback=tell, **options).record
                if record["stopped"] == "cancelled":
                    break
                mark_done(target, job)
            rows[index] = summary_row(name, target, "done", record)
        except (Csc4dError, OSError, MemoryError) as error:
            rows[index] = summary_row(name, target, "failed", message=str(error) or "Out of memory.")
        write_summary(folder / SUMMARY, rows)
    write_summary(folder / SUMMARY, rows)
    return rows


def _checked_targets(names: list[Any], folder: Path, options: dict[str, Any]) -> list[Path]:
    """Refuse what would fail for every file, make the folder, and return the path of each result."""
    if given := [name for name in _ONE_FILE if options.get(name) is not None and options.get(name) is not False]:
        raise InputError(f"--{given[0].replace('_', '-')} applies to one file, so leave it out of a batch.")
    if not names or not all(map(is_path, names)):
        raise InputError("A batch needs the names of one or more files.")
    Job.checked(options, None)
    if is_path(options.get("rig")):
        open_rig(options["rig"])
    targets = [folder / f"{split_variable(name)[0].absolute().stem}.h5" for name in names]
    maps = [uncertainty_path(target) for target in targets if options["uncertainty"]]
    stem, count = Counter(target.name.lower() for target in (*targets, *maps)).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} files would all be written to {folder / stem}. Rename them, or run them apart.")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"Cannot write to {folder}: it is a file, but --each needs a folder.")
    folder.mkdir(exist_ok=True)
    inputs = files_behind([*names, *options.values()])
    for target in (*targets, *maps, folder / SUMMARY):
        check_output(target, inputs if target.exists() or target is targets[0] else ())
    return targets
