"""What the loop gives a method, and what it asks of one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from csc4d._backend.arrays import Array, Shape, namespace
from csc4d.sensors.metric import data_step
from csc4d.sensors.protocol import Sensor, Summed, prox

Effort = Literal["preview", "normal", "best"]
TimeBasis = Literal["dct", "wavelet"]

EXACT = 1e-4
"""The rho that makes a video agree with the measurements, while pixels that see next to nothing stay harmless."""


@dataclass(frozen=True, eq=False)
class DataTerm:
    """The data term ½‖H u − y‖², scaled so that y and the mean row of H have unit size.

    Where `clipped` is true, y is only a lower bound.
    """

    sensor: Sensor
    measurements: Array
    clipped: Array | None = None
    _steps: dict[Any, Callable[[Array, Array], Array]] = field(default_factory=dict, repr=False)

    def prox(self, guess: Array, rho: float, covariance: np.ndarray | None = None) -> Array:
        """Return the video that minimises the data term plus rho/2 ‖u − guess‖², in the metric of `covariance`."""
        target = self.measurements if self.clipped is None else self._target(self.sensor.forward(guess))
        if covariance is None:
            return prox(self.sensor, target, guess, max(rho, EXACT))
        if (key := (rho, covariance.tobytes())) not in self._steps:
            self._steps.clear()
            self._steps[key] = data_step(self.sensor, target, covariance, rho)
        return self._steps[key](target, guess)

    def residual(self, video: Array) -> Array:
        """Return y − H video, or 0 where that meets a lower bound."""
        predicted = self.sensor.forward(video)
        return self._target(predicted) - predicted

    def _target(self, predicted: Array) -> Array:
        y = self.measurements
        return y if self.clipped is None else namespace(y).where(self.clipped & (predicted > y), predicted, y)


@dataclass(frozen=True)
class Statistics:
    """What the sensor and a first, smooth fit say about a job. Methods derive their settings from it.

    Attributes
    ----------
    shape
        The video's.
    sums, shared_code
        What one detector pixel adds up, and whether all of that passes the same code.
    shots
        Measurements for each pixel of each frame.
    positive
        Whether the measurements look like light, which is never negative.
    contrast, detail
        The smooth fit's rms departure from each band's mean, and its rms difference between neighbouring pixels.
    misfit, peak
        The rms of what the smooth fit leaves unexplained, which bounds the noise; and its largest value.
    dispersed
        Whether the bands of a pixel land on different parts of the detector.
    """

    shape: Shape
    sums: Summed
    shared_code: bool
    shots: float
    positive: bool
    contrast: float
    detail: float
    misfit: float
    peak: float
    dispersed: bool = False


@dataclass(frozen=True)
class StepParameters:
    """What the loop asks of one step.

    Attributes
    ----------
    strength
        The weight of the method's prior, in its own units.
    noise
        The deviation of the noise, or 0 while the measurements count as exact.
    iteration
        How many steps came before.
    settled
        How many steps, this one included, have had the final strength.
    """

    strength: float
    noise: float = 0.0
    iteration: int = 0
    settled: int = 0


class State(Protocol):
    """A dataclass of arrays and numbers that holds all that is needed to go on."""

    @property
    def video(self) -> Array:
        """The current estimate."""

    @property
    def figures(self) -> dict[str, float]:
        """Numbers for the history. The loop stops when every ``*_residual`` is below its tolerance."""


class Method(Protocol):
    """A model of what videos look like."""

    @property
    def iterations(self) -> int:
        """The default length of a run."""

    @property
    def tolerance(self) -> float:
        """The default bound on the residuals."""

    def search(self) -> tuple[float, float]:
        """Return the strengths between which the search falls. The second suits exact measurements."""

    def refine(self, noise: float) -> tuple[float, float]:
        """Return the strengths between which the best lies, under noise of that deviation."""

    def start(self, fit: DataTerm, guess: Array) -> Any:
        """Return the first state."""

    def step(self, state: Any, fit: DataTerm, parameters: StepParameters) -> Any:
        """Return the next state. The old one may be overwritten."""

    def atoms(self, state: Any) -> Array | None:
        """Return what the method has learned, as ``(atom, frame, band, row, col)``."""


class Cost(NamedTuple):
    """Peak bytes for each voxel, and core-seconds for each million at normal effort. See `benchmarks/scaling.py`."""

    bytes: float
    seconds: float


@dataclass(frozen=True)
class Entry:
    """A method in the registry: how to make it, what it costs, and what it can do.

    Attributes
    ----------
    build, cost
        ``build(statistics, settings)`` returns the `Method`, or is None if the job's own first estimate is the
        result. ``cost(settings)`` returns the `Cost`.
    learns, free_atoms
        Whether it has a dictionary, and whether that may start at random and have any size.
    tensors
        Whether it runs on PyTorch.
    finds_noise
        Whether it tells noise from detail. Any other asks a quick run of the default method.
    scheduled
        Whether its schedule is the whole of it, with no optimum to converge to.
    starts_from
        The method that makes its first estimate.
    """

    build: Callable[[Statistics, Any], Method] | None
    cost: Callable[[Any], Cost]
    learns: bool = False
    free_atoms: bool = False
    tensors: bool = False
    finds_noise: bool = False
    scheduled: bool = False
    starts_from: str | None = None
