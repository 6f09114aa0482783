"""The tuner, on a linear smoother whose error at every strength is known."""

from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
import pytest
from scipy import ndimage

from csc4d import Identity
from csc4d.solver.loop import Run, iterate
from csc4d.solver.normalised import NormalisedData
from csc4d.solver.tuner import Tuner


def smoothed(values, weights, width):
    total, mass = (ndimage.gaussian_filter(array, width, axes=(2, 3)) for array in (values, weights))
    return total / (mass + 1e-12)


@dataclass
class Estimate:
    video: np.ndarray
    figures: dict = field(default_factory=dict)


class Smoother:
    """A local mean of the pixels that it is shown, whose strength is its width."""

    def search(self):
        return 10.0, 0.3

    def refine(self, noise):
        return 6.0, 0.6

    def step(self, state, fit, parameters):
        return Estimate(smoothed(fit.measurements, fit.sensor.weights, parameters.strength))


def tuned(seed, deviation):
    rng = np.random.default_rng(seed)
    truth = ndimage.gaussian_filter(rng.normal(size=(1, 4, 96, 96)), 4, axes=(2, 3))
    truth /= truth.std()
    noisy = truth + deviation * rng.normal(size=truth.shape)
    data, stages = NormalisedData(Identity(), noisy, 1.0, seed), []
    tuner = Tuner(data, Smoother(), 60)
    iterate(
        Smoother(), tuner, Run(None), iterations=60, tolerance=-1, after_step=lambda _: stages.append(tuner.state.stage)
    )
    return truth, noisy, data, tuner, [stage for stage, _ in groupby(stages)]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("deviation", [0.2, 0.8])
def test_it_finds_the_noise_and_the_strength_that_the_truth_would_choose(seed, deviation):
    truth, noisy, data, tuner, stages = tuned(seed, deviation)

    def error(width):
        return np.mean((smoothed(noisy, np.ones_like(noisy), width) - truth) ** 2)

    assert stages == ["search", "refine", "settle"]
    assert error(tuner.state.choice.strength) < 10**0.05 * min(map(error, np.geomspace(0.3, 10, 40)))
    assert tuner.state.choice.noise.deviation * data.scale == pytest.approx(deviation, rel=0.1)


def test_held_out_pixels_are_hidden_until_it_settles(rng):
    data = NormalisedData(Identity(), rng.random((1, 2, 40, 40)) + 1, 1.0)
    hidden = np.flatnonzero(Tuner(data, Smoother(), 10).fit.measurements == 0)
    assert hidden.tolist() == data.held.tolist() != []
    assert tuned(0, 0.2)[3].fit.sensor.weights.all()
