"""`simulate`: what a compressive camera would record of a known video."""

import math
from collections import Counter
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from csc4d._backend.arrays import Shape, Source
from csc4d._backend.memory import check_memory
from csc4d._backend.pieces import Callback, Lazy, bytes_of, finite, stacked
from csc4d.calibration.detector import calibrated, lower_bounds
from csc4d.calibration.flaws import flawed, with_outliers
from csc4d.cameras import camera_named
from csc4d.cameras.camera import Design
from csc4d.cameras.side import side_weights
from csc4d.data.calibration import Calibration
from csc4d.data.capture import Capture
from csc4d.data.noise import Noise
from csc4d.data.rig import Rig
from csc4d.errors import InputError
from csc4d.io.atomic import PathLike, check_output
from csc4d.io.axes import Axes
from csc4d.io.capture import deliver, open_rig
from csc4d.io.optics import Optics, candidates, checked, least_doubtful, refuse_beside
from csc4d.io.sources import files_behind, open_stored
from csc4d.io.video import open_video


def simulate(
    video: Any,
    sensor: str | None = None,
    *,
    shots: int | None = None,
    noise: str | None = None,
    seed: int = 0,
    codes: str | None = None,
    grey: bool = False,
    fixed: bool = False,
    transmittance: float | None = None,
    frames_per_snapshot: int | None = None,
    step: float | None = None,
    dispersion: Any = None,
    direction: str | None = None,
    response: Any = None,
    wavelengths: Any = None,
    mask: Any = None,
    mask_axes: Axes = None,
    rig: PathLike | Rig | None = None,
    side: str | None = None,
    mask_shift: Any = None,
    mask_blur: Any = None,
    mask_rotation: float | None = None,
    dark: float | None = None,
    saturation: float | None = None,
    hot_pixels: int = 0,
    cosmic_rays: int = 0,
    axes: Axes = None,
    variable: str | None = None,
    output: PathLike | None = None,
    callback: Callback | None = None,
) -> Capture:
    """Film a known video with a compressive camera.

    Parameters
    ----------
    video
        ``(frame, band, row, col)``: a path, a NumPy array, an xarray DataArray or a `Video`.
    sensor
        The kind of camera.
    shots
        Exposures per frame. Default: one per four bands for ``3d-cassi`` and ``c-cassi``, and else one.
    noise
        ``gaussian:20`` or ``poisson:20``, with the SNR in dB.
    seed
        The same seed gives the same codes and noise.
    codes
        ``complementary`` (the default for several shots), or ``overlapping``.
    grey
        Make the mask grey rather than binary.
    fixed
        Use one mask for all frames rather than a new one for each.
    transmittance
        The mean of overlapping codes. Default: 0.5.
    frames_per_snapshot
        How many frames ``cacti`` sums. Default: 8, or all if there are fewer.
    step, dispersion, direction, response, wavelengths, mask_axes
        As for `import_capture`.
    mask
        Your own mask, in scene coordinates, in place of random codes.
    rig
        A saved rig, in place of `sensor`, the codes and the optics.
    side
        Add a ``grey`` or ``rgb`` side camera, with the same kind and SNR of noise.
    mask_shift, mask_blur
        Flaws that the capture is not told of: pixels down and across, such as 0.5,1. Four numbers give those in
        the first band and then in the last. The blur is a Gaussian's deviation.
    mask_rotation
        Degrees clockwise, likewise untold.
    dark
        A level that is added to every measurement, untold.
    saturation
        The level at which the detector clips.
    hot_pixels, cosmic_rays
        How many pixels read far too much: in every exposure, or in one.
    axes, variable
        How to read `video`: see `open_video`.
    output
        Where to write the capture. With it, only one frame is in memory at a time.
    callback
        Called as ``callback(done, total, label)``.

    Returns
    -------
    Capture
        It describes its own sensor, and does not hold the video.

    Examples
    --------
    >>> simulate(np.ones((2, 6, 8, 8)), "c-cassi", shots=3, noise="gaussian:30").measurements.shape
    (2, 3, 8, 13)
    """
    if output is not None:
        check_output(output, files_behind([video, mask, rig, dispersion, response, wavelengths]))
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, but is {seed}.")
    noisy = None if noise is None else Noise.parse(noise)
    described: dict[str, Any] = {"step": step, "dispersion": dispersion, "direction": direction}
    described |= {"response": response, "wavelengths": wavelengths}
    design: dict[str, Any] = {"shots": shots, "codes": codes, "grey": grey or None, "fixed": fixed or None}
    design |= {"transmittance": transmittance, "frames_per_snapshot": frames_per_snapshot}
    if rig is not None:
        refuse_beside("rig", sensor=sensor, mask=mask, **described, **design)
        rig = rig if isinstance(rig, Rig) else open_rig(rig)[0]
    spectral = camera_named(sensor := sensor if rig is None else rig.sensor).spectral
    scene = open_video(video, axes=axes, variable=variable, fits=lambda shape: (shape[1] > 1) == spectral)
    shape = tuple(scene.data.shape)
    if not spectral and shape[1] > 1:
        raise InputError(f"A {sensor} camera films grey video, but this one has {shape[1]} bands.")
    if rig is None:
        optics = Optics.read(sensor, **described)
        if optics.bands not in (None, shape[1]):
            raise InputError(f"The video has {shape[1]} bands, but the list of numbers per band has {optics.bands}.")
        optics = replace(optics, bands=shape[1] if spectral else None)
        optics = optics.with_wavelengths_of(scene.wavelengths, scene.wavelength_unit)
        if mask is None:
            rig = optics.rig(_random_mask(optics, shape, seed, **design))
        else:
            refuse_beside("mask", **design)
            rig = _own_mask(optics, mask, mask_axes, shape)
    if not _films(rig, shape):
        raise InputError(
            f"The video has shape {shape}, but this mask of shape {tuple(rig.mask.shape)} films videos of shape "
            f"{rig.video_shape(rig.mask.shape[0])}"
            + (", or a multiple of those frames." * (rig.mask.shape[0] == 1) or ".")
        )
    truth = finite(scene.data, "The video")
    actual = flawed(rig, mask_shift, mask_blur, mask_rotation, dark)
    measurements = _sensed(truth, actual)
    second = None if side is None else _side_video(truth, side_weights(side, shape[1], rig.wavelengths))
    if noisy is not None:
        measurements = noisy.added_to(measurements, (seed, 1), callback)
        second = second and noisy.added_to(second, (seed, 2), callback)
    lit = with_outliers(measurements, hot_pixels, cosmic_rays, seed)
    capture = Capture(Lazy(lit.shape, lit.dtype, lambda at: lit[at] + actual.dark_level), rig, scene.units, second)
    if saturation is not None:
        detector, raw = Calibration(saturation=saturation), capture.measurements
        detector.check(raw.shape[2:])
        kept = np.zeros(raw.shape[:2], bool)
        at_least = lower_bounds(raw, detector, kept)
        capture = replace(capture, measurements=calibrated(raw, detector, kept, Counter()), at_least=at_least)
    record = {"simulated": True, "seed": int(seed), "noise": noise}
    return deliver(capture, output, lambda: record, callback)


def _random_mask(
    optics: Optics,
    shape: Shape,
    seed: int,
    *,
    shots: int | None,
    codes: Any,
    grey: bool | None,
    fixed: bool | None,
    transmittance: float | None,
    frames_per_snapshot: int | None,
) -> Source:
    camera = camera_named(optics.sensor)
    if shots is not None and shots < 1:
        raise InputError(f"There must be at least one shot, but --shots is {shots}.")
    if camera.spectral and frames_per_snapshot is not None:
        raise InputError(f"--frames-per-snapshot does not apply to {optics.sensor}, which sums bands.")
    if codes == "complementary" and transmittance is not None:
        raise InputError("Complementary codes pass 1 / shots of the light. Leave out --transmittance.")
    spread = optics.rig(np.ones((1,) * 5)).spread
    exposures, *exposure = camera.mask_shape(shape, Design(shots, frames_per_snapshot, spread))
    check_memory("One frame of the mask", 4 * math.prod(exposure))
    return camera.draw(
        (1 if fixed else exposures, *exposure),
        codes or ("complementary" if exposure[0] > 1 and transmittance is None else "overlapping"),
        grey=bool(grey),
        transmittance=0.5 if transmittance is None else transmittance,
        seed=seed,
    )


def _own_mask(optics: Optics, mask: Any, axes: Axes, shape: Shape) -> Rig:
    stored = open_stored(mask, name="The mask")
    options = [option for option in candidates(optics, stored, axes) if not option.on_detector]
    fitting = [option for option in options if _films(option.rig, shape)]
    best = least_doubtful([(option.doubt, option) for option in fitting or options[:1]])
    if len(best) > 1:
        ways = " or ".join(str(option.reading) for option in best)
        raise InputError(f"The mask has shape {tuple(stored.data.shape)}, which could be {ways}. Give --mask-axes.")
    return checked(best[0].rig)


def _films(rig: Rig, shape: Shape) -> bool:
    """Say whether a video of that shape suits the rig."""
    exposures = shape[0] // rig.video_shape(1)[0]
    return rig.video_shape(exposures) == shape and rig.mask.shape[0] in (1, exposures)


def _sensed(video: Source, rig: Rig) -> Lazy:
    """Return the noiseless measurements, computed one detector frame at a time."""
    span, detector = rig.video_shape(1)[0], rig.detector_shape(1)[1:]
    check_memory("One frame", 2 * span * bytes_of(video) // video.shape[0] + 16 * int(np.prod(detector)))

    @lru_cache(1)
    def operator(index: int) -> Any:
        return rig.window(slice(index, index + 1)).operator()

    @lru_cache(1)
    def frame(index: int) -> np.ndarray:
        return operator(index % rig.mask.shape[0]).forward(video[index * span : (index + 1) * span])[0]

    return stacked(video.shape[0] // span, detector, np.float32, frame)


def _side_video(video: Source, weights: np.ndarray) -> Lazy:
    def frame(index: int) -> np.ndarray:
        return np.einsum("cb,bij->cij", weights.astype(np.float32), video[index])

    return stacked(video.shape[0], (len(weights), *video.shape[2:]), np.float32, frame)
