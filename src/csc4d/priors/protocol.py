"""What a prior is."""

from typing import Any, NamedTuple, Protocol

from csc4d._backend.arrays import Array


class Level(NamedTuple):
    """How hard to denoise. `noise` is the measurements' own, or 0 if they are exact. `turn` counts the calls."""

    threshold: float
    noise: float = 0.0
    turn: int = 0


class Prior(Protocol):
    """A denoiser. What it learns of a scene is its model: a dataclass of arrays and numbers."""

    def start(self, video: Array, threshold: float) -> Any:
        """Return the first model."""

    def denoise(self, model: Any, noisy: Array, estimate: Array, level: Level) -> tuple[Array, Any]:
        """Return the denoised video, and the next model. `estimate` is the best video so far, to find motion in."""

    def atoms(self, model: Any) -> Array | None:
        """Return the model's dictionary, as ``(atom, frame, band, row, col)``."""
