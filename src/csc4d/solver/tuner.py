"""Self-tuning within one run, for every method.

``search``  The strength falls while a few pixels are held out. If their error stops falling, the fit has met noise.
``refine``  A second descent, scaled to that noise, looks for the least held-out error.
``settle``  The held-out pixels are released, and the run stays at the chosen strength.

With one shot, held-out error rewards speckle: it still falls while the picture gets worse. Such a method is
`open_loop`. The search then only measures the noise, and the second descent goes to the strength that it sets.
"""

import math
from dataclasses import dataclass
from typing import Literal

from csc4d._backend.arrays import Array, pick, rms
from csc4d.methods.protocol import DataTerm, Method, StepParameters
from csc4d.solver.noise import NoiseLaw, estimate_laws
from csc4d.solver.normalised import NormalisedData
from csc4d.solver.search import Descent, Trial

Known = NoiseLaw | Literal["auto", "none"]
"""What is known of the noise: its law, that there is none, or nothing."""

# Shares of the run.
_SEARCH, _APPROACH, _REFINE, _RELEASE = 0.65, 0.2, 0.25, 0.88
# Held-out errors, over the rms measurement. Below the first, one that has stopped falling is put down to fine
# detail. Above the second, even one that still falls is tested for noise.
_QUIET, _LOUD = 0.01, 0.025
_FAR = 4  # times the highest strength that suits the noise


@dataclass(frozen=True)
class Choice:
    """What self-tuning decides.

    Attributes
    ----------
    strength
        The weight of the prior.
    noise
        The noise that the fit allows for, or None if the measurements count as exact.
    agreement
        The share of the last residual that is put back into the video.
    """

    strength: float
    noise: NoiseLaw | None
    agreement: float


def _ramp(value: float, zero: float, one: float) -> float:
    return min(max((value - zero) / (one - zero), 0.0), 1.0)


@dataclass
class TunerState:
    """Everything about the tuning that changes during a run."""

    descent: Descent
    noise: NoiseLaw | None = None
    trust: Array | float = 1.0  # the weights that follow from the noise
    stage: Literal["search", "refine", "settle"] = "search"
    chosen: Trial | None = None
    choice: Choice | None = None
    settled_at: int = 0


class Tuner:
    """Steer a method by the error of the pixels that it cannot see.

    Parameters
    ----------
    noise
        What is known of the noise.
    boost
        Multiplies the chosen strength.
    given
        A choice made elsewhere, which this run only follows.
    mismatch
        The share of each measurement by which the sensor is wrong. With one shot, held-out error hides that.
    """

    def __init__(
        self,
        data: NormalisedData,
        method: Method,
        iterations: int,
        *,
        noise: Known = "auto",
        boost: float = 1.0,
        given: Choice | None = None,
        mismatch: float = 0.0,
    ) -> None:
        self._data, self._method, self._iterations = data, method, iterations
        self._boost, self._given, self._blind = boost, given, noise == "auto" and not given
        self._mismatch, self._least = mismatch, NoiseLaw(mismatch / 4, mismatch**2 / 16) if mismatch else None
        self._open_loop = getattr(method, "open_loop", False)
        law = given.noise if given else noise if isinstance(noise, NoiseLaw) else None
        law = law.with_mismatch(mismatch) if law and self._open_loop and not given else law
        first, last = method.search()
        share = _SEARCH
        if given:
            last, share = given.strength, 2 * _APPROACH if law and not self._open_loop else _SEARCH
        elif law:
            high, low = method.refine(law.deviation)
            last, share = (low, _SEARCH) if self._open_loop else (high, _APPROACH)
        self.restore(TunerState(Descent(max(first, last), last, 0, max(1, round(share * iterations))), law))

    def restore(self, state: TunerState) -> None:
        """Go on from `state`."""
        self.state = state
        self.fit: DataTerm = self._data.fit(state.trust, hold=state.stage != "settle")

    def parameters(self, iteration: int) -> StepParameters:
        """Return what that iteration should do."""
        state = self.state
        noise = state.noise.deviation if state.noise else 0.0
        if state.choice:
            return StepParameters(state.choice.strength, noise, iteration, iteration - state.settled_at + 1)
        return StepParameters(state.descent.strength(iteration), noise, iteration)

    def observe(self, iteration: int, video: Array) -> dict[str, float]:
        """Take in the estimate after that iteration, and return the errors for the history."""
        state, descent = self.state, self.state.descent
        if state.stage == "settle":
            return {}
        prediction = self._data.predict(video)
        if trial := self._trial(descent.strength(iteration), prediction):
            descent.note(iteration, trial)
        ended = iteration + 1 >= descent.stop
        if self._open_loop and not self._given:
            turned = self._follow_noise(iteration + 1, trial, ended)
        elif turned := (met := self._met_noise(iteration, ended)) or ended:
            self._end_stage(iteration + 1, trial, met)
        if turned:
            state.trust = state.noise.weights(prediction) if state.noise else 1.0
            self.restore(state)
        return {"held_out_error": trial.held_out_error, "fit_error": trial.fit_error} if trial else {}

    def _trial(self, strength: float, prediction: Array) -> Trial | None:
        data = self._data
        if not len(data.held):
            return None
        held, fitted = (
            (signal := pick(prediction, pixels), pick(data.measurements, pixels) - signal)
            for pixels in (data.held, data.probes)
        )
        return Trial(strength, held[1] ** 2, rms(fitted[1]), *estimate_laws(held, fitted))

    def _follow_noise(self, iteration: int, trial: Trial | None, ended: bool) -> bool:
        """Aim the descent at the noise's own strength as soon as the noise matters. Say whether the stage ended."""
        state, descent = self.state, self.state.descent
        if self._blind and state.stage == "search" and trial and (law := descent.noise_floor(trial) or self._least):
            law = law.with_mismatch(self._mismatch)
            (high, low), now = self._method.refine(law.deviation), descent.strength(iteration - 1)
            if now <= high:
                state.noise, state.stage = law, "refine"
                state.descent = Descent(max(now, low), low, iteration, max(iteration, descent.stop))
                return True
        if ended:
            agreement = self._agreement(trial) if state.noise and trial else float(not state.noise)
            self._settle(iteration, trial, Choice(self._boost * descent.last, state.noise, agreement))
        return ended

    def _agreement(self, trial: Trial) -> float:
        """Faint noise that the fit half follows may be the scene's own grain, so some of it is put back."""
        return _ramp(trial.fit_share, 0.72, 0.47) * _ramp(trial.noise.deviation, _LOUD, _QUIET) * self._blind

    def _met_noise(self, iteration: int, ended: bool) -> bool:
        """Say whether a lower strength would now only fit what cannot be predicted."""
        descent, patience = self.state.descent, max(2, self._iterations // 25)
        if descent.best is None or not (self._blind or self.state.stage == "refine"):
            return False
        floor = descent.best.noise_bound.deviation
        if not ended and descent.strength(iteration) > _FAR * self._method.refine(floor)[0]:
            return False  # such a strength cannot fit that noise, so a rise is a swing of the iterates
        stalled = descent.stalled >= patience and floor > _QUIET
        # A faint rise can be a passing swing of the iterates, so it must last longer.
        return descent.overfitted >= patience * (1 if floor > _QUIET else 3) or stalled or (ended and floor > _LOUD)

    def _end_stage(self, iteration: int, last: Trial | None, turned: bool) -> None:
        state, best = self.state, self.state.descent.best
        if self._given:
            self._settle(iteration, last, self._given)
        elif best and state.stage == "refine":
            self._end_refining(iteration, best)
        elif law := state.noise or (best.noise_bound if best and turned else None):
            self._refine(iteration, law)
        else:
            self._settle(iteration, last, self._exact)

    @property
    def _exact(self) -> Choice:
        return Choice(self._boost * self._method.search()[1], None, 1.0)

    def _refine(self, iteration: int, law: NoiseLaw) -> None:
        state, (high, low) = self.state, self._method.refine(law.deviation)
        length = round((_REFINE if self._blind else _SEARCH - _APPROACH) * self._iterations)
        stop = min(iteration + length, round(_RELEASE * self._iterations))
        if state.descent.best and stop - iteration >= 6:
            state.noise, state.stage, state.descent = law, "refine", Descent(high, low, iteration, stop)
        else:
            self._settle(iteration, state.descent.best, Choice(self._boost * math.sqrt(high * low), law, 0.0))

    def _end_refining(self, iteration: int, best: Trial) -> None:
        choice = Choice(
            self._boost * best.strength, best.noise if self._blind else self.state.noise, self._agreement(best)
        )
        # If the best predictor nearly interpolates, what it cannot predict is detail, and not noise.
        self._settle(iteration, best, self._exact if self._blind and best.fit_share < 0.5 else choice)

    def _settle(self, iteration: int, trial: Trial | None, choice: Choice) -> None:
        state, least = self.state, self._mismatch
        if least > (choice.noise.deviation if choice.noise else 0) and self._blind and not self._open_loop:
            choice = Choice(self._boost * self._method.refine(least)[0], NoiseLaw(least, least**2, 0.0, least), 0.0)
        state.stage, state.settled_at = "settle", iteration
        state.chosen, state.choice, state.noise = trial, choice, choice.noise
