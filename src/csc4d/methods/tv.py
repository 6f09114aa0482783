"""Total variation with a weight for each axis, by the primal–dual method of Chambolle and Pock."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from csc4d._backend.arrays import norm
from csc4d._backend.jit import kernel
from csc4d._backend.threads import in_shares
from csc4d.methods.protocol import Cost, DataTerm, Effort, Entry, Statistics, StepParameters

_RELAXATION = 1.8


@dataclass(frozen=True, eq=False)
class TvState:
    """The video, the duals of its differences along each axis, and the axes' weights."""

    video: np.ndarray
    point: np.ndarray
    duals: np.ndarray
    weights: np.ndarray
    figures: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class TotalVariation:
    """Minimise ½‖H u − y‖² + strength Σ (w₀|∂frame u| + w₁|∂band u| + |(∂row u, ∂col u)|)."""

    statistics: Statistics
    effort: Effort = "normal"
    tolerance: ClassVar[float] = 1e-4

    @property
    def iterations(self) -> int:
        """The default length of a run."""
        return {"preview": 50, "normal": 160, "best": 500}[self.effort] * (2 if self.statistics.shared_code else 1)

    def search(self) -> tuple[float, float]:
        """Return the strengths between which the search falls."""
        return 1.5 * self.statistics.misfit, 0.003 * self.statistics.detail

    def refine(self, noise: float) -> tuple[float, float]:
        """Return the strengths between which the best lies, under noise of that deviation."""
        return 0.6 * noise, 0.17 * noise

    def start(self, fit: DataTerm, guess: np.ndarray) -> TvState:
        """Start from `guess`."""
        return TvState(guess, guess, np.zeros((4, *guess.shape), guess.dtype), _axis_weights(guess, self.statistics))

    def step(self, state: TvState, fit: DataTerm, parameters: StepParameters) -> TvState:
        """Take one over-relaxed primal–dual step."""
        weights = (
            _axis_weights(state.video, self.statistics)
            if parameters.iteration % 10 == 9 and not parameters.settled
            else state.weights
        )
        point, duals = np.ascontiguousarray(state.point), state.duals
        lines, number = point.shape[0] * point.shape[1], point.dtype.type
        # Each dual's step is in proportion to its axis's weight, and together they meet τ Σσ‖∂‖² ≤ 1.
        tau = 1.2 * self.statistics.detail / float(weights.sum())
        steps = (weights / (4 * tau * weights.sum())).astype(number)
        moved = np.empty_like(point)
        in_shares(_descend, lines, point, duals, number(tau), moved)
        video = fit.prox(moved, parameters.strength / tau)
        change = video - point
        np.add(video, change, out=moved)
        in_shares(_ascend, lines, moved, duals, steps, weights.astype(number), number(_RELAXATION))
        figures = {"change_residual": norm(change) / max(norm(video), 1e-20)}
        change *= _RELAXATION
        return TvState(video, point + change, duals, weights, figures)

    def atoms(self, state: TvState) -> None:
        """Return None: nothing is learned."""


TV = Entry(lambda statistics, settings: TotalVariation(statistics, settings.effort), lambda _: Cost(68, 2.2))


def _axis_weights(video: np.ndarray, statistics: Statistics) -> np.ndarray:
    """Weight each axis by how little the video changes along it, as a Laplace prior's best scale would."""
    steps = []
    for axis, size in enumerate(video.shape):
        differences = np.diff(video, axis=axis)
        steps.append(float(np.abs(differences).mean()) + 1e-12 if size > 1 else np.inf)
    spatial = np.mean([step for step in steps[2:] if np.isfinite(step)] or [1.0])
    # The powers damp the feedback from weight to video. Bands differ by design, so they are tied only loosely.
    frame, band = (spatial / steps[0]) ** 0.5, 0.07 * (spatial / steps[1]) ** 0.7
    if statistics.dispersed and not statistics.shared_code:  # the shots no longer add up to a grey picture
        band *= 3
    # Summed frames start out as a blur, whose stillness says nothing.
    return np.array([np.clip(frame, 0.01, 0.3 if statistics.sums == "frames" else 4), np.clip(band, 0.01, 4), 1, 1])


@kernel
def _descend(first: int, last: int, video: np.ndarray, duals: np.ndarray, tau: float, moved: np.ndarray) -> None:
    """Set moved = video − tau ∂ᵀ duals. The last dual along each axis is zero, so an index of −1 is harmless."""
    for line in range(first, last):
        t, b = divmod(line, video.shape[1])
        for r in range(video.shape[2]):
            out, source, across = moved[t, b, r], video[t, b, r], duals[3, t, b, r]
            before = duals[0, t - 1, b, r], duals[1, t, b - 1, r], duals[2, t, b, r - 1]
            here = duals[0, t, b, r], duals[1, t, b, r], duals[2, t, b, r]
            for c in range(len(out)):
                out[c] = source[c] + tau * (here[0][c] + here[1][c] + here[2][c] + across[c])
            for c in range(len(out)):
                out[c] -= tau * (before[0][c] + before[1][c] + before[2][c])
            rest = out[1:]
            for c in range(len(rest)):
                rest[c] -= tau * across[c]


@kernel
def _ascend(
    first: int, last: int, video: np.ndarray, duals: np.ndarray, steps: np.ndarray, bounds: np.ndarray, relax: float
) -> None:
    """Move the duals up the differences of `video`, and back inside their bounds."""
    frames, bands, rows, cols = video.shape
    for line in range(first, last):
        t, b = divmod(line, bands)
        for r in range(rows):
            here = video[t, b, r]
            for axis in range(2):
                following = video[t, min(b + 1, bands - 1), r] if axis else video[min(t + 1, frames - 1), b, r]
                dual, step, bound = duals[axis, t, b, r], steps[axis], bounds[axis]
                for c in range(cols):
                    dual[c] += relax * (min(max(dual[c] + step * (following[c] - here[c]), -bound), bound) - dual[c])
            below, down, across, step, one = (
                video[t, b, min(r + 1, rows - 1)],
                duals[2, t, b, r],
                duals[3, t, b, r],
                steps[2],
                bounds[2],
            )
            right = here[1:]
            for c in range(cols):
                ahead = right[c] if c < cols - 1 else here[c]
                p, q = down[c] + step * (below[c] - here[c]), across[c] + step * (ahead - here[c])
                shrink = one / max(np.sqrt(p * p + q * q), one)
                down[c] += relax * (p * shrink - down[c])
                across[c] += relax * (q * shrink - across[c])
