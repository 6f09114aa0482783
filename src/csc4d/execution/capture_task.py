"""The task of `reconstruct`, for a capture."""

from dataclasses import asdict, dataclass, replace

from csc4d._backend.arrays import Source
from csc4d._backend.devices import Device
from csc4d.calibration.flicker import shot_gains, steadied
from csc4d.calibration.self_calibration import self_calibrate
from csc4d.calibration.side_camera import SideCamera, fit_side, with_side
from csc4d.calibration.unknown_edges import without_unknown_edges
from csc4d.data.capture import Capture
from csc4d.data.record import Record
from csc4d.data.recording import sample_windows
from csc4d.data.video import Video
from csc4d.io.stored import numbers
from csc4d.sensors.banded import factor_bytes
from csc4d.solver.solve import Problem

_SIDE_VOXELS = 350_000
_OTHER_SCENE = "The side video does not show this scene, so it was not used. Check that it is registered to it."


@dataclass(frozen=True, eq=False)
class CaptureTask:
    """A `Task`. With `check`, it fits its rig. It may fit the `side` camera's response too, if that is a `guess`."""

    recording: Capture
    check: bool
    side: SideCamera | None = None
    guess: bool = True

    @property
    def extra_bytes(self) -> float:
        """What the data step in a metric, and a mask for each band, add to the memory of each voxel."""
        rig = self.recording.rig
        return factor_bytes(rig.mask.shape[1], rig.shifts) + 4 * rig.mask.shape[1] if rig.camera.one_code else 0

    def calibrated(self) -> tuple["CaptureTask", Record]:
        """Fit the rig, and the side camera."""
        capture, side = self.recording, self.side
        facts: Record = {"task": "reconstruct", "warnings": [], "settings": {"sensor": capture.rig.sensor}}
        if self.check:
            found = self_calibrate([capture])
            capture, facts["warnings"] = replace(capture, rig=found.rig), [found.doubt] if found.doubt else []
            if found.seen and (gains := shot_gains(capture)) is not None:
                capture, facts["shot_gains"] = steadied(capture, gains), gains.tolist()
        capture, facts["rig"] = without_unknown_edges(capture), capture.rig.fitted
        if side is not None and capture.side is not None:
            sample = capture.window(sample_windows(capture, _SIDE_VOXELS)[0])
            alone = CaptureTask(sample, check=False).problem(Device())
            side = fit_side(sample, alone, side, check=self.check, free=self.guess)
            capture, facts["side_camera"] = replace(capture, side=side.linear(capture.side)), asdict(side)
            facts["warnings"] += [] if side.used else [_OTHER_SCENE]
        return replace(self, recording=capture, side=side if side and side.used else None), facts

    def problem(self, device: Device) -> Problem:
        """Return the measurements of both cameras, and their sensor."""
        capture, rig = self.recording, self.recording.rig
        measurements = device.put(capture.measurements) - rig.dark_level
        at_least = None if capture.at_least is None else device.put(capture.at_least) - rig.dark_level
        problem = Problem(rig.operator(measurements), measurements, mismatch=rig.mismatch, at_least=at_least)
        return with_side(problem, device.put(capture.side), self.side) if self.side else problem

    def labelled(self, values: Source) -> Video:
        """Return the result with the rig's wavelengths."""
        rig = self.recording.rig
        wavelengths = numbers(rig.wavelengths) if rig.camera.spectral else None
        return Video(values, wavelengths, rig.wavelength_unit, self.recording.units)
