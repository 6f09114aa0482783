from dataclasses import replace

import numpy as np
import pytest
from cases import psnr, scene

from csc4d import reconstruct, simulate

LARGER = (4, 8, 64, 64)


@pytest.mark.parametrize("sensor", ["3d-cassi", "c-cassi"])
@pytest.mark.parametrize("fault", ["stuck", "offset"])
def test_unflagged_hot_pixels_cost_under_1_db(sensor, fault, rng):
    truth = scene(*LARGER)
    capture = simulate(truth, sensor)
    y, hot = capture.measurements.copy(), np.zeros(capture.measurements.shape[2:], bool)
    hot[rng.integers(64, size=4), rng.integers(8, 60, size=4)] = True
    y[:, :, hot] = y.max() + (fault == "offset") * y[:, :, hot]
    clean, spoiled = (reconstruct(c, effort="preview") for c in (capture, replace(capture, measurements=y)))
    assert (clean.record["hot_pixels"], spoiled.record["hot_pixels"]) == (0, 4)
    assert psnr(spoiled.video, truth) > psnr(clean.video, truth) - 1
