from dataclasses import replace

import numpy as np
import pytest
from cases import error, scene
from numpy.testing import assert_allclose

from csc4d import reconstruct, simulate
from csc4d.calibration.flicker import shot_gains


@pytest.mark.parametrize("sensor", ["3d-cassi", "c-cassi"])
def test_flicker_is_found_and_costs_nothing(sensor, rng):
    truth, gains = scene(2, 12, 64, 64), 1 + 0.04 * rng.normal(size=(2, 3))
    gains /= gains.mean(axis=1, keepdims=True)
    capture = simulate(truth, sensor, noise="gaussian:40")
    flickering = replace(capture, measurements=np.float32(capture.measurements * gains[..., None, None]))
    steady, result = (reconstruct(each, effort="preview") for each in (capture, flickering))
    assert ("Flicker" in str(steady), "Flicker" in str(result)) == (False, True)
    assert_allclose(result.record["shot_gains"], gains, atol=0.004)
    assert error(result.video, truth) < 1.06 * error(steady.video, truth)


@pytest.mark.parametrize("sensor", ["3d-cassi", "c-cassi", "sd-cassi"])
@pytest.mark.parametrize("noise", [None, "poisson:10"])
def test_a_steady_lamp_gets_no_gains(sensor, noise):
    assert shot_gains(simulate(scene(3, 8, 64, 64), sensor, shots=3, noise=noise)) is None


@pytest.mark.parametrize("late", [1, 2, 5])
def test_a_late_start_in_the_cycle_is_found(late):
    truth = scene(4, 12, 48, 48)
    rig = simulate(truth[:2], "c-cassi").rig
    codes = rig.mask.reshape(6, 12, 48, 48)
    stated, shown = (replace(rig, mask=codes[(np.arange(12).reshape(4, 3) + first) % 6]) for first in (0, late))
    y = simulate(truth, rig=shown, noise="gaussian:40").measurements
    result = reconstruct(y, stated, max_iterations=2)
    assert result.rig.fitted == {"late": late, "cycle": 6}
    assert np.array_equal(result.rig.band_masks[...], shown.mask)
    assert f"started at code {late}" in str(result)
