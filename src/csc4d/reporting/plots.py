"""Pictures and plots of a video. Each plot is a Matplotlib figure: show it, change it, or call its ``savefig``."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from csc4d.io.capture import open_capture
from csc4d.io.subject import open_subject
from csc4d.io.video import open_video
from csc4d.reporting.colours import palette_for
from csc4d.reporting.maps import RESIDUAL, Map, error_maps, residual_of
from csc4d.reporting.sampling import band_axis, check_index, labelled, read_frame


def to_rgb(video: Any, frame: int = 0) -> np.ndarray:
    """Return one frame as a ``(row, col, 3)`` picture of bytes.

    It is in true colour when the wavelengths cover blue, green and red; grey for one band; else in false colour.

    Parameters
    ----------
    video
        Anything that `open_video` takes.
    frame
        Counted from 0.

    Examples
    --------
    >>> to_rgb(np.ones((1, 4, 5, 7))).shape
    (5, 7, 3)
    """
    video = open_video(video)
    values = read_frame(video.data, frame)
    return palette_for(video, values)(values)


def plot_spectra(video: Any, pixels: Sequence[tuple[int, int]], *, frame: int = 0, truth: Any = None) -> Figure:
    """Plot the spectra of some pixels, beside the frame with those pixels marked.

    Parameters
    ----------
    video
        Anything that `open_video` takes.
    pixels
        Each one's ``(row, col)``.
    frame
        Counted from 0.
    truth
        Its spectra are drawn dashed.
    """
    subject = open_subject(video, truth)
    frames = [read_frame(each.data, frame) for each in subject.videos]
    positions, label = band_axis(subject.video)
    order = np.argsort(positions)
    figure = Figure((9, 3.8), layout="constrained")
    picture, chart = figure.subplots(1, 2, width_ratios=(2, 3))
    show_picture(picture, f"Frame {frame}", to_rgb(subject.video, frame))
    for index, (row, col) in enumerate(pixels):
        check_index("row", row, frames[0].shape[1])
        check_index("col", col, frames[0].shape[2])
        picture.plot(col, row, "o", color=f"C{index}", markeredgecolor="white")
        for values, style, name in zip(frames, (".-", "--"), (f"row {row}, col {col}", None), strict=False):
            chart.plot(positions[order], values[order, row, col], style, color=f"C{index}", label=name)
    chart.set_xlabel(label, parse_math=False)
    chart.set_ylabel(labelled("Value", subject.video.units), parse_math=False)
    chart.legend(frameon=False, title=None if truth is None else "Dashed: the truth")
    return figure


def plot_residual(video: Any, capture: Any, *, frame: int = 0) -> Figure:
    """Map each shot's measurements minus what the video predicts. Pixels that were left out are grey.

    Parameters
    ----------
    video
        Anything that `open_video` takes.
    capture
        A path or a `Capture`.
    frame
        A frame of the video, counted from 0. For ``cacti``, the map is that of the frame's snapshot.
    """
    capture = open_capture(capture)
    _, residual = residual_of(open_subject(video, capture=capture).video, capture, frame)
    across = min(len(residual), 4)
    down = -(-len(residual) // across)
    figure = Figure((1.2 + 3 * across, 3.1 * down), layout="compressed")
    panels = {figure.add_subplot(down, across, shot + 1): values for shot, values in enumerate(residual)}
    show_maps(figure, RESIDUAL, panels, capture.units)
    for shot, axes in enumerate(panels):
        axes.set_title(f"Shot {shot}")
    return figure


def plot_errors(video: Any, truth: Any, *, frame: int = 0) -> Figure:
    """Map each pixel's rms error over the bands, and its spectral angle.

    Parameters
    ----------
    video, truth
        Anything that `open_video` takes.
    frame
        Counted from 0.
    """
    subject = open_subject(video, open_video(truth))
    estimate, true = (read_frame(each.data, frame) for each in subject.videos)
    maps = error_maps(true, estimate)
    figure = Figure((4.4 * len(maps), 3.5), layout="compressed")
    for axes, (kind, values) in zip(figure.subplots(1, len(maps), squeeze=False)[0], maps.items(), strict=True):
        show_maps(figure, kind, {axes: values}, subject.video.units)
    return figure


def plot_psnr(comparison: Any, video: Any) -> Figure:
    """Plot the PSNR of each band and of each frame.

    Parameters
    ----------
    comparison
        What `compare` returned.
    video
        Either of the videos compared, for its wavelengths.
    """
    positions, label = band_axis(open_video(video))
    order, frames = np.argsort(positions), np.arange(len(comparison.psnr_per_frame))
    curves = [(positions[order], np.array(comparison.psnr_per_band)[order], label)]
    curves += [(frames, np.array(comparison.psnr_per_frame), "Frame")]
    curves = [curve for curve in curves if len(curve[0]) > 1] or curves[:1]
    figure = Figure((6 * len(curves), 2.6), layout="constrained")
    for axes, (x, psnr, name) in zip(figure.subplots(1, len(curves), squeeze=False)[0], curves, strict=True):
        axes.plot(x, psnr, marker="." if len(x) <= 64 else "")
        axes.set_xlabel(name, parse_math=False)
        axes.set_ylabel("PSNR (dB)")
        axes.xaxis.set_major_locator(MaxNLocator(8, steps=(1, 2, 5, 10), integer=x.dtype.kind == "i"))
        axes.grid(alpha=0.3)
    return figure


def show_picture(axes: Axes, title: str, picture: np.ndarray, **options: Any) -> None:
    """Draw a picture with square pixels and no ticks."""
    axes.imshow(picture, interpolation="nearest", **options)
    axes.set_title(title, parse_math=False)
    axes.set(xticks=[], yticks=[])


def show_maps(figure: Figure, kind: Map, panels: Mapping[Axes, np.ndarray], units: str) -> None:
    """Draw maps on one scale, with one colour bar."""
    scale = kind.scale(np.stack(list(panels.values())))
    for axes, values in panels.items():
        show_picture(axes, kind.title, values, cmap=scale.cmap, norm=scale.norm)
    bar = figure.colorbar(scale, ax=list(panels), extend="both" if kind.signed else "max", pad=0.02)
    bar.set_label(labelled(kind.title, kind.unit or units), parse_math=False)
