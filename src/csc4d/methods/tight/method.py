"""Alternate the tight frame's shrinkage with the sensor's prox, by Douglas–Rachford splitting."""

import math
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from csc4d.errors import InputError
from csc4d.methods.protocol import Drive, Effort, Fit, Survey
from csc4d.methods.tight import spectra
from csc4d.methods.tight.frame import Frame, cosine_atoms, first_frame, shrink
from csc4d.methods.motion import match_blocks, still
from csc4d.methods.tight.patches import Layout, overlap_add, place
from csc4d.numerics.arrays import Array, like, namespace, norm, to_numpy
from csc4d.numerics.separable import dct_matrix

_MOST_ATOMS = 450
P = dict(loud=.4,damp=.9, al=1.6, first=.8, last=.06, rho=2., hi=.7, lo=.33, K=6, fr=3, big=300, mar=.1, sfirst=2.5, slast=1.5,every=2,avg=4,aln=1.3,tail=1)


@dataclass(frozen=True, eq=False)
class TightState:
    """The iterates, and what has been learned so far."""

    point: Array  # the Douglas–Rachford variable: the estimate plus its dual
    video: Array
    basis: Array  # (band, channel)
    extent: tuple[int, ...]  # of an atom, over (frame, row, col)
    frame: Frame
    motion: np.ndarray
    noisy: bool = False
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

    survey: Survey
    effort: Effort = "normal"
    seed: int = 0
    dictionary: Array | None = None
    freeze: bool = False
    tolerance: ClassVar[float] = 1e-4

    @property
    def _scarce(self) -> bool:
        """Whether the code says so little that atoms learned from the estimate would learn its artefacts."""
        return self.survey.shared_code and self.survey.shots < 3

    @property
    def _slow(self) -> bool:
        """Whether one measurement stands for so many voxels that the fit needs a long, high schedule."""
        return self._scarce or self.survey.sums == "frames" or self.survey.shots < 2 < self.survey.shape[1] / 4

    @property
    def iterations(self) -> int:
        """The default length of a run."""
        return {"preview": 28, "normal": 60, "best": 150}[self.effort] * (3 if self._slow else 1)

    def search(self) -> tuple[float, float]:
        """Return the thresholds between which the search falls."""
        first, last = (P["sfirst"], P["slast"] if self._scarce else 0.4) if self._slow else (P["first"], P["last"])
        if self.effort == "preview":
            last *= 2
        return max(first * self.survey.contrast, 3 * self.survey.detail, 3 * self.survey.misfit), last * self.survey.detail

    def refine(self, noise: float) -> tuple[float, float]:
        """Return the gate's range. Below it, noise starts to feed itself."""
        return P["hi"] * noise, P["lo"] * noise

    def _new_layout(self, noisy: bool) -> tuple[int, tuple[int, ...]]:
        """Return the channels and extent of the largest patch that the budget of atoms allows."""
        frames, bands, rows, cols = self.survey.shape
        channels = min(bands, P["K"] if noisy and not self._slow else 8 if self._slow else 16)
        span = min(frames, P["fr"] if noisy and bands > 1 else 3 if channels > 12 else 2)
        budget = P["big"] if self._scarce or self.effort == "preview" else _MOST_ATOMS
        if self.effort == "preview" and channels > 12:
            span = min(span, 2)
        side = min(8, math.isqrt(budget // (span * channels)))
        return channels, (span, min(side, rows), min(side, cols))

    def _layout(self, channels: int, extent: tuple[int, ...]) -> Layout:
        span, rows, cols = extent
        cover = {"preview": 2.0, "normal": 3.2, "best": 6.0}[self.effort]  # patches over each pixel, at most
        side = max(rows, cols)
        return Layout(span, channels, rows, cols, min(side, math.ceil(side * math.sqrt(span / cover))))

    def start(self, fit: Fit, guess: Array) -> TightState:
        """Start from the given dictionary, or from cosines over the principal spectra of `guess`."""
        motion = still(guess.shape[0], *guess.shape[2:])
        return self._fresh(guess, guess, motion, self.search()[0], noisy=False)

    def _fresh(self, point: Array, video: Array, motion: np.ndarray, threshold: float, *, noisy: bool) -> TightState:
        if self.dictionary is None:
            channels, extent = self._new_layout(noisy)
            cosines = like(dct_matrix(video.shape[1])[:channels].T, video)
            basis = cosines if self._scarce else spectra.principal_spectra(point, channels)
            atoms = cosine_atoms(self._layout(channels, extent))
        else:
            basis, extent, atoms = _unpack(to_numpy(self.dictionary), video.shape)
            basis = like(basis, video)
        layout = self._layout(basis.shape[1], extent)
        corners = self._corners(layout, video, motion, 0)
        channels = spectra.to_channels(point, basis)
        frame = first_frame(like(atoms, video), channels, corners, layout, video.shape[3], threshold)
        return TightState(point, video, basis, extent, frame, motion, noisy)

    def _corners(self, layout: Layout, video: Array, motion: np.ndarray, iteration: int) -> Array:
        corners = place(layout, video.shape, motion, np.random.default_rng([self.seed, iteration]))
        return namespace(video).asarray(corners, device=video.device)

    def step(self, state: TightState, fit: Fit, drive: Drive) -> TightState:
        """Shrink, then move the point towards the measurements."""
        if drive.noise > P["loud"] * self.survey.detail and not state.noisy:
            state = self._fresh(state.video, state.video, state.motion, drive.strength, noisy=True)
        xp, point = namespace(state.point), state.point
        state = self._look_again(state, drive)
        estimate, frame = self._denoise(state, drive)

        # The dual leaks, or it would grow without bound in the directions that the frame shuts out.
        dual = point - estimate
        dual *= 0.95 if self._slow else P["damp"]
        rho = P["rho"] * min(1.0, drive.noise / drive.strength) ** 2
        relaxation = P["aln"] if drive.noise else 1.9 if self._slow else P["al"]
        point = fit.prox(estimate - dual, rho) - estimate
        point *= relaxation
        point += estimate
        point += dual

        # Each step uses another grid of patches, so their mean is better than any one.
        share = 1 / max(1, drive.settled - 2) if drive.noise else max(1 / P["avg"], 1 / max(1, drive.settled - 2))
        change = estimate - state.video
        figures = {"change_residual": share * norm(change) / max(norm(estimate), 1e-20)}
        video = estimate if share == 1 else state.video + share * change
        return replace(state, point=point, video=video, frame=frame, figures=figures)

    def _look_again(self, state: TightState, drive: Drive) -> TightState:
        """Update the motion and the spectral basis from the estimate, now and then."""
        xp, (frames, bands) = namespace(state.video), state.video.shape[:2]
        steps = drive.iteration / (3 if self._slow else 1)
        if frames > 1 and steps in (5, 14, 28, 56):
            grey = to_numpy(xp.mean(state.video, axis=1))
            state = replace(state, motion=match_blocks(grey, P["mar"] * min(drive.strength, self.survey.detail)))
        if state.basis.shape[1] < bands and not (self.freeze or self._scarce) and drive.iteration % 2:
            state = replace(state, basis=spectra.follow_spectra(state.basis, state.point))
        return state

    def _denoise(self, state: TightState, drive: Drive) -> tuple[Array, Frame]:
        point, basis = state.point, state.basis
        layout = self._layout(basis.shape[1], state.extent)
        corners = self._corners(layout, point, state.motion, drive.iteration)
        patches, weights, frame = shrink(
            state.frame,
            spectra.to_channels(point, basis),
            corners,
            layout,
            point.shape[3],
            drive.strength,
            gate=drive.noise > 0,
            learn=not (self.freeze or self._scarce) and drive.iteration % P["every"] == 0,
        )
        estimate = spectra.from_channels(overlap_add(patches, weights, corners, layout, point.shape), basis, point.shape)
        if self._scarce and self.survey.positive:
            estimate = namespace(estimate).clip(estimate, min=0.0)
        elif basis.shape[1] < basis.shape[0] and P["tail"]:
            estimate += spectra.rare_spectra(point, basis, drive.strength)
        return estimate, frame

    def atoms(self, state: TightState) -> Array:
        """Return the orthonormal atoms as ``(atom, frame, band, row, col)``, the most used first."""
        xp = namespace(state.basis)
        atoms = xp.take(state.frame.atoms.T, xp.argsort(-state.frame.typical), axis=0)
        atoms = xp.reshape(atoms, (-1, *state.extent, state.basis.shape[1])) @ state.basis.T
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
