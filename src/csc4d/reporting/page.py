"""The report: one HTML page that needs no other file and no network."""

import math
from collections.abc import Iterator
from typing import Any

import jinja2
from matplotlib.figure import Figure

from csc4d._backend.pieces import Callback
from csc4d.data.capture import Capture
from csc4d.data.record import Fact, counted, percent, record_facts, setting_texts
from csc4d.data.video import Video
from csc4d.io.subject import Subject
from csc4d.metrics import CONVENTIONS
from csc4d.reporting.embedding import embed_figure
from csc4d.reporting.plots import plot_psnr
from csc4d.reporting.record_plots import atoms_of, histories, plot_atoms, plot_convergence
from csc4d.reporting.viewer import Viewer, build_viewer

_TEXT_BYTES = 100_000  # for the page's own words, style and script

_PSNR = "By the same convention and peak as the PSNR above, over every frame and pixel."
_CONVERGENCE = "What the solver tracked. Held-out error is the one measured on pixels that the fit never saw."
_ATOMS = (
    "The small patterns that the video is built from. Each shows its frames side by side, on its own scale with "
    "grey as zero; red, green and blue are the last, middle and first third of the bands. Below it is its strongest "
    "spectrum."
)


def render_page(
    subject: Subject, names: dict[str, str], comparison: Any, megabytes: float, callback: Callback | None
) -> str:
    """Return the page. `names` gives the files by role, and `comparison` is that with the truth, if there is one."""
    video, record = subject.video, subject.video.record or {}
    plots = [(title, meaning, *embed_figure(figure)) for title, meaning, figure in _figures(video, comparison)]
    room = 1e6 * megabytes - _TEXT_BYTES - sum(len(image) for _, _, image, _ in plots)
    viewer = build_viewer(subject, room, callback)

    facts = list(record_facts(record, video.units))
    if viewer.residual is not None:
        meaning = "The rms residual over the rms measurement, in the frames shown."
        facts.append(Fact("Residual", percent(viewer.residual), meaning))
    tables = {
        "Settings": list(setting_texts(record).items()),
        "Camera": _camera(subject.capture) if subject.capture else [],
        "Files": list(names.items()),
    }
    # Autoescaping is what keeps file names, units, notes and settings as text.
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("csc4d.reporting", "page_files"), autoescape=True, trim_blocks=True
    )
    return templates.get_template("report.html").render(
        name=names.get("Video", "Video"),
        size=_size(video),
        facts=[*facts, *_comparison_facts(comparison)],
        notes=[*(record.get("warnings") or ()), *(record.get("notes") or ())],
        sampling=_sampling(viewer),
        palette=viewer.palette,
        data=viewer.data,
        plots=plots,
        tables=tables,
    )


def _comparison_facts(comparison: Any) -> Iterator[Fact]:
    """Yield the scores against the truth, each with its convention. Without a truth there are none."""
    if comparison is None:
        return
    convention = f"From {CONVENTIONS[comparison.convention]}, with a peak of {comparison.peak:.4g}."
    yield Fact("PSNR", f"{comparison.psnr:.2f} dB".replace("inf", "∞"), convention)
    if comparison.ssim is not None:
        yield Fact("SSIM", f"{comparison.ssim:.4f}", "The mean over each band of each frame.")
    if comparison.spectral_angle is not None:
        yield Fact("Spectral angle", f"{comparison.spectral_angle:.2f}°", "The mean over pixels that are not black.")


def _figures(video: Video, comparison: Any) -> Iterator[tuple[str, str, Figure]]:
    if comparison and max(video.data.shape[:2]) > 1 and comparison.psnr < math.inf:
        yield "Where the error lies", _PSNR, plot_psnr(comparison, video)
    if histories(video.record):
        yield "Convergence", _CONVERGENCE, plot_convergence(video.record)
    if len(atoms := atoms_of(video.record)):
        yield f"Learned atoms ({len(atoms)} shown)", _ATOMS, plot_atoms(video.record)


def _size(video: Video) -> str:
    size = " × ".join(map(counted, video.data.shape, ("frame", "band", "row", "column")))
    if video.wavelengths is not None:
        ends = dict.fromkeys(f"{pick(video.wavelengths):g}" for pick in (min, max))
        size += f" · {' to '.join(ends)} {video.wavelength_unit}"
    return f"{size} · in {video.units}" if video.units else size


def _sampling(viewer: Viewer) -> str:
    """Say what the page leaves out."""
    sample, parts = viewer.sample, []
    if sample.frame_step > 1:
        parts.append(f"one frame in {sample.frame_step} ({len(sample.frames)} of {sample.shape[0]:,})")
    if sample.stride > 1:
        parts.append(f"one row and column in {sample.stride}")
    if not parts:
        return ""
    text = f"To stay small, this page holds {' and '.join(parts)}, with every band. Nothing is averaged."
    if sample.stride > 1 and viewer.data["maps"]:
        text += f" The maps show the worst pixel of each {sample.stride} × {sample.stride} block."
    return text


def _camera(capture: Capture) -> list[tuple[str, str]]:
    rig, (_, shots, rows, cols) = capture.rig, capture.measurements.shape
    voxels = rig.video_shape(1)
    table = [
        ("Sensor", rig.sensor),
        ("Detector", f"{counted(shots, 'shot')} of {rows} × {cols}"),
        ("Measurements per voxel", f"{shots * rows * cols / math.prod(voxels):.3g}"),
        ("Mask", "Fixed" if rig.mask.shape[0] == 1 else "New in each frame"),
    ]
    spread = max(rig.shifts) - min(rig.shifts)
    return [*table, ("Dispersion", f"{spread:g} pixels {rig.direction}, in all")] if spread else table
