"""What a user may ask of a run."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from csc4d._backend.arrays import Array
from csc4d.data.noise import Noise
from csc4d.errors import InputError
from csc4d.methods import DEFAULT, method_named
from csc4d.methods.protocol import Effort, Entry, TimeBasis

_MOST_ITERATIONS, _MOST_ATOMS = 1_000_000, 1024


@dataclass(frozen=True, eq=False)
class Settings:
    """The settings of a reconstruction. None is needed.

    Attributes
    ----------
    method
        ``tight`` is our extension, and the best. ``csc4d`` is the papers' algorithm. ``ssr``, ``ssr-flow`` and
        ``tv`` are baselines, as is ``bicubic`` for ``upscale``.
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
        Atoms to start from: a saved file, or ``(atom, frame, band, row, col)``. For ``csc4d``, also ``random``.
    freeze
        Keep that dictionary as it is.
    atom_count
        How many atoms ``csc4d`` learns. Default: the papers' 30.
    atom_shape
        Their frames, bands, rows and columns. Default: the papers' ``3,8,8,8``, shrunk for small videos.
    time_basis
        The basis of ``ssr`` along frames: ``dct`` or ``wavelet``.
    keep_hot_pixels
        Fit every pixel, even one that stands alone far above its neighbours in every exposure.
    """

    method: str = DEFAULT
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
        for name, kind in (("effort", Effort), ("time_basis", TimeBasis)):
            if getattr(self, name) not in get_args(kind):
                raise InputError(f"Unknown {name} {getattr(self, name)!r}: choose one of {', '.join(get_args(kind))}.")
        limits = {"max_iterations": (1, _MOST_ITERATIONS), "tolerance": (0, 1), "strength": (1e-3, 1e3)}
        for name, (low, high) in (limits | {"seed": (0, math.inf), "atom_count": (1, _MOST_ATOMS)}).items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise InputError(f"The {name} must be between {low} and {high}, but is {value}.")
        self.stated_noise()
        self._check_dictionary()

    def _check_dictionary(self) -> None:
        atoms, entry = self.dictionary, self.entry
        if atoms is not None and not (entry.free_atoms if isinstance(atoms, str) else entry.learns):
            raise InputError(f"The method {self.method} cannot use that dictionary.")
        if self.freeze and atoms is None:
            raise InputError("There is no dictionary to freeze. Give one with --dictionary.")
        if (self.atom_count or self.atom_shape) and not (entry.free_atoms and isinstance(atoms, str | None)):
            raise InputError("The count and shape of atoms apply only to a new dictionary of --method csc4d.")
        if not isinstance(atoms, str | None) and (atoms.ndim != 5 or 0 in atoms.shape or not np.isfinite(atoms).all()):
            raise InputError(f"A dictionary is finite (atom, frame, band, row, col), but this one is {atoms.shape}.")

    def stated_noise(self) -> Noise | Literal["auto", "none"]:
        """Return what the user said of the noise."""
        text = str(self.noise).strip().lower()
        return "auto" if text == "auto" else "none" if text == "none" else Noise.parse(text)

    @property
    def entry(self) -> Entry:
        """What the registry knows of the method."""
        return method_named(self.method)
