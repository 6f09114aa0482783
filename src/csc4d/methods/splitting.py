"""Douglas–Rachford splitting with momentum, which alternates any prior with the sensor's data step."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from csc4d._backend.arrays import Array, namespace, norm
from csc4d._backend.threads import by_pieces
from csc4d.methods.metric import Metric
from csc4d.methods.protocol import DataTerm, StepParameters
from csc4d.priors.protocol import Level, Prior


class Steps(NamedTuple):
    """The lengths of one step.

    Attributes
    ----------
    rho
        The weight of the guess in the data step. It stops pixels that see almost nothing from blowing their noise up.
    leak
        The share of the dual that is kept. At 1 it would grow without bound where the prior shuts a direction out.
    relaxation, momentum
        How far the step overshoots the data step, and the last change of the estimate.
    """

    rho: float
    leak: float
    relaxation: float
    momentum: float = 0.0


class Phases(NamedTuple):
    """The steps under noise; and for exact measurements, before and after the share `until` of the run.

    Under noise, rho is `trust` (noise / threshold)², between that of the exact and of the noisy steps.
    """

    noisy: Steps
    exact: Steps
    trust: float
    early: Steps | None = None
    until: float = 0.0

    def at(self, level: Level) -> Steps:
        """Return the steps of one iteration."""
        if not level.noise:
            return self.early if self.early and level.progress < self.until else self.exact
        rho = self.exact.rho + self.trust * (level.noise / level.threshold) ** 2
        # Few values of rho need few factors of the data step.
        return self.noisy._replace(rho=min(2.5 ** round(math.log(rho, 2.5)), self.noisy.rho))


@dataclass(frozen=True, eq=False)
class SplittingState:
    """The iterates, and what has been learned."""

    point: Array  # the Douglas–Rachford variable: the estimate plus its dual
    video: Array
    model: Any
    covariance: np.ndarray | None
    last: Array | None = None  # the last estimate, if there is momentum
    figures: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Splitting:
    """A `Method` whose strength is the prior's threshold.

    Attributes
    ----------
    thresholds, gates
        The range of the search, and the range under noise in units of its deviation.
    root
        If not 0, noise raises the square of the last threshold by this times its deviation.
    steps
        The lengths of the steps in each phase.
    metric
        How to find the metric of the data step. None is the plain one.
    learns
        Whether the prior uses a dictionary.
    """

    prior: Prior
    iterations: int
    thresholds: tuple[float, float]
    gates: tuple[float, float]
    root: float
    steps: Phases
    metric: Metric | None
    learns: bool
    tolerance: ClassVar[float] = 1e-4

    @property
    def open_loop(self) -> bool:
        """Whether the noise alone sets the last threshold. See `Tuner`."""
        return self.root > 0

    def search(self) -> tuple[float, float]:
        """Return the thresholds between which the search falls."""
        return self.thresholds

    def refine(self, noise: float) -> tuple[float, float]:
        """Return the range of thresholds under that noise. Below it, noise starts to feed itself."""
        low = max(self.gates[1] * noise, math.sqrt(self.thresholds[1] ** 2 + self.root * noise) if self.root else 0)
        return max(self.gates[0] * noise, low), low

    def start(self, fit: DataTerm, guess: Array) -> SplittingState:
        """Start from `guess`."""
        covariance = self.metric.first(guess.shape[1]) if self.metric else None
        return SplittingState(guess, guess, self.prior.start(guess, self.thresholds[0]), covariance)

    def step(self, state: SplittingState, fit: DataTerm, parameters: StepParameters) -> SplittingState:
        """Denoise, then move the point towards the measurements."""
        turn, noise, covariance = parameters.iteration, parameters.noise, state.covariance
        if self.metric and turn in [round(share * self.iterations) for share in self.metric.updates]:
            covariance = self.metric.learned(state.video)
        level = Level(parameters.strength, noise, turn, turn / self.iterations, covariance)
        estimate, model = self.prior.denoise(state.model, state.point, state.video, level)
        xp, (rho, leak, relaxation, momentum) = namespace(estimate), self.steps.at(level)
        arrays = state.point, estimate, estimate if state.last is None else state.last, state.video
        before, now, last, mean = (xp.reshape(array, (-1, *array.shape[2:])) for array in arrays)
        reflected, rest, video = (xp.empty_like(now) for _ in range(3))
        # Each step uses another grid of patches, so their mean is better than any one.
        share = max(1 / max(1, parameters.settled - 2), 0 if noise else 1 / 4)

        def reflect(part: slice) -> float:
            ahead = now[part] + momentum * (now[part] - last[part]) if momentum else now[part]
            reflected[part] = ahead - leak * (before[part] - now[part])
            rest[part] = (2 - relaxation) * ahead - reflected[part]
            change = share * (now[part] - mean[part])
            video[part] = mean[part] + change
            return norm(change) ** 2

        def advance(part: slice) -> None:
            rest[part] += relaxation * fitted[part]

        change = sum(by_pieces(reflect, now)) ** 0.5
        fitted = xp.reshape(fit.prox(xp.reshape(reflected, estimate.shape), rho, covariance), now.shape)
        by_pieces(advance, now)
        point, video = (xp.reshape(array, estimate.shape) for array in (rest, video))
        figures = {"change_residual": change / max(norm(estimate), 1e-20)}
        kept = estimate if momentum else None
        return SplittingState(point, video, model, covariance, kept, figures)

    def atoms(self, state: SplittingState) -> Array | None:
        """Return the prior's dictionary."""
        return self.prior.atoms(state.model, state.video)
