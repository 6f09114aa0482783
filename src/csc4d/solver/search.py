"""A path of strengths, and where along it the held-out error is least."""

import math
from dataclasses import dataclass, field

import numpy as np

from csc4d.solver.noise import NoiseLaw

_POWER, _STEADY = 0.7, 3  # of the strength, in the error that is not noise; and the iterations that are looked at


@dataclass(frozen=True, eq=False)
class Trial:
    """How well the estimate at one strength predicts held-out pixels, and fitted ones."""

    strength: float
    squared_errors: np.ndarray
    fit_error: float
    noise: NoiseLaw  # the estimate
    noise_bound: NoiseLaw  # all of the held-out error, taken for noise

    @property
    def held_out_error(self) -> float:
        """The rms error at the held-out pixels."""
        return math.sqrt(self.squared_errors.mean())

    @property
    def fit_share(self) -> float:
        """The fit error over the held-out error: near 1 when noise is left alone, and 0 when it is fitted."""
        return self.fit_error / max(self.held_out_error, 1e-30)


def clearly_above(errors: np.ndarray, others: np.ndarray, sigmas: float = 2) -> bool:
    """Say whether `errors` exceed `others`, at the same pixels, by more than chance would make them."""
    excess = errors - others
    return bool(excess.mean() > sigmas * excess.std() / math.sqrt(len(excess)))


@dataclass
class Descent:
    """Strengths that fall geometrically from `first` to `last`, over iterations `start` to `stop`."""

    first: float
    last: float
    start: int
    stop: int
    best: Trial | None = None
    knee: Trial | None = None  # the last trial that predicted much better than those before
    stalled: int = 0  # trials in a row that fitted far better than the best one, yet predicted no better
    overfitted: int = 0  # trials in a row that fitted better than the best one, and predicted worse
    errors: list[float] = field(default_factory=list)  # held out, after each iteration

    def strength(self, iteration: int) -> float:
        """Return the strength at that iteration."""
        share = min(1.0, (iteration - self.start + 1) / max(1, self.stop - self.start))
        return float(self.first * (self.last / self.first) ** share)

    def note(self, iteration: int, trial: Trial) -> None:
        """Take in the outcome of that iteration."""
        best, knee = self.best, self.knee
        self.errors.append(trial.noise_bound.deviation)
        # The first estimates still owe more to where they started than to their strength.
        if best is None or knee is None or iteration - self.start < 1 + 0.08 * (self.stop - self.start):
            best = knee = trial
        self.best = best = trial if trial.held_out_error <= best.held_out_error else best
        self.knee = knee = trial if trial.held_out_error < 0.97 * knee.held_out_error else knee
        self.stalled = self.stalled + 1 if trial.fit_share < 0.65 * knee.fit_share else 0
        worse = trial.fit_share < 0.85 * best.fit_share and clearly_above(trial.squared_errors, best.squared_errors)
        self.overfitted = self.overfitted + 1 if worse else 0

    def noise_floor(self, trial: Trial) -> NoiseLaw | None:
        """Return the noise that would remain at a strength of 0, once the strength has halved.

        The squared held-out error is about a + b x strength^0.7, and only a is noise.
        """
        rate = math.log(self.first / self.last) / max(1, self.stop - self.start)
        if not rate or len(self.errors) < (lag := math.ceil(math.log(2) / rate)) + 2:
            return None
        # The least of the last errors, so that a passing swing is not taken for a floor.
        before, now = np.mean(np.square(self.errors[:-lag][-_STEADY:])), min(self.errors[-_STEADY:]) ** 2
        ratio = math.exp(_POWER * rate * lag)
        share = min((ratio - before / now) / (ratio - 1), 1.0)
        return trial.noise.scaled(share) if share > 0 else None
