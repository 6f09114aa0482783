"""The one reading of a lab's images, and of its mask, under which they fit each other."""

from dataclasses import replace

import numpy as np

from csc4d._backend.arrays import Source
from csc4d._backend.pieces import in_turn
from csc4d.calibration.mirrors import enlarged, one_cycle
from csc4d.data.rig import Rig
from csc4d.errors import InputError
from csc4d.io.axes import MEASUREMENT_AXES, Axes, Reading, readings
from csc4d.io.optics import Candidate, least_doubtful
from csc4d.io.stored import Stored

_MOST_FEATURE = 64


def frames_of(stored: Stored, axes: Axes, shots: int | None) -> list[Reading]:
    """Return the ``(frame, shot, row, col)`` readings. With `shots`, the images are in time order, and there is one."""
    found = readings(stored, MEASUREMENT_AXES, axes)
    if shots is None:
        return found
    count = found[0].data.shape[0] * found[0].data.shape[1]
    if shots < 1 or count % shots:
        raise InputError(f"{stored.name} holds {count} images, which do not divide into frames of --shots {shots}.")
    return [found[0]._replace(data=in_turn(found[0].data, count // shots, shots))]


def as_shown(options: list[Candidate], shots: int | None, feature_size: int | None) -> list[Candidate]:
    """Return the rigs with their codes at the detector's scale and, with `shots`, as one cycle of frames."""
    if feature_size is not None and not 1 <= feature_size <= _MOST_FEATURE:
        raise InputError(f"--feature-size must be from 1 to {_MOST_FEATURE} pixels, but is {feature_size}.")
    if shots and not options[0].rig.camera.spectral:
        raise InputError(f"A {options[0].rig.sensor} camera takes one shot for many frames. Leave out --shots.")
    if feature_size:
        options = [option for option in options if not option.on_detector]
    shown = {}
    for option in sorted(options, key=lambda option: option.doubt + (not option.reading.usual), reverse=True):
        mask = enlarged(one_cycle(option.rig.mask, shots) if shots else option.rig.mask, feature_size or 1)
        # A list of codes is the same list, be they called frames or shots.
        same = (mask.shape, option.on_detector) if shots else option.reading.axes, option.on_detector
        shown[same] = option._replace(rig=replace(option.rig, mask=mask))
    return list(shown.values())[::-1] if shots or feature_size else options


def repeated(rig: Rig, frames: int) -> Rig:
    """Return the rig with its cycle of codes repeated over that many frames."""
    return rig if rig.mask.shape[0] == 1 else replace(rig, mask=in_turn(rig.mask, frames, rig.mask.shape[1]))


def match(
    images: list[Reading], options: list[Candidate], shape: str, mask_shape: object, repeats: bool
) -> tuple[Source, Candidate]:
    """Return the one pair of readings under which the mask gives measurements of this shape.

    If the mask `repeats`, it serves any number of frames.
    """
    pairs = [(reading, option) for reading in images for option in options]

    def expected(reading: Reading, option: Candidate) -> tuple[int, ...]:
        frames = option.rig.mask.shape[0]
        return option.rig.detector_shape(reading.data.shape[0] if frames == 1 or repeats else frames)

    def misfit(reading: Reading, option: Candidate) -> tuple[bool, int]:
        return option.on_detector, int(np.sum(np.not_equal(expected(reading, option), reading.data.shape)))

    fitting = [
        (option.doubt + (not y.usual), (y, option)) for y, option in pairs if expected(y, option) == y.data.shape
    ]
    shapes = f"The measurements have shape {shape} and the mask {mask_shape}"
    if not fitting:
        reading, option = min(pairs, key=lambda pair: (misfit(*pair), pair[1].doubt + (not pair[0].usual)))
        frames, shots, rows, cols = expected(reading, option)
        rig, advice = option.rig, "--sensor, --bands, --step and --direction"
        if (rows, cols) == reading.data.shape[2:]:
            needed = f"has {shots} shots" + (f" for each of {frames} frames" if rig.mask.shape[0] > 1 else " per frame")
            advice = "--axes and --mask-axes" + "; for one stack in time order, give --shots" * (not repeats)
        else:
            needed = f"needs a detector {rows} high and {cols} wide"
            larger = np.all(np.greater_equal(reading.data.shape[2:], (rows, cols)))
            if sizes := _feature_sizes(images, options):
                raise InputError(
                    f"{shapes}, which fit if each mirror covers several pixels. Give --feature-size {sizes[0]}."
                )
            advice += "; if the mask covers only a part, give --crop, or let `csc4d calibrate` find it" * bool(larger)
        depth = f"{len(rig.shifts)} {rig.camera.layers}s"
        raise InputError(f"{shapes}, but with {depth} that {rig.sensor} mask {needed}. Check {advice}.")
    best = least_doubtful(fitting)
    if len(best) > 1:
        ways = "; or ".join(f"--axes {reading} --mask-axes {option.reading}" for reading, option in best)
        raise InputError(f"{shapes}, which can be read in several ways. Give {ways}.")
    return best[0][0].data, best[0][1]


def _feature_sizes(images: list[Reading], options: list[Candidate]) -> list[int]:
    """Return the enlargements of the mask that would give a detector of the images' size."""
    planes = {tuple(reading.data.shape[2:]) for reading in images}
    return [
        size
        for size in range(2, 17)
        for option in options
        if replace(option.rig, mask=enlarged(option.rig.mask, size)).detector_shape(1)[2:] in planes
    ]
