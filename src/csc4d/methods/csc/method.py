"""Algorithm 1 as a method: code what is left of the video after its smooth part."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from csc4d._backend.arrays import Array, Shape, compiled, inner, like, norm, to_numpy, zeros
from csc4d._backend.fourier import signal
from csc4d.errors import InputError
from csc4d.methods.csc import admm, lane_bank, start
from csc4d.methods.csc.bank import Bank, PlainBank
from csc4d.methods.protocol import Cost, DataTerm, Entry, Statistics, StepParameters
from csc4d.methods.settings import Settings
from csc4d.methods.smooth import FLOOR
from csc4d.sensors.compose import Padded, corner, pad

ATOM_COUNT, ATOM_SHAPE = 30, (3, 8, 8, 8)
"""The papers' dictionary."""

_ITERATIONS = {"preview": 30, "normal": 100, "best": 400}
# Algorithm 1 is not scale-free: the atoms' step is ‖v‖² / (1 + ‖v‖²) of a full one. At the video's own scale the
# first, poor codes would overwrite the starting atoms, so the detail is scaled to this norm.
_DETAIL_NORM = 40.0


@dataclass(frozen=True, eq=False)
class CscState:
    """The smooth part, and the iterate that codes the rest."""

    smooth: Array  # padded like the codes
    unit: float  # of the iterate
    iterate: admm.Iterate
    video: Array
    figures: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class ConvolutionalCoding:
    """Minimise ½‖H (l + Σ dₘ * xₘ) − y‖² + strength Σ‖xₘ‖₁ over codes x and unit atoms d, for a smooth l.

    Attributes
    ----------
    side
        A ``(frame, 1, row, col)`` grey video of the scene, which starts half of the atoms.
    smooth
        The smooth part l. Default: that of the guess.
    cyclic
        Convolve around the video's edges as the papers do, even where its lengths transform slowly.
    joint
        The weight of the ℓ2,1 penalty across bands, relative to the ℓ1 penalty.
    """

    statistics: Statistics
    settings: Settings
    side: np.ndarray | None = None
    smooth: Array | None = None
    cyclic: bool = False
    joint: float = 0.0
    tolerance: ClassVar[float] = 2e-3

    @property
    def iterations(self) -> int:
        """The default length of a run."""
        return _ITERATIONS[self.settings.effort]

    def search(self) -> tuple[float, float]:
        """Return the values of λ between which the search falls."""
        return 0.3 * self.statistics.misfit, 0.045 * self.statistics.detail

    def refine(self, noise: float) -> tuple[float, float]:
        """Return the strengths between which the best lies, under noise of that deviation."""
        return 2.5 * noise, 0.5 * noise

    def _bank(self, video: Array) -> Bank:
        shape = tuple(video.shape)
        if compiled(video) and not self.joint and lane_bank.suits(shape):
            return lane_bank.LaneBank(shape)
        return PlainBank(shape, self.joint)

    @property
    def _extent(self) -> Shape:
        if not isinstance(self.settings.dictionary, str | None):
            return tuple(self.settings.dictionary.shape[1:])
        sizes = zip(ATOM_SHAPE, self.statistics.shape, strict=True)
        return self.settings.atom_shape or tuple(min(atom, -(-size // 2)) for atom, size in sizes)

    def __post_init__(self) -> None:
        extent, shape = self._extent, self.statistics.shape
        if len(extent) != 4 or not all(0 < atom <= size for atom, size in zip(extent, shape, strict=True)):
            raise InputError(f"Atoms of shape {extent} do not fit in a video of shape {shape}.")

    def _first_atoms(self, detail: Array) -> Array:
        shape, extent, rng = tuple(detail.shape), self._extent, np.random.default_rng(self.settings.seed)
        given, count = self.settings.dictionary, self.settings.atom_count or ATOM_COUNT
        if given is not None:
            return like(start.random_atoms(count, extent, rng) if isinstance(given, str) else to_numpy(given), detail)
        atoms = start.atoms_from(to_numpy(detail), count, extent, rng)
        if self.side is not None:  # CS §4.1: the grey video, repeated in every band
            grey = np.broadcast_to(self.side - start.smooth_part(self.side), shape)
            atoms[(count + 1) // 2 :] = start.atoms_from(grey, count, extent, rng)[: count // 2]
        return like(atoms, detail)

    def start(self, fit: DataTerm, guess: Array) -> CscState:
        """Split `guess` into its smooth part and its detail, and start from both."""
        smooth = start.smooth_part(guess) if self.smooth is None else zeros(guess.shape, guess) + self.smooth
        atoms = admm.normalise(self._first_atoms(guess - smooth))
        shape = tuple(guess.shape) if self.cyclic else padded_shape(tuple(guess.shape))
        unit = max(norm(guess - smooth), FLOOR) / _DETAIL_NORM
        detail = pad(guess - smooth, shape) / unit
        iterate = admm.begin(self._bank(detail), atoms, detail, sigma=None if self.settings.freeze else 1.0)
        return CscState(pad(smooth, shape), unit, iterate, guess)

    def step(self, state: CscState, fit: DataTerm, parameters: StepParameters) -> CscState:
        """Take one iteration of Algorithm 1 on y − H l."""
        smooth, unit = state.smooth, state.unit
        shape, seen = tuple(state.smooth.shape), tuple(state.video.shape)
        rest = (fit.measurements - fit.sensor.forward(smooth[corner(seen)])) / unit
        padded = DataTerm(fit.sensor if shape == seen else Padded(fit.sensor, seen, shape), rest, fit.clipped)
        iterate = state.iterate
        admm.advance(self._bank(smooth), iterate, padded.prox, parameters.strength / unit)
        video = signal(iterate.sums.product, shape)[corner(seen)]
        video *= unit
        video += smooth[corner(seen)]
        residual, halves = fit.residual(video), [half for half in (iterate.coding, iterate.learning) if half]
        figures = {
            "cost": inner(residual, residual) / 2 + parameters.strength * unit * iterate.code_norm,
            "primal_residual": max(half.primal_residual for half in halves),
            "dual_residual": max(half.dual_residual for half in halves),
            **dict(zip(("rho", "sigma"), (half.penalty for half in halves), strict=False)),
        }
        return CscState(smooth, unit, iterate, video, figures)

    def atoms(self, state: CscState) -> Array:
        """Return the unit atoms as ``(atom, frame, band, row, col)``."""
        return state.iterate.atoms[0]

    def codes(self, state: CscState) -> Any:
        """Return the codes as a sparse ``(atom, frame, band, row, col)`` array."""
        from scipy.sparse import coo_array

        atoms = self.atoms(state)
        indices, values = self._bank(state.smooth).nonzeros(state.iterate.codes, atoms)
        shape = (atoms.shape[0], *state.smooth.shape)
        return coo_array((values * state.unit, np.unravel_index(indices, shape)), shape=shape)


def padded_shape(shape: Shape) -> Shape:
    """Return the next shape that transforms quickly. The voxels that it adds are unmeasured."""
    from scipy.fft import next_fast_len

    return tuple(next_fast_len(size) for size in shape)


def _cost(settings: Settings) -> Cost:
    """Count two complex spectra for every pair of atoms, in groups of 32 atoms."""
    given = settings.dictionary
    groups = math.ceil((settings.atom_count or ATOM_COUNT if isinstance(given, str | None) else len(given)) / 32)
    return Cost(125 + 8.6 * 32 * groups, 17.0 * groups)


CSC4D = Entry(ConvolutionalCoding, _cost, learns=True, free_atoms=True, tensors=True, starts_from="ssr")
