"""From spectra to screen colours: true colour, false colour or grey."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from csc4d.data.video import Video
from csc4d.datasets.spectra import colour_science
from csc4d.io.stored import length_unit
from csc4d.reporting.sampling import display_range

_NANOMETRES = {"nm": 1.0, "µm": 1e3}
# True colour needs a band in each of these ranges, in nm: one for each kind of cone.
_CONES = ((400, 480), (500, 575), (595, 700))


@dataclass(frozen=True, eq=False)
class Palette:
    """One way to colour every frame of a video, and any video to be seen beside it.

    Attributes
    ----------
    kind, description
        What the colours mean, in a word and in a sentence.
    weights
        ``(band, 3)``: each band's share of linear red, green and blue.
    black, white
        The linear values that show as no light and as full light.
    """

    kind: Literal["True colour", "False colour", "Grey"]
    description: str
    weights: np.ndarray
    black: np.ndarray | float = 0.0
    white: np.ndarray | float = 1.0

    def _linear(self, video: np.ndarray) -> np.ndarray:
        # A band that has no say in the colour must not spoil it with a NaN.
        used = self.weights.any(axis=1)
        with np.errstate(invalid="ignore"):
            return np.moveaxis(video[..., used, :, :], -3, -1) @ self.weights[used]

    def exposed_for(self, video: np.ndarray) -> "Palette":
        """Return this palette with its black and white set from ``(..., band, row, col)`` values."""
        linear = self._linear(video).reshape(-1, 3)
        if self.kind == "True colour":  # One gain for all three channels, or the hues would change.
            return replace(self, white=display_range(np.maximum(linear.max(axis=1), 0))[1])
        black, white = np.transpose([display_range(channel) for channel in linear.T])
        return replace(self, black=black, white=white)

    def __call__(self, video: np.ndarray) -> np.ndarray:
        """Return ``(..., row, col, 3)`` bytes for ``(..., band, row, col)`` values. What is not finite is black."""
        light = (self._linear(video) - self.black) / (self.white - self.black)
        light = np.clip(np.nan_to_num(light, posinf=0), 0, 1)
        if self.kind == "True colour":
            light = colour_science().models.eotf_inverse_sRGB(light)
        return np.rint(255 * light).astype(np.uint8)


def choose_palette(bands: int, wavelengths: Sequence[float] | np.ndarray | None = None, unit: str = "nm") -> Palette:
    """Return the palette that suits these bands, still to be exposed. Wavelengths may come in any order."""
    if bands == 1:
        return Palette("Grey", "The only band, from its darkest values to its brightest.", np.ones((1, 3), np.float32))
    positions = np.arange(bands) if wavelengths is None else np.asarray(wavelengths, float)
    scale = None if wavelengths is None else _NANOMETRES.get(length_unit(unit) or "")
    if scale and all(((low <= scale * positions) & (scale * positions <= high)).any() for low, high in _CONES):
        description = "sRGB, with a flat spectrum shown as white."
        return Palette("True colour", description, _true_weights(scale * positions))

    order = np.argsort(positions)
    groups = (np.array_split(order, 3) if bands > 2 else [order[:1], order, order[1:]])[::-1]
    weights = np.stack([np.isin(np.arange(bands), group) / len(group) for group in groups], axis=1)
    spans = [" to ".join(dict.fromkeys(f"{end:g}" for end in positions[group[[0, -1]]])) for group in groups]
    red, green, blue = (f"band {span}" if wavelengths is None else f"{span} {unit}" for span in spans)
    description = f"Red is {red}, green {green} and blue {blue}, each stretched to its own range."
    return Palette("False colour", description, weights.astype(np.float32))


def palette_for(video: Video, values: np.ndarray) -> Palette:
    """Return the palette for this video's bands, exposed for some of its ``(..., band, row, col)`` values."""
    return choose_palette(video.data.shape[1], video.wavelengths, video.wavelength_unit).exposed_for(values)


def _true_weights(nanometres: np.ndarray) -> np.ndarray:
    """Integrate the CIE 1931 observer, under D65, against straight lines between the bands."""
    colour = colour_science()
    grid = np.arange(380.0, 781.0)
    observer, daylight = colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"], colour.SDS_ILLUMINANTS["D65"]
    xyz = observer[grid] * np.interp(grid, daylight.wavelengths, daylight.values)[:, None]
    order = np.argsort(nanometres)
    lines = np.array([np.interp(grid, nanometres[order], order == band) for band in range(len(order))])
    weights = lines @ xyz @ colour.RGB_COLOURSPACES["sRGB"].matrix_XYZ_to_RGB.T
    return (weights / weights.sum(axis=0)).astype(np.float32)
