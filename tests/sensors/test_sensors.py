import numpy as np
import pytest
from cases import as_matrix
from numpy.testing import assert_allclose, assert_array_equal

from csc4d import Capture, Identity, Rig, Stacked, Weighted, prox
from csc4d.data.low_resolution import LowResolution
from csc4d.sensors.compose import Padded
from csc4d.sensors.metric import data_step
from csc4d.sensors.separable import Separable

SHAPE = (2, 3, 4, 6)


class Bare:
    """A user's sensor, with nothing but the two required methods."""

    def __init__(self, sensor):
        self.forward, self.adjoint = sensor.forward, sensor.adjoint


def sensors(dtype):
    rng, like = np.random.default_rng(1), np.zeros(0, dtype)
    turn = rng.integers(2, size=(2, 1, 3, 4, 6))
    complementary, grey = turn == np.arange(2).reshape(2, 1, 1, 1), rng.random((2, 3, 3, 4, 6))
    twins = np.repeat(rng.random((1, 1, 1, 4, 6)) < 0.6, 2, axis=1)  # two equal shots: every block is singular
    rigs = {
        "complementary": Rig("3d-cassi", complementary, (0, 0, 0)),
        "overlapping": Rig("3d-cassi", grey, (0, 0, 0), response=(1, 0.5, 2)),
        "singular": Rig("sd-cassi", twins, (0, 2, 4)),
        "fractional": Rig("c-cassi", grey, (0, 0.7, 2.2), "up"),
        **{way: Rig("c-cassi", grey[:1], (0, 1, 2), way) for way in ("right", "left", "up", "down")},
    }
    made = {name: rig.operator(like) for name, rig in rigs.items()}
    weights = (rng.random((2, 3, 4, 8)) * (rng.random((2, 3, 4, 8)) > 0.3)).astype(dtype)
    side = Separable((rng.random((2, 3)).astype(dtype), None, None))
    low = np.zeros((2, 3, 2, 2))
    return made | {
        "weighted": Weighted(made["right"], weights),
        "own": Bare(made["left"]),
        "own weighted": Weighted(Bare(made["left"]), weights),
        "identity": Identity(),
        "padded": Padded(Identity(), (2, 2, 3, 5), SHAPE),
        "stacked": Stacked((made["right"], side), ((2, 3, 4, 8), (2, 2, 4, 6))),
        "box": LowResolution(low, (1, 2, 3)).operator(like),
        "bands": LowResolution(np.zeros((2, 1, 4, 3)), (3, 1, 2), "subsample").operator(like),
        "blurred": LowResolution(low, (1, 2, 3), "subsample", blur=0.8).operator(like),
    }


every_sensor = pytest.mark.parametrize("name", sensors(np.float64))


@every_sensor
def test_the_adjoint_is_the_transpose(name):
    sensor = sensors(np.float64)[name]
    detector = sensor.forward(np.zeros(SHAPE)).shape
    assert_allclose(as_matrix(sensor.adjoint, detector), as_matrix(sensor.forward, SHAPE).T, atol=1e-12)


@every_sensor
@pytest.mark.parametrize("rho", [0.3, 1e-3])
def test_prox_matches_a_dense_solve(name, rho, rng):
    sensor = sensors(np.float64)[name]
    H, guess = as_matrix(sensor.forward, SHAPE), rng.normal(size=SHAPE)
    y = rng.normal(size=sensor.forward(guess).shape)
    expected = np.linalg.solve(H.T @ H + rho * np.eye(guess.size), H.T @ y.ravel() + rho * guess.ravel())
    assert_allclose(prox(sensor, y, guess, rho).ravel(), expected, atol=1e-6)


@every_sensor
@pytest.mark.parametrize("weighted", [False, True])
def test_the_data_step_in_a_metric_matches_a_dense_solve(name, weighted, rng):
    sensor, guess, root = sensors(np.float64)[name], rng.normal(size=SHAPE), rng.normal(size=(3, 3))
    y, covariance = rng.normal(size=sensor.forward(guess).shape), root @ root.T + 0.1 * np.eye(3)
    sensor = Weighted(sensor, rng.random(y.shape) * (rng.random(y.shape) > 0.2)) if weighted else sensor
    H = as_matrix(sensor.forward, SHAPE)
    metric = 0.05 * np.kron(np.eye(2), np.kron(np.linalg.inv(covariance), np.eye(4 * 6)))
    expected = np.linalg.solve(H.T @ H + metric, H.T @ y.ravel() + metric @ guess.ravel())
    assert_allclose(data_step(sensor, y, covariance, 0.05)(y, guess).ravel(), expected, atol=1e-6)


@every_sensor
@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_integers_and_tensors_give_what_floats_do(name, library, rng):
    sensor, put = sensors(np.float32)[name], pytest.importorskip(library).asarray
    video = rng.integers(200, size=SHAPE, dtype=np.uint8)
    y = rng.integers(200, size=sensor.forward(np.float32(video)).shape)
    for apply, values in (
        (sensor.forward, [video]),
        (sensor.adjoint, [y]),
        (lambda *arrays: prox(sensor, *arrays, 0.3), [y, video]),
    ):
        result = apply(*map(put, values))
        assert type(result) is type(put(video))
        assert_allclose(result, apply(*map(np.float32, values)), rtol=1e-3, atol=0.05)


@every_sensor
def test_float32_stays_float32_agrees_with_float64_and_leaves_its_inputs_alone(name, rng):
    single, double, video = sensors(np.float32)[name], sensors(np.float64)[name], rng.normal(size=SHAPE)
    y = double.forward(video)
    video32, y32 = video.astype(np.float32), y.astype(np.float32)
    video32.flags.writeable = y32.flags.writeable = False
    assert_allclose(single.forward(video32), y, atol=1e-5)
    assert_allclose(single.adjoint(y32), double.adjoint(y), atol=1e-4)
    assert {single.forward(video32).dtype, prox(single, y32, video32, 0.1).dtype} == {np.dtype(np.float32)}


@pytest.mark.parametrize(
    ("direction", "detector", "landing"),
    [("right", (35, 36), (7, 17)), ("left", (35, 36), (7, 11)), ("down", (45, 26), (15, 9)), ("up", (45, 26), (9, 9))],
)
def test_an_impulse_lands_where_a_hand_calculation_puts_it(direction, detector, landing, rng):
    # Band 4 of 6 moves 8 pixels along the direction, or 2 from the far end of the 10 that the last band moves.
    mask = rng.random((1, 1, 1, 35, 26))
    sensor = Rig("sd-cassi", mask, (0, 2, 4, 6, 8, 10), direction).operator(mask)
    video, expected = np.zeros((1, 6, 35, 26)), np.zeros((1, 1, *detector))
    video[0, 4, 7, 9], expected[0, 0, *landing] = 1, mask[0, 0, 0, 7, 9]
    assert_array_equal(sensor.forward(video), expected)
    x, y = rng.normal(size=video.shape), rng.normal(size=expected.shape)
    assert np.vdot(sensor.forward(x), y) == pytest.approx(np.vdot(x, sensor.adjoint(y)), abs=1e-10)


def test_cacti_sums_each_run_of_coded_frames(rng):
    mask, video = rng.random((3, 4, 5)), rng.random((6, 1, 4, 5))
    sensor = Rig("cacti", mask[None, None], (0, 0, 0)).operator(mask)
    y = sensor.forward(video)
    assert_allclose(y[1, 0], sum(mask[t] * video[3 + t, 0] for t in range(3)))
    assert_allclose(sensor.forward(sensor.prox(y, 0 * video, 1e-12)), y)


def test_box_decimation_is_the_mean_of_each_block(rng):
    video = rng.random((2, 4, 6, 9))
    low = video.reshape(2, 2, 2, 3, 2, 3, 3).mean(axis=(2, 4, 6))
    assert_allclose(LowResolution(low, (2, 2, 3)).operator(video).forward(video), low)


def test_a_compiled_sensor_refuses_a_video_of_another_shape():
    with pytest.raises(ValueError, match="cannot map"):
        sensors(np.float32)["right"].forward(np.zeros((2, 3, 4, 9), np.float32))


@pytest.mark.parametrize("direction", ["right", "left", "up", "down"])
@pytest.mark.parametrize("step", [1, 1.5])
def test_a_window_keeps_only_pixels_that_its_own_voxels_explain(direction, step, rng):
    rig = Rig("c-cassi", rng.random((3, 2, 4, 20, 22)), tuple(step * np.arange(4)), direction)
    video = rng.random((3, 4, 20, 22)).astype(np.float32)
    window = Capture(rig.operator().forward(video), rig).window((slice(1, 3), slice(4, 17), slice(0, 15)))
    kept = np.isfinite(window.measurements)
    assert 0.4 < kept.mean() < 1
    assert_allclose(window.rig.operator().forward(video[1:3, :, 4:17, :15])[kept], window.measurements[kept], atol=1e-5)
