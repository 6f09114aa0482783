"""The learned frame: convolutional atoms held to a tight frame, over patches that follow motion."""

import math
from dataclasses import dataclass, replace

import numpy as np

from csc4d._backend.arrays import Array, like, namespace, to_numpy
from csc4d.errors import InputError
from csc4d.priors import spectra
from csc4d.priors.frame import Frame, cosine_atoms, first_frame, shrink
from csc4d.priors.patches import Layout, overlap_add, place
from csc4d.priors.protocol import Level

_MOST_CHANNELS, _PIXELS_PER_ATOM = 16, 50


@dataclass(frozen=True, eq=False)
class FrameModel:
    """What has been learned so far: a ``(band, channel)`` spectral basis, and a frame for patches of its channels."""

    basis: Array
    layout: Layout
    frame: Frame
    band_means: Array | None


@dataclass(frozen=True, eq=False)
class LearnedFrame:
    """A denoiser that learns orthonormal atoms from what it denoises.

    Attributes
    ----------
    most_atoms, cover
        Bounds on the atoms, and on the patches over each pixel.
    learn_every
        Turns between updates of the atoms, or 0 for none.
    dictionary
        Atoms to start from, as :meth:`atoms` returned them.
    """

    most_atoms: int
    cover: float
    learn_every: int
    dictionary: Array | None = None

    def _extent(self, shape: tuple[int, ...], channels: int) -> tuple[int, ...]:
        """Return the largest patch that the budget of atoms allows."""
        frames, _, rows, cols = shape
        long = channels > 12 and self.most_atoms >= 27 * channels
        span = min(frames, 3 if long else 2)
        # More atoms than a small scene can teach would learn its errors.
        taught = max(4, math.isqrt(frames * rows * cols // _PIXELS_PER_ATOM // (span * channels)))
        side = min(8, taught, math.isqrt(self.most_atoms // (span * channels)))
        return span, min(side, rows), min(side, cols)

    def start(self, video: Array, motion: np.ndarray, threshold: float) -> FrameModel:
        """Start from the given dictionary, or from cosines over the principal spectra of `video`."""
        if self.dictionary is None:
            count = min(video.shape[1], _MOST_CHANNELS)
            basis, extent, atoms = spectra.principal_spectra(video, count), self._extent(video.shape, count), None
        else:
            basis, extent, atoms = _unpack(to_numpy(self.dictionary), video.shape)
        span, side, basis = extent[0], max(extent[1:]), like(basis, video)
        stride = min(side, math.ceil(side * math.sqrt(span / self.cover)))
        layout = Layout(span, basis.shape[1], extent[1], extent[2], stride)
        means, atoms = spectra.band_means(video), like(cosine_atoms(layout) if atoms is None else atoms, video)
        corners = place(layout, video, motion, np.random.default_rng(0))
        frame = first_frame(atoms, spectra.to_channels(video, basis, means), corners, layout, video.shape[3], threshold)
        return FrameModel(basis, layout, frame, means)

    def denoise(
        self, model: FrameModel, noisy: Array, motion: np.ndarray, level: Level, rng: np.random.Generator
    ) -> tuple[Array, FrameModel]:
        """Shrink each patch's coefficients. Now and then, update the spectra first."""
        shape, (threshold, noise, turn, *_) = noisy.shape, level
        if model.layout.channels < shape[1] and self.learn_every and turn % 2:
            model = replace(model, basis=spectra.follow_spectra(model.basis, noisy))
        means = model.band_means
        corners, layout = place(model.layout, noisy, motion, rng), model.layout
        learn = bool(self.learn_every) and turn % self.learn_every == 0
        channels = spectra.to_channels(noisy, model.basis, means)
        patches, weights, frame = shrink(model.frame, channels, corners, layout, shape[3], threshold, noise > 0, learn)
        video = spectra.from_channels(overlap_add(patches, weights, corners, layout, shape), model.basis, shape)
        return video if means is None else video + means, replace(model, frame=frame)

    def atoms(self, model: FrameModel) -> Array:
        """Return the orthonormal atoms as ``(atom, frame, band, row, col)``, the most used first."""
        xp, frame, layout = namespace(model.basis), model.frame, model.layout
        atoms = xp.take(frame.atoms.T, xp.argsort(-frame.typical), axis=0)
        atoms = xp.reshape(atoms, (-1, layout.frames, layout.rows, layout.cols, layout.channels)) @ model.basis.T
        return xp.permute_dims(atoms, (0, 1, 4, 2, 3))


def _unpack(atoms: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, tuple[int, ...], np.ndarray]:
    """Return the spectral basis, extent and square matrix of a saved dictionary."""
    count, span, bands, rows, cols = atoms.shape
    if bands != shape[1] or any(atom > video for atom, video in zip(atoms.shape[1:], shape, strict=True)):
        raise InputError(
            f"The dictionary's atoms have shape {atoms.shape[1:]}, which does not fit a video of shape {shape}: "
            "they must span all its bands and be no larger than it."
        )
    flat = np.moveaxis(atoms, 2, -1).reshape(-1, bands).astype(np.float64)
    channels = max(1, count // (span * rows * cols))
    basis = np.linalg.eigh(flat.T @ flat)[1][:, -channels:]
    square = (flat @ basis).reshape(count, -1).T
    if square.shape != (count, count) or not np.allclose(square.T @ square, np.eye(count), atol=1e-2):
        raise InputError("The dictionary's atoms are not orthonormal, so they suit --method csc4d and not tight.")
    return basis, (span, rows, cols), square
