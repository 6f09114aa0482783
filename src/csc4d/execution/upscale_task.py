"""The task of `upscale`."""

import math
from dataclasses import dataclass

import numpy as np

from csc4d._backend.arrays import Array, Source, to_numpy
from csc4d._backend.devices import Device
from csc4d._backend.threads import thread_count
from csc4d.data.low_resolution import LowResolution, Sampling
from csc4d.data.record import Record
from csc4d.data.video import Video
from csc4d.methods.protocol import EXACT
from csc4d.solver.solve import Problem

_FUSION_BYTES = 1600  # for each pixel of each frame that is being fitted to its neighbours


@dataclass(frozen=True, eq=False)
class UpscaleTask:
    """A `Task`. If it `fuses`, each sharp frame is then fitted to what its neighbours recorded."""

    recording: LowResolution
    fuses: bool
    wavelengths: tuple[float, ...] | None
    wavelength_unit: str
    units: str

    @property
    def extra_bytes(self) -> float:
        """What fusing adds to the memory of each voxel."""
        frames, bands = self.recording.video_shape[:2]
        return min(1, thread_count() / min(frames, 6)) * _FUSION_BYTES / bands if self.fuses and frames > 1 else 0

    def calibrated(self) -> tuple["UpscaleTask", Record]:
        """Take the camera as it was stated."""
        low = self.recording
        settings = {"factors": list(low.factors), "sampling": low.sampling, "blur": low.blur}
        return self, {"task": "upscale", "settings": settings}

    def problem(self, device: Device) -> Problem:
        """Return the low-resolution video and its sensor, with bicubic interpolation as the first estimate."""
        low, measurements = self.recording, device.put(self.recording.measurements)
        sensor = low.operator(measurements)

        def use_motion(video: Array) -> Array:
            from csc4d.methods.fusion import fuse_frames

            fused = device.put(fuse_frames(to_numpy(video), *low.spatial_decimations()))
            return sensor.prox(sensor.forward(video), fused, EXACT / math.prod(low.factors))

        polish = use_motion if self.fuses and max(low.factors[1:]) > 1 else None
        return Problem(sensor, measurements, guess=low.interpolate(measurements), polish=polish)

    def labelled(self, values: Source) -> Video:
        """Return the result with the centres of its bands."""
        wavelengths = _finer(self.wavelengths, self.recording.factors[0], self.recording.sampling)
        return Video(values, wavelengths, self.wavelength_unit, self.units)


def _finer(wavelengths: tuple[float, ...] | None, factor: int, sampling: Sampling) -> tuple[float, ...] | None:
    """Return the centres of the finer bands, continuing the spacing beyond each end."""
    if wavelengths is None or factor == 1:
        return wavelengths
    if len(wavelengths) == 1:
        return None
    extended = np.pad(wavelengths, 1, mode="reflect", reflect_type="odd")
    position = (np.arange(len(wavelengths) * factor) - ((factor - 1) / 2 if sampling == "box" else 0)) / factor
    return tuple(np.interp(position + 1, np.arange(len(extended)), extended).tolist())
