"""Douglas–Rachford splitting, which alternates any prior with the sensor's data step."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from csc4d._backend.arrays import Array, namespace, norm
from csc4d._backend.threads import by_pieces
from csc4d.methods.protocol import DataTerm, StepParameters
from csc4d.priors.protocol import Level, Prior


@dataclass(frozen=True, eq=False)
class SplittingState:
    """The iterates, and what the prior has learned."""

    point: Array  # the Douglas–Rachford variable: the estimate plus its dual
    video: Array
    model: Any
    noise: float = 0.0
    figures: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Splitting:
    """A `Method` whose strength is the prior's threshold.

    Attributes
    ----------
    thresholds, gates
        The range of the search; and the ranges in units of the noise, below and above `drowning` noise.
    leak, floor
        The dual must leak, or it would grow without bound in the directions that the prior shuts out. A floor under
        rho is such a leak, and it also stops pixels that see almost nothing from blowing their noise up.
    caution, loud
        rho falls by the square of the first. Noise above the second clears the dual.
    """

    prior: Prior
    iterations: int
    thresholds: tuple[float, float]
    gates: tuple[tuple[float, float], ...]
    leak: float
    floor: float
    relaxation: float
    caution: float
    loud: float
    drowning: float
    tolerance: ClassVar[float] = 1e-4

    def search(self) -> tuple[float, float]:
        """Return the thresholds between which the search falls."""
        return self.thresholds

    def refine(self, noise: float) -> tuple[float, float]:
        """Return the gate's range. Below it, noise starts to feed itself."""
        high, low = self.gates[noise > self.drowning]
        return high * noise * self.caution, low * noise * self.caution

    def start(self, fit: DataTerm, guess: Array) -> SplittingState:
        """Start from `guess`."""
        return SplittingState(guess, guess, self.prior.start(guess, self.thresholds[0]))

    def step(self, state: SplittingState, fit: DataTerm, parameters: StepParameters) -> SplittingState:
        """Denoise, then move the point towards the measurements."""
        level = Level(parameters.strength, parameters.noise, parameters.iteration)
        start = state.video if state.noise <= self.loud < level.noise else state.point
        estimate, model = self.prior.denoise(state.model, start, state.video, level)
        xp, relaxation = namespace(estimate), 1.3 if level.noise else self.relaxation
        before, now = (xp.reshape(array, (-1, *array.shape[2:])) for array in (start, estimate))
        reflected = xp.empty_like(now)

        def reflect(part: slice) -> None:
            reflected[part] = now[part] - self.leak * (before[part] - now[part])

        def advance(part: slice) -> None:
            point[part] = relaxation * point[part] + (2 - relaxation) * now[part] - reflected[part]

        by_pieces(reflect, now)
        rho = self.floor + 2 * min(1 / self.caution, level.noise / level.threshold) ** 2
        point = xp.reshape(fit.prox(xp.reshape(reflected, estimate.shape), rho), now.shape)
        by_pieces(advance, now)

        # Each step uses another grid of patches, so their mean is better than any one.
        share = max(1 / max(1, parameters.settled - 2), 0 if level.noise else 1 / 4)
        change = estimate - state.video
        figures = {"change_residual": share * norm(change) / max(norm(estimate), 1e-20)}
        video = estimate if share == 1 else state.video + share * change
        return SplittingState(xp.reshape(point, estimate.shape), video, model, max(state.noise, level.noise), figures)

    def atoms(self, state: SplittingState) -> Array | None:
        """Return the prior's dictionary."""
        return self.prior.atoms(state.model)
