"""CACTI: each frame of a grey video passes its own code, and a snapshot sums a run of them."""

from csc4d._backend.arrays import Shape
from csc4d.cameras.camera import Camera, Design
from csc4d.errors import InputError
from csc4d.sensors.aperture import CodedAperture, CodedExposure

_FRAMES_PER_SNAPSHOT = 8


def _mask_shape(video: Shape, design: Design) -> Shape:
    if design.shots not in (None, 1):
        raise InputError(f"There must be exactly one shot for cacti, but --shots is {design.shots}.")
    frames, asked = video[0], design.frames_per_snapshot
    depth = min(frames, _FRAMES_PER_SNAPSHOT) if asked is None else asked
    if depth < 1 or frames % depth:
        raise InputError(f"The video's {frames} frames do not divide into {depth}s. Set --frames-per-snapshot.")
    return 1, 1, depth, *video[2:]


CAMERA = Camera(layers="frame", sensor=lambda *optics: CodedExposure(CodedAperture(*optics)), mask_shape=_mask_shape)
