"""What a user asked of a run, checked before any work."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from csc4d._backend.arrays import to_numpy
from csc4d._backend.devices import Device
from csc4d._backend.pieces import Callback
from csc4d.errors import InputError
from csc4d.io.atomic import PathLike, check_output
from csc4d.io.dictionary import open_dictionary
from csc4d.io.sources import check_distinct, files_behind, is_path
from csc4d.io.video import check_video_output
from csc4d.methods.settings import Settings


@dataclass(frozen=True, eq=False)
class Job:
    """Everything about a run but its measurements. See `reconstruct` for the attributes."""

    settings: Settings
    device: Device
    started: float
    original: object  # the input, whose kind of array the result takes
    start: Any = None
    output: PathLike | None = None
    save_dictionary: PathLike | None = None
    memory: str | float | None = None
    scheduler: str | None = None
    dry_run: bool = False
    uncertainty: bool = False
    callback: Callback | None = None

    @classmethod
    def checked(cls, arguments: Mapping[str, Any], *inputs: object, writes_video: bool = True) -> "Job":
        """Take a verb's `arguments` that name an attribute of a `Job` or of `Settings`, and refuse what is wrong."""
        started, atoms = time.perf_counter(), arguments["dictionary"]
        named = is_path(atoms) and atoms != "random"
        files = files_behind([*inputs, arguments.get("start"), atoms if named else None])
        atoms = open_dictionary(atoms) if named else atoms if isinstance(atoms, str | None) else to_numpy(atoms)
        settings = Settings(**_fields_of(Settings, {**arguments, "dictionary": atoms}))
        entry, asked = settings.entry, arguments.get("device")
        device = Device.choose(asked, inputs[0]) if entry.tensors else Device()
        job = cls(settings, started=started, original=inputs[0], **_fields_of(cls, {**arguments, "device": device}))
        mapped = uncertainty_path(job.output) if job.output is not None and job.uncertainty else None
        check_distinct(job.output, job.save_dictionary, mapped)
        if mapped is not None:
            check_video_output(mapped, files)
        if job.output is not None:
            (check_video_output if writes_video else check_output)(job.output, files)
        if job.save_dictionary is not None:
            check_output(job.save_dictionary, files)
            if not entry.learns:
                raise InputError(f"The method {settings.method} has no dictionary to save. Choose tight or csc4d.")
        if asked not in (None, "cpu") and not entry.tensors:
            raise InputError(f"The method {settings.method} has no GPU path. Choose tight or csc4d.")
        if job.scheduler is None:
            device.check()
        return job


def uncertainty_path(output: PathLike) -> Path:
    """Return where the map of a result's expected error goes."""
    return Path(output).with_stem(f"{Path(output).stem}-uncertainty")


def _fields_of(kind: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {field.name: arguments[field.name] for field in fields(kind) if field.name in arguments}
