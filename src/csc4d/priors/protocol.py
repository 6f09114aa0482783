"""What a prior is."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from csc4d._backend.arrays import Array


class Level(NamedTuple):
    """How hard to denoise.

    Attributes
    ----------
    threshold, noise
        The size of what should go, and the deviation of the measurements' own noise: 0 if they are exact.
    turn, progress
        How many calls came before, and their share of all that will come.
    covariance
        That of the errors over bands, if they are not white.
    """

    threshold: float
    noise: float = 0.0
    turn: int = 0
    progress: float = 0.0
    covariance: np.ndarray | None = None


class Prior(Protocol):
    """A denoiser. What it learns of a scene is its model: a dataclass of arrays and numbers."""

    def start(self, video: Array, threshold: float) -> Any:
        """Return the first model."""

    def denoise(self, model: Any, noisy: Array, estimate: Array, level: Level) -> tuple[Array, Any]:
        """Return the denoised video, and the next model. `estimate` is the best video so far, to find motion in."""

    def atoms(self, model: Any, video: Array) -> Array | None:
        """Return the dictionary behind the final `video`, as ``(atom, frame, band, row, col)``."""
