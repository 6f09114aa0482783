"""What a kind of camera must say of itself. The defaults describe a coded aperture with a code for each band."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from csc4d._backend.arrays import Shape, Source
from csc4d.cameras.random_masks import random_mask
from csc4d.sensors.aperture import CodedAperture


class Design(NamedTuple):
    """What a simulation asks of a mask. `spread` is how many rows and columns the dispersion spans."""

    shots: int | None
    frames_per_snapshot: int | None
    spread: Shape


@dataclass(frozen=True)
class Camera:
    """A kind of camera. Its mask is ``(exposure or 1, shot, layer or 1, row, col)``.

    Attributes
    ----------
    layers
        What the third axis of the mask runs over: the bands of a frame, or the grey frames of a snapshot.
    disperses, one_code
        Whether the bands land apart, and whether one code serves them all.
    sensor
        ``sensor(mask, offsets, response)`` returns the linear operator.
    margins
        Given the dispersion's spread: by how many rows and columns the mask, and the detector, exceed the scene.
        They set every shape, and what a tile needs.
    grain
        The rows and columns in which the scene may be cut.
    mask_shape, draw
        The default codes: their shape for a video and a `Design`, and a function like `random_mask`.
    """

    layers: Literal["band", "frame"] = "band"
    disperses: bool = False
    one_code: bool = False
    sensor: Callable[..., Any] = CodedAperture
    margins: Callable[[Shape], tuple[Shape, Shape]] = lambda spread: ((0, 0), spread)
    grain: Shape = (1, 1)
    mask_shape: Callable[[Shape, Design], Shape] = lambda video, design: (
        (video[0], design.shots or max(1, round(video[1] / 4)), *video[1:])
    )
    draw: Callable[..., Source] = random_mask

    @property
    def spectral(self) -> bool:
        """Whether the video has bands."""
        return self.layers == "band"
