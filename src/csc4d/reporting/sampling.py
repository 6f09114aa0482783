"""Which frames, pixels and range of values of a video to show."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from csc4d._backend.arrays import Shape, Source
from csc4d.data.video import Video
from csc4d.errors import InputError

_MAX_FRAMES = 120
_MAX_SIDE = 1024
_EXPOSURE_SAMPLES = 1 << 20
_PIXELS_PER_FRAME = 12  # When something must go, this many pixels along a side are worth one frame.


@dataclass(frozen=True)
class Sample:
    """Evenly spaced frames, rows and columns of a video of this `shape`. Every band is kept."""

    shape: Shape
    frame_step: int = 1
    stride: int = 1

    @property
    def frames(self) -> range:
        """The frames shown."""
        return range(0, self.shape[0], self.frame_step)

    @property
    def pixels(self) -> int:
        """How many pixels are shown, over all frames."""
        return len(self.frames) * math.prod(self.plane(self.shape))

    def plane(self, shape: Shape) -> tuple[int, int]:
        """Return how many rows and columns are shown of an array of this shape."""
        return math.ceil(shape[-2] / self.stride), math.ceil(shape[-1] / self.stride)

    def thin(self, frame: np.ndarray) -> np.ndarray:
        """Return a copy of the pixels shown. They keep their own values: nothing is averaged."""
        return frame[..., :: self.stride, :: self.stride].copy()

    def read(self, video: Source) -> Iterator[np.ndarray]:
        """Yield the ``(band, row, col)`` pixels shown of each frame shown."""
        return (self.thin(read_frame(video, frame)) for frame in self.frames)

    def extremes(self, maps: np.ndarray) -> np.ndarray:
        """Shrink ``(layer, row, col)`` to one map, keeping each block's value farthest from zero, so no fault hides."""
        from skimage.measure import block_reduce

        block = (len(maps), self.stride, self.stride)
        low, high = (block_reduce(maps, block, pick.reduce, cval=np.nan)[0] for pick in (np.fmin, np.fmax))
        return np.where(-low > high, low, high)


def choose_sample(shape: Shape, fits: Callable[[Sample], bool]) -> Sample:
    """Return a sample that `fits`, thinning frames and pixels in turn, or else the smallest sample there is."""
    frames, side = shape[0], max(shape[2:])
    sample = Sample(shape, math.ceil(frames / _MAX_FRAMES), math.ceil(side / _MAX_SIDE))
    while not fits(sample):
        shown, pixels = len(sample.frames), max(sample.plane(shape))
        if shown > 1 and pixels < _PIXELS_PER_FRAME * shown:
            sample = Sample(shape, math.ceil(frames / (shown - 1)), sample.stride)
        elif pixels > 1:
            sample = Sample(shape, sample.frame_step, sample.stride + 1)
        else:
            break
    return sample


def display_range(values: np.ndarray) -> tuple[float, float]:
    """Return the values to show as darkest and brightest. They differ, and a few outliers do not move them."""
    values = values[np.isfinite(values)]
    if not values.size:
        return 0.0, 1.0
    low, high = np.percentile(values[:: values.size // _EXPOSURE_SAMPLES | 1], (0.1, 99.9))
    if low == high:  # A flat picture, or a small object on a flat background.
        low, high = min(values.min(), 0), max(values.max(), 0)
    return float(low), float(high if high > low else 1)


def check_index(name: str, index: int, size: int) -> None:
    """Refuse a frame, band, row or column that the video does not have."""
    if not 0 <= index < size:
        raise InputError(f"The video has no {name} {index}: choose from 0 to {size - 1}.")


def read_frame(video: Source, frame: int) -> np.ndarray:
    """Return one frame as ``(band, row, col)`` float32."""
    check_index("frame", frame, video.shape[0])
    return np.asarray(video[frame : frame + 1], np.float32)[0]


def band_axis(video: Video) -> tuple[np.ndarray, str]:
    """Return where each band lies on a plot's axis, and that axis's label."""
    if video.wavelengths is None:
        return np.arange(video.data.shape[1]), "Band"
    return np.array(video.wavelengths, float), labelled("Wavelength", video.wavelength_unit)


def labelled(name: str, unit: str) -> str:
    """Return an axis label."""
    return f"{name} ({unit})" if unit else name
