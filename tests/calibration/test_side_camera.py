from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from cases import error, scene

from csc4d import reconstruct, simulate

TRUTH = scene(2, 8, 40, 44)
GREY = TRUTH.mean(axis=1, keepdims=True)


def through(*centres):
    bells = np.exp(-0.5 * (np.subtract.outer(centres, np.arange(8)) / 1.1) ** 2)
    return np.einsum("cb,tbij->tcij", bells, TRUTH).astype(np.float32)


@cache
def main_camera():
    capture = simulate(TRUTH, "c-cassi", noise="gaussian:35")
    return capture, error(reconstruct(capture, effort="preview").video, TRUTH)


@pytest.mark.parametrize(
    ("side", "gamma", "shift"),
    [
        (through(4), 1, (0, 0)),
        (through(1.5, 3.5, 5.5), 1, (0, 0)),
        (np.roll(GREY, (-2, 1), axis=(2, 3)), 1, (-2, 1)),
        (255 * GREY ** (1 / 2.2), 2.2, (0, 0)),
        (900 * GREY + 100, 1, (0, 0)),
    ],
)
def test_an_ordinary_side_camera_is_fitted_and_helps(side, gamma, shift):
    capture, alone = main_camera()
    result = reconstruct(replace(capture, side=side), effort="preview")
    found = result.record["side_camera"]
    assert (found["gamma"], *found["shift"]) == pytest.approx((gamma, *shift), abs=0.1)
    assert error(result.video, TRUTH) < 0.9 * alone


def test_a_side_video_of_another_scene_is_not_used():
    capture, alone = main_camera()
    result = reconstruct(replace(capture, side=GREY[..., ::-1, ::-1]), effort="preview")
    assert "does not show this scene" in result.warnings[0]
    assert error(result.video, TRUTH) == pytest.approx(alone)
