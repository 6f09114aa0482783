"""Alternate the tight frame's shrinkage with the sensor's prox, by Douglas–Rachford splitting."""

import math
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from csc4d._backend.arrays import Array, like, namespace, norm, to_numpy, zeros
from csc4d._backend.separable import dct_matrix
from csc4d._backend.threads import by_pieces
from csc4d.errors import InputError
from csc4d.methods.protocol import DataTerm, Effort, Statistics, StepParameters
from csc4d.priors import spectra
from csc4d.priors.frame import Frame, cosine_atoms, first_frame, shrink
from csc4d.priors.motion import match_blocks, still
from csc4d.priors.patches import Layout, overlap_add, place

_ITERATIONS = {"preview": 26, "normal": 60, "best": 150}
_MOST_ATOMS = {"preview": 300, "normal": 450, "best": 450}
_COVER = {"preview": 2.0, "normal": 3.2, "best": 6.0}  # patches over each pixel, at most
_LEARN_EVERY = {"preview": 3, "normal": 2, "best": 2}
_SLOW = 3  # times the iterations, for a sensor that sums many voxels


@dataclass(frozen=True, eq=False)
class Model:
    """What has been learned so far: a ``(band, channel)`` spectral basis, and a frame for patches of its channels."""

    basis: Array
    layout: Layout
    frame: Frame
    pedestal: Array | None
    loud: bool  # whether the layout was chosen for loud noise


@dataclass(frozen=True, eq=False)
class TightState:
    """The iterates, and what is known of the scene."""

    point: Array  # the Douglas–Rachford variable: the estimate plus its dual
    video: Array
    model: Model
    motion: np.ndarray
    odd: Array  # where the scene holds a rare spectrum
    figures: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Tight:
    """The default method. Its strength is the threshold of the shrinkage.

    Attributes
    ----------
    dictionary
        Atoms to start from, as :meth:`atoms` returned them.
    freeze
        Keep the dictionary as it is.
    """

    statistics: Statistics
    effort: Effort = "normal"
    seed: int = 0
    dictionary: Array | None = None
    freeze: bool = False
    tolerance: ClassVar[float] = 1e-4

    @property
    def _scarce(self) -> bool:
        """Whether the code says so little that atoms learned from the estimate would learn its artefacts."""
        return self.statistics.shared_code and self.statistics.shots < 3

    @property
    def _learns(self) -> bool:
        return not (self.freeze or self._scarce)

    @property
    def _slow(self) -> bool:
        """Whether one measurement stands for so many voxels that the fit needs a long, high schedule."""
        return (
            self._scarce or self.statistics.sums == "frames" or self.statistics.shots < 2 < self.statistics.shape[1] / 4
        )

    @property
    def _guards_rare_spectra(self) -> bool:
        """Whether neighbouring pixels' codes differ enough to reveal a spectrum that the prior does not know."""
        return self.statistics.shape[1] > 1 and not self._scarce and self.statistics.sums != "neighbours"

    @property
    def _caution(self) -> float:
        """The gate's threshold rises by this factor where sums amplify the noise, and rho falls by its square."""
        return 2.0 if self._slow else 1.0

    @property
    def iterations(self) -> int:
        """The default length of a run."""
        return _ITERATIONS[self.effort] * (_SLOW if self._slow else 1)

    def search(self) -> tuple[float, float]:
        """Return the thresholds between which the search falls."""
        statistics = self.statistics
        first, last = (2.5, 1.5 if self._scarce else 0.4) if self._slow else (0.8, 0.06)
        last *= 2 if self.effort == "preview" else 1
        return max(first * statistics.contrast, 3 * statistics.detail, 3 * statistics.misfit), last * statistics.detail

    def refine(self, noise: float) -> tuple[float, float]:
        """Return the gate's range. Below it, noise starts to feed itself."""
        high, low = (0.7, 0.33) if self._slow else (0.8, 0.55) if self._drowns(noise) else (0.54, 0.33)
        return high * noise * self._caution, low * noise * self._caution

    def _drowns(self, noise: float) -> bool:
        return noise > 1.6 * self.statistics.contrast  # the smooth fit's contrast holds about half the noise

    def _loud(self, parameters: StepParameters) -> bool:
        """Say whether noise drowns all but a few spectral components, which frees atoms for wider patches."""
        return parameters.noise > 0.4 * self.statistics.detail

    def _new_layout(self, loud: bool) -> Layout:
        """Return the largest patch that the budget of atoms allows."""
        frames, bands, rows, cols = self.statistics.shape
        channels = min(bands, (8 if bands > 12 else 12) if self._slow else 6 if loud else 16)
        budget = _MOST_ATOMS["preview" if self._scarce else self.effort]
        long = (loud and bands > 1) or (channels > 12 and budget >= 27 * channels)
        span = min(frames, 3 if long else 2)
        side = min(8, math.isqrt(budget // (span * channels)))
        return self._layout(channels, (span, min(side, rows), min(side, cols)))

    def _layout(self, channels: int, extent: tuple[int, ...]) -> Layout:
        span, rows, cols = extent
        side = max(rows, cols)
        return Layout(span, channels, rows, cols, min(side, math.ceil(side * math.sqrt(span / _COVER[self.effort]))))

    def start(self, fit: DataTerm, guess: Array) -> TightState:
        """Start from the given dictionary, or from cosines over the principal spectra of `guess`."""
        frames, _, rows, cols = guess.shape
        motion, odd = still(frames, rows, cols), zeros((frames, 1, rows, cols), guess)
        return TightState(guess, guess, self._first_model(guess, motion, self.search()[0], loud=False), motion, odd)

    def _first_model(self, video: Array, motion: np.ndarray, threshold: float, *, loud: bool) -> Model:
        if self.dictionary is None:
            layout = self._new_layout(loud)
            cosines = like(dct_matrix(video.shape[1])[: layout.channels].T, video)
            basis = cosines if self._scarce else spectra.principal_spectra(video, layout.channels)
            atoms = cosine_atoms(layout)
        else:
            basis, extent, atoms = _unpack(to_numpy(self.dictionary), video.shape)
            basis, layout = like(basis, video), self._layout(basis.shape[1], extent)
        pedestal = spectra.pedestal(video)
        corners, channels = (
            self._corners(layout, video, motion, 0),
            spectra.to_channels(video, basis, pedestal),
        )
        frame = first_frame(like(atoms, video), channels, corners, layout, video.shape[3], threshold)
        return Model(basis, layout, frame, pedestal, loud)

    def _corners(self, layout: Layout, video: Array, motion: np.ndarray, iteration: int) -> Array:
        corners = place(layout, video.shape, motion, np.random.default_rng([self.seed, iteration]))
        return namespace(video).asarray(corners, device=video.device)

    def step(self, state: TightState, fit: DataTerm, parameters: StepParameters) -> TightState:
        """Shrink, then move the point towards the measurements."""
        state = self._look_again(state, parameters)
        estimate, state = self._denoise(state, parameters)

        # The dual must leak, or it would grow without bound in the directions that the frame shuts out. A floor
        # under rho is such a leak, and it also stops pixels that see almost nothing from blowing their noise up.
        bold = self._slow and not self._guards_rare_spectra
        leak, floor = (1.0, 0.03) if bold else (0.92, 0.015)
        relaxation = 1.3 if parameters.noise else 1.9 if bold else 1.6
        xp = namespace(estimate)
        before, now = (xp.reshape(array, (-1, *array.shape[2:])) for array in (state.point, estimate))
        reflected = xp.empty_like(now)

        def reflect(part: slice) -> None:
            reflected[part] = now[part] - leak * (before[part] - now[part])

        def advance(part: slice) -> None:
            point[part] = relaxation * point[part] + (2 - relaxation) * now[part] - reflected[part]

        by_pieces(reflect, now)
        rho = floor + 2 * min(1 / self._caution, parameters.noise / parameters.strength) ** 2
        point = xp.reshape(fit.prox(xp.reshape(reflected, estimate.shape), rho), now.shape)
        by_pieces(advance, now)

        # Each step uses another grid of patches, so their mean is better than any one.
        share = max(1 / max(1, parameters.settled - 2), 0 if parameters.noise else 1 / 4)
        change = estimate - state.video
        figures = {"change_residual": share * norm(change) / max(norm(estimate), 1e-20)}
        return replace(
            state,
            point=xp.reshape(point, estimate.shape),
            video=estimate if share == 1 else state.video + share * change,
            figures=figures,
        )

    def _look_again(self, state: TightState, parameters: StepParameters) -> TightState:
        """Update the layout, the motion and the spectral basis from the estimate, now and then."""
        xp, model, (frames, bands) = namespace(state.video), state.model, state.video.shape[:2]
        if self._loud(parameters) and not model.loud:
            model = self._first_model(state.video, state.motion, parameters.strength, loud=True)
            state = replace(state, point=state.video)
        if frames > 1 and parameters.iteration / (_SLOW if self._slow else 1) in (5, 14, 28, 56):
            grey = to_numpy(xp.mean(state.video, axis=1))
            state = replace(state, motion=match_blocks(grey, 0.1 * min(parameters.strength, self.statistics.detail)))
        if model.layout.channels < bands and self._learns and parameters.iteration % 2:
            model = replace(model, basis=spectra.follow_spectra(model.basis, state.point))
        return replace(state, model=model)

    def _denoise(self, state: TightState, parameters: StepParameters) -> tuple[Array, TightState]:
        point, model, odd, shape = state.point, state.model, state.odd, state.point.shape
        pedestal = spectra.local_pedestal(point) if self._drowns(parameters.noise) else model.pedestal
        corners = self._corners(model.layout, point, state.motion, parameters.iteration)
        patches, weights, frame = shrink(
            model.frame,
            spectra.to_channels(point, model.basis, pedestal),
            corners,
            model.layout,
            shape[3],
            parameters.strength,
            gate=parameters.noise > 0,
            learn=self._learns and parameters.iteration % _LEARN_EVERY[self.effort] == 0,
        )
        estimate = spectra.from_channels(
            overlap_add(patches, weights, corners, model.layout, shape), model.basis, shape
        )
        del patches
        if pedestal is not None:
            estimate += pedestal
        if self._scarce and self.statistics.positive:
            estimate = namespace(estimate).clip(estimate, min=0.0)
        if self._guards_rare_spectra:
            rare, odd = spectra.rare_spectra(point - estimate, odd, parameters.strength)
            estimate += rare
        return estimate, replace(state, model=replace(model, frame=frame), odd=odd)

    def atoms(self, state: TightState) -> Array:
        """Return the orthonormal atoms as ``(atom, frame, band, row, col)``, the most used first."""
        xp, frame, layout = namespace(state.video), state.model.frame, state.model.layout
        atoms = xp.take(frame.atoms.T, xp.argsort(-frame.typical), axis=0)
        atoms = xp.reshape(atoms, (-1, layout.frames, layout.rows, layout.cols, layout.channels)) @ state.model.basis.T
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
