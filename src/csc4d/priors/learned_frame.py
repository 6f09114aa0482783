"""The learned frame: convolutional atoms held to a tight frame, over patches that follow motion."""

import math
from dataclasses import dataclass, replace

import numpy as np

from csc4d._backend.arrays import Array, like, namespace, to_numpy, zeros
from csc4d._backend.separable import dct_matrix
from csc4d.errors import InputError
from csc4d.priors import spectra
from csc4d.priors.frame import Frame, cosine_atoms, first_frame, shrink
from csc4d.priors.motion import match_blocks, still
from csc4d.priors.patches import Layout, overlap_add, place
from csc4d.priors.protocol import Level


@dataclass(frozen=True, eq=False)
class Model:
    """What has been learned so far: a ``(band, channel)`` spectral basis, and a frame for patches of its channels."""

    basis: Array
    layout: Layout
    frame: Frame
    band_means: Array | None
    loud: bool  # whether the layout was chosen for loud noise
    motion: np.ndarray
    odd: Array  # where the scene holds a rare spectrum


@dataclass(frozen=True, eq=False)
class LearnedFrame:
    """A `Prior` that learns orthonormal atoms from what it denoises.

    Attributes
    ----------
    most_atoms, cover, channels
        Bounds on the atoms, and on the patches over each pixel; the spectra that it keeps, in quiet and in loud noise.
    learn_every, pace
        Turns between updates of the atoms, or 0 for none; and how much longer than usual the run is.
    detail, loud, drowning
        The scene's rms step between pixels, and the noise above which it is loud, and above which it hides the scene.
    """

    most_atoms: int
    cover: float
    channels: tuple[int, int]
    learn_every: int
    pace: int
    detail: float
    loud: float
    drowning: float
    cosines: bool
    positive: bool
    guards: bool
    seed: int = 0
    dictionary: Array | None = None

    def _extent(self, shape: tuple[int, ...], channels: int, loud: bool) -> tuple[int, ...]:
        """Return the largest patch that the budget of atoms allows."""
        frames, bands, rows, cols = shape
        long = (loud and bands > 1) or (channels > 12 and self.most_atoms >= 27 * channels)
        span = min(frames, 3 if long else 2)
        side = min(8, math.isqrt(self.most_atoms // (span * channels)))
        return span, min(side, rows), min(side, cols)

    def start(self, video: Array, threshold: float) -> Model:
        """Start from the given dictionary, or from cosines over the principal spectra of `video`."""
        frames, _, rows, cols = video.shape
        return self._model(video, threshold, False, still(frames, rows, cols), zeros((frames, 1, rows, cols), video))

    def _model(self, video: Array, threshold: float, loud: bool, motion: np.ndarray, odd: Array) -> Model:
        if self.dictionary is None:
            count = min(video.shape[1], self.channels[loud])
            extent, atoms = self._extent(video.shape, count, loud), None
            basis = dct_matrix(video.shape[1])[:count].T if self.cosines else spectra.principal_spectra(video, count)
        else:
            basis, extent, atoms = _unpack(to_numpy(self.dictionary), video.shape)
        span, side, basis = extent[0], max(extent[1:]), like(basis, video)
        stride = min(side, math.ceil(side * math.sqrt(span / self.cover)))
        layout = Layout(span, basis.shape[1], extent[1], extent[2], stride)
        means, atoms = spectra.band_means(video), like(cosine_atoms(layout) if atoms is None else atoms, video)
        corners, channels = self._corners(layout, video, motion, 0), spectra.to_channels(video, basis, means)
        frame = first_frame(atoms, channels, corners, layout, video.shape[3], threshold)
        return Model(basis, layout, frame, means, loud, motion, odd)

    def _corners(self, layout: Layout, video: Array, motion: np.ndarray, turn: int) -> Array:
        corners = place(layout, video.shape, motion, np.random.default_rng([self.seed, turn]))
        return namespace(video).asarray(corners, device=video.device)

    def denoise(self, model: Model, noisy: Array, estimate: Array, level: Level) -> tuple[Array, Model]:
        """Shrink each patch's coefficients. Now and then, update the layout, the motion and the spectra first."""
        xp, shape, (threshold, noise, turn) = namespace(noisy), noisy.shape, level
        if noise > self.loud and not model.loud:
            model = self._model(estimate, threshold, True, model.motion, model.odd)
        if shape[0] > 1 and turn / self.pace in (5, 14, 28, 56):
            grey = to_numpy(xp.mean(estimate, axis=1))
            model = replace(model, motion=match_blocks(grey, 0.1 * min(threshold, self.detail)))
        if model.layout.channels < shape[1] and self.learn_every and turn % 2:
            model = replace(model, basis=spectra.follow_spectra(model.basis, noisy))
        means = spectra.local_means(noisy) if noise > self.drowning else model.band_means
        corners, layout, odd = self._corners(model.layout, noisy, model.motion, turn), model.layout, model.odd
        learn = bool(self.learn_every) and turn % self.learn_every == 0
        channels = spectra.to_channels(noisy, model.basis, means)
        patches, weights, frame = shrink(model.frame, channels, corners, layout, shape[3], threshold, noise > 0, learn)
        video = spectra.from_channels(overlap_add(patches, weights, corners, layout, shape), model.basis, shape)
        del patches, channels
        if means is not None:
            video += means
        if self.positive:
            video = xp.clip(video, min=0.0)
        if self.guards:
            rare, odd = spectra.rare_spectra(noisy - video, odd, threshold)
            video += rare
        return video, replace(model, frame=frame, odd=odd)

    def atoms(self, model: Model) -> Array:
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
