"""The task of `reconstruct`, for a capture."""

from dataclasses import dataclass, replace

import numpy as np

from csc4d._backend.arrays import Source
from csc4d._backend.devices import Device
from csc4d.calibration.moved_mask import with_moved_mask
from csc4d.calibration.rig_check import check_rig
from csc4d.calibration.side_camera import side_gains, with_side
from csc4d.data.capture import Capture
from csc4d.data.record import Record
from csc4d.data.video import Video
from csc4d.execution.pilot import pilot_sample
from csc4d.execution.plan import Plan
from csc4d.io.stored import numbers
from csc4d.sensors.banded import factor_bytes
from csc4d.solver.solve import Problem


@dataclass(frozen=True, eq=False)
class CaptureTask:
    """A `Task`. `side` is the second camera's ``(channel, band)`` response."""

    recording: Capture
    check: bool
    side: list[list[float]] | None

    @property
    def extra_bytes(self) -> float:
        """What the data step in a metric adds to the memory of each voxel."""
        rig = self.recording.rig
        return factor_bytes(rig.mask.shape[1], rig.shifts) if rig.camera.one_code else 0

    def calibrated(self, plan: Plan) -> tuple["CaptureTask", Record]:
        """Check the rig, move its mask, and find the side camera's gains."""
        capture, side = self.recording, self.side
        facts: Record = {"task": "reconstruct", "notes": [], "settings": {"sensor": capture.rig.sensor}}
        if self.check:
            found = check_rig(capture)
            facts["notes"] += [found.doubt] if found.doubt else []
            if any(found.offset):
                capture, (down, right) = with_moved_mask(capture, found.offset), found.offset
                facts["notes"] += [
                    f"The mask lay {down:g} pixels down and {right:g} right of its place, and was moved."
                ]
                facts["settings"]["mask_offset"] = list(found.offset)
        if side is not None:
            gains = side_gains(pilot_sample(capture, plan), np.array(side))
            side, facts["settings"]["side_gain"] = (gains[:, None] * side).tolist(), numbers(gains)
        return replace(self, recording=capture, side=side), facts

    def problem(self, device: Device) -> Problem:
        """Return the measurements of both cameras, and their sensor."""
        measurements = device.put(self.recording.measurements)
        problem = Problem(self.recording.rig.operator(measurements), measurements)
        return with_side(problem, device.put(self.recording.side), np.array(self.side)) if self.side else problem

    def labelled(self, values: Source) -> Video:
        """Return the result with the rig's wavelengths."""
        rig = self.recording.rig
        wavelengths = numbers(rig.wavelengths) if rig.camera.spectral else None
        return Video(values, wavelengths, rig.wavelength_unit, self.recording.units)
