"""One self-tuned reconstruction of measurements that fit in memory."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from csc4d._backend.arrays import Array, pick, rms, to_numpy
from csc4d._backend.pieces import Callback
from csc4d._backend.threads import use_threads
from csc4d.data.noise import Noise
from csc4d.data.record import Stop
from csc4d.methods.protocol import Method, Statistics
from csc4d.methods.settings import Settings
from csc4d.methods.smooth import fit_means, fit_smooth, statistics_of
from csc4d.sensors.compose import Stacked
from csc4d.sensors.protocol import Sensor
from csc4d.solver.loop import Run, iterate
from csc4d.solver.noise import law_of_picture, stated_law
from csc4d.solver.normalised import NormalisedData
from csc4d.solver.tuner import Choice, Known, Tuner, TunerState

_AGREEMENT_RHO = 0.005  # keeps the faint noise of pixels that see almost nothing from being blown up


@dataclass(frozen=True, eq=False)
class Problem:
    """Measurements and the sensor that made them.

    Attributes
    ----------
    measurements, weights
        A pixel that is NaN, or whose weight is zero, is left out.
    guess
        A first estimate, if there is a better one than a smooth fit.
    extras
        Attributes for any method that has them, such as the side camera's video.
    polish
        A last step for the video.
    mismatch
        The share of each measurement by which the sensor misses the real camera.
    at_least
        Lower bounds for measurements that are NaN.
    """

    sensor: Sensor
    measurements: Array
    weights: Array | float = 1.0
    guess: Array | None = None
    extras: dict[str, Any] = field(default_factory=dict)
    polish: Callable[[Array], Array] | None = None
    mismatch: float = 0.0
    at_least: Array | None = None

    def normalised(self, seed: int = 0, units: tuple[float, float] | None = None) -> NormalisedData:
        """Return the measurements at unit scale."""
        return NormalisedData(self.sensor, self.measurements, self.weights, seed, units, self.at_least)


@dataclass(frozen=True, eq=False)
class SharedParameters:
    """What a run learned, apart from its video. Runs that share one treat their parts of a scene alike."""

    units: tuple[float, float]
    statistics: Statistics
    choice: Choice | None
    atoms: np.ndarray | None
    typical_error: float = 0.0

    @property
    def unit(self) -> float:
        """What a video of 1 at unit scale is in the user's units."""
        return self.units[0] / self.units[1]


@dataclass(frozen=True, eq=False)
class Solution:
    """The outcome of a run. The video and codes are in the user's units, and all else at unit scale.

    `frame_errors` are each detector frame's typical held-out error.
    """

    video: Array
    shared: SharedParameters
    history: list[dict[str, float]]
    stopped: Stop
    held_out_error: float | None
    codes: Any = None
    smooth: Array | None = None
    frame_errors: np.ndarray | None = None


class Checkpoint(Protocol):
    """Somewhere to keep a run's state now and then."""

    def load(self) -> tuple[Run, TunerState] | None:
        """Return what was last kept."""

    def offer(self, run: Run, tuning: TunerState) -> None:
        """Keep this state, if it is time to."""


def solve(
    problem: Problem,
    settings: Settings,
    *,
    start: Array | None = None,
    shared: SharedParameters | None = None,
    callback: Callback | None = None,
    checkpoint: Checkpoint | None = None,
    keep_codes: bool = False,
) -> Solution:
    """Recover the video, from `start` if that is given. Parameters `shared` by another run replace self-tuning."""
    with use_threads():
        units = shared.units if shared else None
        data = problem.normalised(settings.seed, units)
        unit, entry = data.scale / data.gain, settings.entry
        guess, found = first_estimate(data, None if problem.guess is None else problem.guess / unit)
        units, given = (data.scale, data.gain), shared.choice if shared else None
        if entry.build is None:
            return Solution(guess * unit, SharedParameters(units, found, None, None), [], "finished", None)
        if shared:
            found = replace(shared.statistics, shape=found.shape)
            if shared.atoms is not None and getattr(_built(settings, found, {}), "learns", True):
                # The atoms are only a start: frozen, those learned on a sample cost up to 9 dB elsewhere.
                settings = replace(settings, dictionary=shared.atoms, atom_count=None, atom_shape=None)
        method = _built(settings, found, problem.extras)
        noise = (given.noise or "none") if given else _known_noise(data, found, guess, settings)
        if start is not None:
            guess = start / unit
        elif entry.starts_from and problem.guess is None:
            guess = _rehearse(data, _built(Settings(entry.starts_from), found, {}), guess, noise)[0]
        mismatch = problem.mismatch if found.shots < 2 or getattr(method, "open_loop", False) else 0.0
        iterations = settings.max_iterations or method.iterations
        tuner = Tuner(data, method, iterations, noise=noise, boost=settings.strength, given=given, mismatch=mismatch)
        if kept := checkpoint.load() if checkpoint else None:
            run = kept[0]
            tuner.restore(kept[1])
        else:
            run = Run(method.start(tuner.fit, guess))
        del guess, kept

        def after_step(run: Run) -> object:
            if checkpoint:
                checkpoint.offer(run, tuner.state)
            return callback(len(run.history), iterations, f"Recovering ({settings.method})") if callback else None

        tolerance = method.tolerance if settings.tolerance is None else settings.tolerance
        stopped = iterate(method, tuner, run, iterations=iterations, tolerance=tolerance, after_step=after_step)
        if stopped == "out of iterations" and entry.scheduled and not settings.max_iterations:
            stopped = "finished"
        choice, trial, video = tuner.state.choice, tuner.state.chosen, run.state.video
        if choice and choice.agreement:
            video = video + choice.agreement * (
                tuner.fit.prox(video, _AGREEMENT_RHO, getattr(run.state, "covariance", None)) - video
            )
        if problem.polish and stopped != "cancelled":
            video = problem.polish(video)
        atoms, errors = method.atoms(run.state), data.by_frame(trial.squared_errors) if trial else None
        typical = 0.0 if errors is None else float(np.nanmedian([*errors, np.nanmax([*errors, 0])]))
        solution = Solution(
            video * unit,
            SharedParameters(units, found, choice, None if atoms is None else to_numpy(atoms), typical),
            run.history,
            stopped,
            trial.held_out_error if trial else None,
            frame_errors=errors,
        )
        if keep_codes and hasattr(method, "codes"):
            return replace(solution, codes=method.codes(run.state) * unit, smooth=run.state.smooth * unit)
        return solution


def _built(settings: Settings, statistics: Statistics, extras: dict[str, Any]) -> Method:
    method: Any = settings.entry.build and settings.entry.build(statistics, settings)
    known = {name: value for name, value in extras.items() if hasattr(method, name)}
    return replace(method, **known) if known else method


def first_estimate(data: NormalisedData, guess: Array | None = None) -> tuple[Array, Statistics]:
    """Return a smooth fit that has not seen the held-out pixels, or `guess`, and what it says of the job."""
    fit = data.fit(hold=True)
    guess = fit_smooth(fit, fit_means(fit, data.shape)) if guess is None else guess
    residual = data.measurements - data.predict(guess)
    return guess, statistics_of(fit, guess, rms(pick(residual, data.held) if len(data.held) else residual))


def _rehearse(data: NormalisedData, method: Method, guess: Array, noise: Known) -> tuple[Array, Choice | None]:
    """Run a method until it would release the held-out pixels, so that its estimate has not seen them."""
    tuner = Tuner(data, method, method.iterations, noise=noise)
    run = Run(method.start(tuner.fit, guess))
    iterate(
        method, tuner, run, iterations=method.iterations, tolerance=0, after_step=lambda _: bool(tuner.state.choice)
    )
    return run.state.video, tuner.state.choice


def _known_noise(data: NormalisedData, found: Statistics, guess: Array, settings: Settings) -> Known:
    """Return the noise as the user stated it or, if the method cannot find it, as a quick default run does."""
    noise = settings.stated_noise()
    if isinstance(noise, Noise):
        return stated_law(noise.kind, noise.snr, to_numpy(data.measurements)[data.seen])
    if noise == "auto" and found.sums == "neighbours" and data.seen.ndim == 4:
        return law_of_picture(to_numpy(data.measurements)) or "none"
    if noise == "auto" and isinstance(data.sensor, Stacked) and not found.shared_code and len(data.held):
        return _noise_of_first(data, data.sensor, settings)
    if noise == "none" or settings.entry.finds_noise or not len(data.held):
        return noise
    # A weaker model would mistake the detail that it misses for noise.
    choice = _rehearse(data, _built(Settings(effort="preview", seed=settings.seed), found, {}), guess, noise)[1]
    return choice.noise if choice and choice.noise and choice.agreement < 0.7 else "none"


def _noise_of_first(data: NormalisedData, cameras: Stacked, settings: Settings) -> Known:
    """Return the noise of the first camera alone. Two that are both fitted as exact would blow it up."""
    alone = data.of_first(cameras, settings.seed)
    guess, found = first_estimate(alone)
    quick = _built(Settings(effort="preview", seed=settings.seed), found, {})
    choice = _rehearse(alone, quick, guess, "auto")[1]
    return choice.noise if choice and choice.noise and choice.agreement < 0.7 else "auto"
