"""Maps of what is wrong with a video: against its measurements, and against the truth."""

from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from csc4d.data.capture import Capture
from csc4d.data.video import Video
from csc4d.metrics import products, spectral_angles
from csc4d.reporting.sampling import check_index, display_range, read_frame


@dataclass(frozen=True)
class Map:
    """One kind of map. Without a `unit` of its own, it is in the video's."""

    id: str
    title: str
    meaning: str
    signed: bool = False
    unit: str = ""

    def scale(self, values: np.ndarray) -> ScalarMappable:
        """Return colours for these values, starting from zero. NaN is grey."""
        limit = display_range(np.abs(values))[1]
        colours = colormaps["RdBu_r" if self.signed else "inferno"].with_extremes(bad="0.5")
        return ScalarMappable(Normalize(-limit if self.signed else 0, limit), colours)


RESIDUAL = Map(
    "residual",
    "Residual on the detector",
    "Measured minus predicted, in the shot where they differ most. Grey pixels were left out of every shot. "
    "Shapes or stripes well above the noise point to a wrong rig. A small residual does not prove the video right.",
    signed=True,
)
ERROR = Map("error", "Error", "The rms difference from the truth, over all bands.")
ANGLE = Map(
    "angle",
    "Spectral angle",
    "The angle between each spectrum and the true one, which ignores brightness. Grey where the truth is black.",
    unit="degrees",
)


def detector_frame(capture: Capture, frame: int) -> tuple[int, int]:
    """Return the detector frame that recorded `frame`, and how many video frames it covers."""
    check_index("frame", frame, capture.video_shape[0])
    covered = capture.rig.video_shape(1)[0]
    return frame // covered, covered


def residual_of(video: Video, capture: Capture, frame: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the ``(shot, row, col)`` measurements of one frame, and the same minus what the video predicts."""
    index, covered = detector_frame(capture, frame)
    rig = capture.rig.window(slice(index, index + 1))
    # Double precision keeps our own rounding out of a residual that may be tiny, and needs no compiled kernel.
    scene = np.asarray(video.data[index * covered : (index + 1) * covered], np.float64)
    measured = read_frame(capture.measurements, index) - rig.dark_level
    return measured, measured - rig.operator(scene).forward(scene)[0]


def error_maps(truth: np.ndarray, estimate: np.ndarray) -> dict[Map, np.ndarray]:
    """Return the ``(row, col)`` errors of one ``(band, row, col)`` frame."""
    maps = {ERROR: np.sqrt(np.mean(np.square(estimate - truth, dtype=np.float64), axis=0))}
    return maps | ({ANGLE: spectral_angles(*products(truth, estimate))} if len(truth) > 1 else {})
