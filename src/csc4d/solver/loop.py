"""The one loop: stopping, progress, monitoring and checkpoints for every method."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from csc4d._backend.arrays import Array, rms
from csc4d._backend.pieces import cancels
from csc4d.data.record import Stop
from csc4d.errors import DivergenceError
from csc4d.methods.protocol import DataTerm, Method, StepParameters

_RUNAWAY = 1e4  # times the size of the measurements, which is 1


class Steering(Protocol):
    """What sets the data term and the strength of each iteration."""

    @property
    def fit(self) -> DataTerm:
        """The current data term."""

    def parameters(self, iteration: int) -> StepParameters:
        """Return what that iteration should do."""

    def observe(self, iteration: int, video: Array) -> dict[str, float]:
        """Take in the estimate after that iteration, and return figures for the history."""


@dataclass
class Steady:
    """A strength that the caller sets, on all the measurements."""

    fit: DataTerm
    strength: float

    def parameters(self, iteration: int) -> StepParameters:
        """Return what that iteration should do."""
        return StepParameters(self.strength, 0.0, iteration, iteration + 1)

    def observe(self, iteration: int, video: Array) -> dict[str, float]:
        """Return nothing, since nothing is held out."""
        return {}


@dataclass
class Run:
    """How far a run has come."""

    state: Any
    history: list[dict[str, float]] = field(default_factory=list)


def iterate(
    method: Method,
    steering: Steering,
    run: Run,
    *,
    iterations: int,
    tolerance: float,
    after_step: Callable[[Run], object] = lambda run: None,
) -> Stop:
    """Advance `run` until its residuals are below `tolerance`, or `after_step` returns True. Say why it stopped."""
    for iteration in range(len(run.history), iterations):
        parameters = steering.parameters(iteration)
        run.state = method.step(run.state, steering.fit, parameters)
        if not rms(run.state.video) < _RUNAWAY or not all(map(math.isfinite, run.state.figures.values())):
            raise DivergenceError(
                f"The reconstruction diverged at iteration {iteration + 1}. Check that the mask belongs to these "
                "measurements and, for a sensor of your own, that its adjoint is exact."
            )
        figures = run.state.figures
        run.history.append({"strength": parameters.strength, **figures, **steering.observe(iteration, run.state.video)})
        if cancels(after_step(run)):
            return "cancelled"
        # The first steps after the held-out pixels return have not yet felt them.
        if parameters.settled > 3 and all(v < tolerance for name, v in figures.items() if name.endswith("_residual")):
            return "converged"
    return "out of iterations"
