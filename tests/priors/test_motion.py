import numpy as np
import pytest
from cases import panning
from numpy.testing import assert_allclose

from csc4d.priors.flow import flow_penalty_gradient
from csc4d.priors.motion import match_blocks


@pytest.mark.parametrize("shift", [(0, 0), (3, -5)])
def test_block_matching_finds_a_pan(shift):
    motion = match_blocks(panning(shift).mean(axis=1), margin=0)
    assert (motion[0, :-1, 3:-3, 3:-3] == shift).all()
    assert (motion[1, 1:, 3:-3, 3:-3] == np.negative(shift)).all()


def test_without_motion_the_flow_penalty_is_that_of_frame_differences(rng):
    video = rng.normal(size=(3, 2, 5, 6))
    steps = np.diff(video, axis=0, prepend=video[:1], append=video[-1:])
    assert_allclose(flow_penalty_gradient(video, np.zeros((2, 2, 5, 6))), -np.diff(steps, axis=0), atol=1e-6)
