"""What a user may ask of a run, and the method that follows from it."""

import math
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from csc4d._backend.arrays import Array
from csc4d.data.noise import Noise
from csc4d.errors import InputError
from csc4d.methods.protocol import Effort, Method, Statistics
from csc4d.methods.ssr import TimeBasis

MethodName = Literal["tight", "csc4d", "ssr", "ssr-flow", "tv", "bicubic"]
LEARNING = ("tight", "csc4d")
"""The methods that have a dictionary. They are also those that run on a GPU."""

_MOST_ITERATIONS, _MOST_ATOMS = 1_000_000, 1024


@dataclass(frozen=True, eq=False)
class Settings:
    """The settings of a reconstruction. None is needed.

    Attributes
    ----------
    method
        ``tight`` is our extension, and the best. ``csc4d`` is the papers' algorithm. ``ssr``, ``ssr-flow`` and
        ``tv`` are baselines, as is ``bicubic`` for `upscale`.
    effort
        ``preview``, ``normal`` or ``best``: time against quality.
    max_iterations
        The length of the run, over which the whole schedule is laid out. Default: set by method and effort.
    tolerance
        Stop when the relative residuals are below this. 0 runs exactly `max_iterations`.
    noise
        ``auto`` estimates it. ``none``, ``gaussian:20`` or ``poisson:20`` state it, with the SNR in dB.
    strength
        Multiplies the self-chosen weight of the prior.
    seed
        The same seed gives the same result.
    dictionary
        ``(atom, frame, band, row, col)`` atoms to start from. For ``csc4d``, also ``"random"``.
    freeze
        Keep that dictionary as it is.
    atom_count, atom_shape
        The size of a new ``csc4d`` dictionary. Default: the papers' 30 of ``(3, 8, 8, 8)``, shrunk for small videos.
    time_basis
        The basis of ``ssr`` along frames: ``dct`` or ``wavelet``.
    keep_hot_pixels
        Fit every pixel, even one that stands alone far above its neighbours in every exposure.
    """

    method: MethodName = "tight"
    effort: Effort = "normal"
    max_iterations: int | None = None
    tolerance: float | None = None
    noise: str = "auto"
    strength: float = 1.0
    seed: int = 0
    dictionary: Array | None = None
    freeze: bool = False
    atom_count: int | None = None
    atom_shape: tuple[int, ...] | None = None
    time_basis: TimeBasis = "dct"
    keep_hot_pixels: bool = False

    def __post_init__(self) -> None:
        for name, kind in (("method", MethodName), ("effort", Effort), ("time_basis", TimeBasis)):
            if getattr(self, name) not in get_args(kind):
                raise InputError(f"Unknown {name} {getattr(self, name)!r}: choose one of {', '.join(get_args(kind))}.")
        limits = {"max_iterations": (1, _MOST_ITERATIONS), "tolerance": (0, 1), "strength": (1e-3, 1e3)}
        for name, (low, high) in (limits | {"seed": (0, math.inf), "atom_count": (1, _MOST_ATOMS)}).items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise InputError(f"The {name} must be between {low} and {high}, but is {value}.")
        self.stated_noise()
        self._check_dictionary()

    def _check_dictionary(self) -> None:
        atoms = self.dictionary
        if atoms is not None and self.method not in (("csc4d",) if isinstance(atoms, str) else LEARNING):
            raise InputError(f"The method {self.method} cannot use that dictionary.")
        if self.freeze and atoms is None:
            raise InputError("There is no dictionary to freeze. Give one with --dictionary.")
        if (self.atom_count or self.atom_shape) and (self.method != "csc4d" or not isinstance(atoms, str | None)):
            raise InputError("The count and shape of atoms apply only to a new dictionary of --method csc4d.")
        if not isinstance(atoms, str | None) and (atoms.ndim != 5 or 0 in atoms.shape or not np.isfinite(atoms).all()):
            raise InputError(f"A dictionary is finite (atom, frame, band, row, col), but this one is {atoms.shape}.")

    def stated_noise(self) -> Noise | Literal["auto", "none"]:
        """Return what the user said of the noise."""
        text = str(self.noise).strip().lower()
        return "auto" if text == "auto" else "none" if text == "none" else Noise.parse(text)

    def build(self, statistics: Statistics, **extras: Any) -> Method:
        """Return the method for that job. `extras` are further attributes of ``csc4d``."""
        # Each method is imported on demand, so that a run loads only its own kernels.
        if self.method == "tight":
            from csc4d.methods.tight import Tight

            return Tight(statistics, self.effort, self.seed, self.dictionary, self.freeze)
        if self.method == "csc4d":
            from csc4d.methods.csc.method import ATOM_COUNT, ConvolutionalCoding

            sizes = self.atom_count or ATOM_COUNT, self.atom_shape
            return ConvolutionalCoding(
                statistics, self.effort, self.seed, self.dictionary, self.freeze, *sizes, **extras
            )
        if self.method == "tv":
            from csc4d.methods.tv import TotalVariation

            return TotalVariation(statistics, self.effort)
        from csc4d.methods.ssr import SparseRepresentation

        return SparseRepresentation(statistics, self.effort, self.time_basis, follow_flow=self.method == "ssr-flow")
