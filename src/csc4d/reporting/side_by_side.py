"""Several estimates beside the truth, as a figure and as an animation."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from csc4d.errors import InputError
from csc4d.io.subject import open_subject
from csc4d.reporting.colours import palette_for
from csc4d.reporting.maps import ERROR, detector_frame, error_maps
from csc4d.reporting.plots import show_maps, show_picture
from csc4d.reporting.sampling import display_range, read_frame


def plot_comparison(truth: Any, estimates: Mapping[str, Any], *, capture: Any = None, frame: int = 0) -> Figure:
    """Show the truth beside several estimates, each over its error, with one exposure and one scale for all.

    Parameters
    ----------
    truth
        A path, an array or a `Video`.
    estimates
        Each video, by its title.
    capture
        A path or a `Capture`. Its first shot is shown under the truth.
    frame
        Counted from 0.
    """
    return SideBySide(truth, estimates, capture, frame).figure


class SideBySide:
    """The figure of `plot_comparison`. Its first frame sets the scales, which then hold for every other."""

    def __init__(self, truth: Any, estimates: Mapping[str, Any], capture: Any, frame: int) -> None:
        if not estimates:
            raise InputError("There is nothing to compare: give at least one estimate.")
        subject = open_subject(truth, capture=capture)
        self._truth, self._capture = subject.video, subject.capture
        self._estimates = [open_subject(estimate, self._truth).video for estimate in estimates.values()]
        self._palette = palette_for(self._truth, read_frame(self._truth.data, frame))

        rows, cols = self._truth.data.shape[2:]
        size = (2.3 * (len(estimates) + 1) + 1.0, 4.5 * np.clip(rows / cols, 0.4, 2) + 0.8)
        self.figure = Figure(size, layout="compressed")
        top, bottom = self.figure.subplots(2, len(estimates) + 1)
        pictures, errors, shots = self._contents(frame)
        for axes, title, picture in zip(top, ("Truth", *estimates), pictures, strict=True):
            show_picture(axes, title, picture)
        show_maps(self.figure, ERROR, dict(zip(bottom[1:], errors, strict=True)), self._truth.units)
        if self._capture:
            black, white = display_range(shots[0])
            title = f"Measured: 1 shot of {self._capture.measurements.shape[1]}"
            show_picture(bottom[0], title, shots[0], cmap="gray", vmin=black, vmax=white)
        else:
            bottom[0].set_axis_off()
        self._images = [image for axes in (*top, *bottom[1:], bottom[0]) for image in axes.images]

    def _contents(self, frame: int) -> tuple[list[np.ndarray], list[np.ndarray], list[np.ndarray]]:
        """Return the colour pictures, the error maps, and the first shot if there is a capture."""
        true, *estimates = (read_frame(video.data, frame) for video in (self._truth, *self._estimates))
        capture = self._capture
        return (
            [self._palette(values) for values in (true, *estimates)],
            [error_maps(true, values)[ERROR] for values in estimates],
            [read_frame(capture.measurements, detector_frame(capture, frame)[0])[0]] if capture else [],
        )

    def play(self, dpi: float) -> Iterator[np.ndarray]:
        """Yield the figure at each frame, as ``(row, col, 3)`` bytes."""
        self.figure.set_dpi(dpi)
        canvas = FigureCanvasAgg(self.figure)
        for frame in range(self._truth.data.shape[0]):
            pictures, errors, shots = self._contents(frame)
            for image, values in zip(self._images, [*pictures, *errors, *shots], strict=True):
                image.set_data(values)
            canvas.draw()
            self.figure.set_layout_engine("none")  # or the panels would creep from frame to frame
            yield np.array(canvas.buffer_rgba())[..., :3]
