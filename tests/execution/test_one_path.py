"""What holds of every job: whole or in tiles, with a rig or a sensor of one's own."""

import numpy as np
import pytest
from cases import psnr, scene, share_of
from numpy.testing import assert_array_equal

import csc4d
from csc4d import reconstruct, simulate

QUICK = {"effort": "preview", "check": False}


@pytest.mark.parametrize("frames", [1, 2])
@pytest.mark.parametrize("verb", ["reconstruct", "upscale"])
def test_a_still_or_a_pair_of_frames_is_tiled(frames, verb):
    truth, task = scene(frames, 8, 128, 144), getattr(csc4d, verb)
    job = simulate(truth, "3d-cassi") if task is reconstruct else truth.reshape(frames, 8, 64, 2, 72, 2).mean((3, 5))
    whole, tiled = (task(job, memory=share_of(job, share, task), effort="preview") for share in (2, 0.45))
    assert tiled.record["tiles"] > 2
    assert psnr(tiled.video, truth) > psnr(whole.video, truth) - 0.5


@pytest.mark.parametrize("yes", [True, np.True_])
@pytest.mark.parametrize(
    ("share", "stage"), [(2, "Recovering"), (2, "Writing"), (0.6, "Learning"), (0.6, "Recovering"), (0.6, "Writing")]
)
def test_cancelling_at_any_stage_touches_no_file(share, stage, yes, tmp_path):
    capture = simulate(scene(2, 4, 48, 96), "3d-cassi", shots=2)
    files = {"output": tmp_path / "video.npy", "save_dictionary": tmp_path / "atoms.h5"}
    for path in files.values():
        path.write_text("old")

    def callback(done, total, label):
        return label.startswith(stage) and (done > 0 or stage == "Learning") and yes

    result = reconstruct(capture, memory=share_of(capture, share), max_iterations=4, callback=callback, **files)
    assert (result.stopped, result.video.shape) == ("cancelled", capture.video_shape)
    assert {path.name: path.read_text() for path in tmp_path.glob("[!.]*")} == {"video.npy": "old", "atoms.h5": "old"}


def test_a_cancelled_encoding_writes_nothing(tmp_path):
    files = {"output": tmp_path / "codes.h5", "save_dictionary": tmp_path / "atoms.h5"}
    assert csc4d.encode(scene(2, 4, 16, 16), callback=lambda *_: np.True_, **files).stopped == "cancelled"
    assert not list(tmp_path.iterdir())


def test_a_callback_that_returns_a_count_does_not_cancel():
    assert reconstruct(simulate(scene(), "3d-cassi"), max_iterations=3, callback=lambda *_: 12).stopped != "cancelled"


class Failing:
    """A sensor that turns bad after some calls."""

    def __init__(self, sensor, calls, bad=np.nan):
        self.sensor, self.calls, self.bad, self.adjoint = sensor, calls, bad, sensor.adjoint

    def forward(self, video):
        self.calls -= 1
        return self.sensor.forward(video) + np.float32(self.bad if self.calls < 0 else 0)


@pytest.mark.parametrize("method", ["tight", "tv", "csc4d"])
def test_a_sensor_that_starts_to_return_nan_is_a_divergence_whenever_it_does(method, tmp_path):
    capture, options = simulate(scene(2, 4, 24, 24), "3d-cassi", shots=2), {"method": method, "max_iterations": 6}
    reconstruct(capture.measurements, sound := Failing(capture.rig.operator(), 10**6), **options)
    for share in (0, 0.1, 0.5, 0.9, 1):
        sensor = Failing(sound.sensor, int(share * (10**6 - sound.calls - 1)))
        with pytest.raises(csc4d.DivergenceError):
            reconstruct(capture.measurements, sensor, output=tmp_path / "video.npy", **options)
    assert not list(tmp_path.iterdir())


def test_conjugate_gradients_do_not_take_nan_for_convergence():
    capture = simulate(scene(), "3d-cassi")
    with pytest.raises(csc4d.DivergenceError):
        csc4d.prox(Failing(capture.rig.operator(), 1), capture.measurements, 0 * scene(), 0.1)


def test_a_job_keeps_the_tiles_of_another_that_writes_to_the_same_output(tmp_path):
    capture, seen = simulate(scene(2, 4, 48, 144), "3d-cassi", shots=2), []
    options = {"memory": share_of(capture, 0.45), "max_iterations": 4, "output": tmp_path / "video.npy"}
    reconstruct(capture, callback=lambda done, total, label: done == 2, **options)
    reconstruct(capture, seed=1, **options)
    resumed = reconstruct(capture, callback=lambda done, total, label: seen.append(done), **options)
    assert seen[0] == 2
    assert_array_equal(resumed.video[...], reconstruct(capture, **options | {"output": None}).video)
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("share", [2, 0.6])
def test_a_solve_starts_from_a_given_video(share):
    truth = scene(2, 4, 48, 96)
    capture = simulate(truth, "3d-cassi", shots=2)
    options = {"method": "tv", "max_iterations": 1, "memory": share_of(capture, share, method="tv"), "noise": "none"}
    cold, warm = (psnr(reconstruct(capture, start=start, **options).video, truth) for start in (None, truth))
    assert warm > cold + 10
    with pytest.raises(csc4d.InputError, match="start from has shape"):
        reconstruct(capture, start=truth[:1])


def test_a_sensor_of_ones_own_that_does_not_fit_is_refused():
    capture = simulate(scene(2, 4, 48, 96), "3d-cassi", shots=2)
    with pytest.raises(csc4d.InputError, match="cannot be cut into tiles"):
        reconstruct(capture.measurements, capture.rig.operator(), memory=share_of(capture, 0.5))
