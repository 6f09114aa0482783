"""The data behind the report's sliders: as much of the video as fits, with its maps. viewer.js reads it."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.colors import to_hex

from csc4d._backend.pieces import Callback
from csc4d.io.subject import Subject
from csc4d.reporting.animation import FRAME_MILLISECONDS
from csc4d.reporting.colours import Palette, palette_for
from csc4d.reporting.embedding import embed_map, embed_picture, embed_values
from csc4d.reporting.maps import RESIDUAL, Map, error_maps, residual_of
from csc4d.reporting.sampling import Sample, band_axis, choose_sample, display_range, labelled, read_frame

_BASE64 = 4 / 3
_PNG_HEADER = 1000  # with a full colour table


@dataclass(frozen=True, eq=False)
class Viewer:
    """What the page holds of a video.

    Attributes
    ----------
    data
        For the page's script.
    residual
        The rms residual over the rms measurement, in every pixel of the frames shown.
    """

    sample: Sample
    palette: Palette
    data: dict[str, Any]
    residual: float | None


def build_viewer(subject: Subject, room: float, callback: Callback | None) -> Viewer:
    """Read one frame at a time, and keep what fits in `room` bytes of text."""
    video = subject.video
    shape = tuple(video.data.shape)
    sample = choose_sample(shape, lambda sample: _bytes(subject, sample) <= room)
    cubes = np.empty((len(subject.videos), len(sample.frames), shape[1], *sample.plane(shape)), np.float32)
    maps: dict[Map, list[np.ndarray]] = defaultdict(list)
    energy = np.zeros(2)
    for index, frame in enumerate(sample.frames):
        frames = [read_frame(each.data, frame) for each in subject.videos]
        cubes[:, index] = [sample.thin(values) for values in frames]
        if subject.capture:
            measured, residual = residual_of(video, subject.capture, frame)
            known = np.isfinite(residual)
            energy += [np.square(values[known], dtype=np.float64).sum() for values in (residual, measured)]
            maps[RESIDUAL].append(sample.extremes(residual))
        if subject.truth:
            for kind, values in error_maps(frames[1], frames[0]).items():
                maps[kind].append(sample.extremes(values[None]))
        if callback:
            callback(index + 1, len(sample.frames), "Reading frames for the report")

    palette = palette_for(video, cubes[0])
    titles = {"video": "Recovered" if video.record or subject.truth else "Video", "truth": "Truth"}
    data = {
        "frames": list(sample.frames),
        "bands": shape[1],
        "rows": cubes.shape[-2],
        "cols": cubes.shape[-1],
        "stride": sample.stride,
        "wavelengths": None if video.wavelengths is None else band_axis(video)[0].tolist(),
        "wavelengthUnit": video.wavelength_unit,
        "units": video.units,
        "bandLabel": band_axis(video)[1],
        "valueLabel": labelled("Value", video.units),
        "bandRanges": [display_range(cubes[0, :, band]) for band in range(shape[1])],
        "frameMilliseconds": FRAME_MILLISECONDS,
        "videos": [_video_data(*title, cube, palette) for title, cube in zip(titles.items(), cubes, strict=False)],
        "maps": [_map_data(kind, np.stack(values), video.units) for kind, values in maps.items()],
    }
    return Viewer(sample, palette, data, math.sqrt(energy[0] / energy[1]) if energy[1] else None)


def _bytes(subject: Subject, sample: Sample) -> float:
    """Return the most that a sample takes on the page, which is when none of its pictures compress."""

    def picture(shape: tuple[int, ...], depth: int) -> int:
        rows, cols = sample.plane(shape)
        return rows * (cols * depth + 1) + _PNG_HEADER

    bands = sample.shape[1]
    frame = len(subject.videos) * (picture(sample.shape, 3 + 2 * bands) + 16 * bands)
    frame += 2 * picture(sample.shape, 1) if subject.truth else 0
    frame += picture(subject.capture.measurements.shape, 1) if subject.capture else 0
    return _BASE64 * len(sample.frames) * frame


def _video_data(name: str, title: str, cube: np.ndarray, palette: Palette) -> dict[str, Any]:
    codes, scales = zip(*map(embed_values, cube), strict=True)
    images = [embed_picture(palette(frame)) for frame in cube]
    return {"id": name, "title": title, "images": images, "codes": codes, "scales": scales}


def _map_data(kind: Map, maps: np.ndarray, units: str) -> dict[str, Any]:
    scale = kind.scale(maps)
    low, high = scale.get_clim()
    return {
        "id": kind.id,
        "title": kind.title,
        "meaning": kind.meaning,
        "unit": kind.unit or units,
        "low": f"≤ {low:.3g}" if kind.signed else "0",
        "high": f"≥ {high:.3g}",
        "stops": [to_hex(colour) for colour in scale.cmap(np.linspace(0, 1, 17))],
        "images": [embed_map(values, scale) for values in maps],
    }
