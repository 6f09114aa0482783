from dataclasses import replace

import numpy as np
import pytest
import xarray
from cases import panning, psnr, scene
from numpy.testing import assert_allclose, assert_array_equal

import csc4d
from csc4d import Capture, Rig, reconstruct, simulate

METHODS = ["tight", "csc4d", "ssr", "ssr-flow", "tv"]
QUICK = {"effort": "preview", "check": False}


@pytest.fixture(scope="module")
def capture():
    return simulate(scene(), "3d-cassi")


def test_the_default_beats_every_baseline_and_each_beats_back_projection(capture):
    scores = {method: psnr(reconstruct(capture, method=method, check=False).video, scene()) for method in METHODS}
    sensor = capture.rig.operator()
    naive = psnr(sensor.adjoint(capture.measurements / sensor.forward(np.ones_like(scene()))), scene())
    assert scores.pop("tight") > max(scores.values()) + 1
    assert min(scores.values()) > naive + 5


@pytest.mark.parametrize(
    ("sensor", "options"),
    [
        ("c-cassi", {"direction": "up", "codes": "overlapping", "shots": 3}),
        ("c-cassi", {"step": 0.6, "grey": True, "fixed": True}),
        ("sd-cassi", {"direction": "left", "shots": 4}),
    ],
)
def test_every_kind_of_aperture_is_recovered(sensor, options):
    assert psnr(reconstruct(simulate(scene(), sensor, **options), effort="preview").video, scene()) > 26


@pytest.mark.parametrize("seed", range(2))
def test_the_default_follows_motion_so_that_the_frames_of_a_pan_help_each_other(seed):
    def score(shift):
        video = panning(shift, size=64, seed=seed)
        return psnr(reconstruct(simulate(video, "3d-cassi", shots=2, seed=seed), **QUICK).video, video)

    # Both pans move the texture by more than its grain, but only the first can be followed.
    assert score((3, 4)) > score((23, 29)) + 2


@pytest.mark.parametrize("seed", range(2))
def test_the_flow_term_gains_on_a_pan(seed):
    truth = panning((1, 2), seed=seed)
    capture = simulate(truth, "3d-cassi", shots=2, seed=seed)
    plain, flowing = (psnr(reconstruct(capture, method=m, **QUICK).video, truth) for m in ("ssr", "ssr-flow"))
    assert flowing > plain + 1


def test_cacti_gives_back_its_frames_better_than_tv():
    truth = scene(8, 1, 48, 48)
    capture = simulate(truth, "cacti", frames_per_snapshot=4)
    assert psnr(reconstruct(capture).video, truth) > psnr(reconstruct(capture, method="tv").video, truth) > 22


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(1, 1, 9, 8), (2, 2, 1, 7), (1, 3, 2, 3), (3, 40, 7, 5)])
def test_tiny_and_odd_shapes_need_no_setting(method, shape, rng):
    capture = simulate(rng.random(shape), "c-cassi", shots=1)
    video = reconstruct(capture, method=method, max_iterations=6).video
    assert (video.shape, video.dtype) == (shape, np.float32)
    assert_allclose(capture.rig.operator().forward(video), capture.measurements, atol=0.05)


def test_600_bands_learn_no_more_atoms_than_16_do():
    truth = scene(1, 600, 24, 24)
    result = reconstruct(simulate(truth, "3d-cassi", shots=24), **QUICK)
    assert len(result.atoms) <= 450
    assert psnr(result.video, truth) > 25


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("level", [0, 3.5])
def test_all_zero_and_flat_input_are_valid(method, level):
    truth = np.full((2, 4, 24, 24), level, np.float32)
    assert_allclose(
        reconstruct(simulate(truth, "3d-cassi", shots=2), method=method, effort="preview").video, truth, atol=0.02
    )


@pytest.mark.parametrize("method", ["tight", "csc4d", "ssr", "tv"])
@pytest.mark.parametrize("factor", [4095, 1e-6])
def test_the_output_scales_with_the_measurements(method, factor, capture):
    plain = reconstruct(capture, method=method, **QUICK).video
    scaled = reconstruct(replace(capture, measurements=factor * capture.measurements), method=method, **QUICK).video
    assert np.linalg.norm(scaled / factor - plain) < 1e-3 * np.linalg.norm(plain)


def test_a_mask_in_counts_scales_the_output_the_other_way(capture):
    bright = Capture(capture.measurements, replace(capture.rig, mask=255 * capture.rig.mask.astype(np.uint8)))
    assert psnr(255 * reconstruct(bright, **QUICK).video, reconstruct(capture, **QUICK).video) > 55


def test_a_grey_mask_with_an_opaque_column_is_used_as_given(rng):
    mask = rng.uniform(0.005, 1, (4, 3, 8, 40, 44)).astype(np.float32)
    mask[..., 20] = 0
    rig = Rig("3d-cassi", mask, (0,) * 8)
    video = reconstruct(rig.operator().forward(scene()), rig, **QUICK).video
    assert psnr(video, scene()) > 30
    assert psnr(video[..., 20], scene()[..., 20]) > 20


def test_a_binary_mask_gives_one_result_in_any_type(capture):
    rigs = [replace(capture.rig, mask=capture.rig.mask.astype(kind)) for kind in (bool, np.uint8, np.float64)]
    first, *rest = (reconstruct(capture.measurements, rig, **QUICK).video for rig in rigs)
    assert all(psnr(video, first) > 70 for video in rest)


def test_the_values_of_pixels_that_are_left_out_cannot_change_the_result(capture, rng):
    weights = (rng.random(capture.measurements.shape) > 0.05).astype(np.float32)
    weights[2] = 0  # a dropped frame
    sensor, results = capture.rig.operator(), []
    for junk in (0, 1e30, np.nan):
        results.append(
            reconstruct(np.where(weights, capture.measurements, np.float32(junk)), sensor, weights=weights, **QUICK)
        )
    assert_array_equal(results[0].video, results[1].video)
    assert_array_equal(results[0].video, results[2].video)
    assert results[0].record["left_out_pixels"] == np.count_nonzero(weights == 0)
    assert psnr(results[0].video[0], scene()[0]) > 27
    assert psnr(results[0].video[2], scene()[2]) > 18


@pytest.mark.parametrize(
    ("method", "sensor"), [("tight", "3d-cassi"), ("tight", "sd-cassi"), ("tight", "cacti"), ("csc4d", "3d-cassi")]
)
def test_the_seed_alone_decides_the_result(method, sensor):
    from csc4d._backend.threads import use_threads

    capture = simulate(scene(bands=1 if sensor == "cacti" else 8), sensor)
    first = reconstruct(capture, method=method, seed=3, **QUICK).video
    with use_threads(3):
        assert_array_equal(reconstruct(capture, method=method, seed=3, **QUICK).video, first)
    assert not np.array_equal(reconstruct(capture, method=method, seed=4, **QUICK).video, first)


class Own:
    """Sums pairs of bands under a mask, and offers nothing but `forward` and `adjoint`."""

    def __init__(self, mask, error=1.0):
        self.mask, self.error = mask, error

    def forward(self, video):
        return (self.mask * video).reshape(4, 4, 2, 40, 44).sum(axis=2)

    def adjoint(self, measurements):
        return self.error * self.mask * measurements.repeat(2, axis=1)


def test_a_sensor_needs_only_forward_and_adjoint(rng):
    sensor = Own(rng.random(scene().shape).astype(np.float32))
    assert psnr(reconstruct(sensor.forward(scene()), sensor, effort="preview").video, scene()) > 33


def test_a_wrong_adjoint_is_refused(rng):
    sensor = Own(rng.random(scene().shape).astype(np.float32), error=2.0)
    with pytest.raises(csc4d.InputError, match="adjoint"):
        reconstruct(sensor.forward(scene()), sensor)


def test_divergence_is_an_error_and_leaves_no_file(capture, tmp_path, monkeypatch):
    from csc4d.methods.protocol import DataTerm

    monkeypatch.setattr(DataTerm, "prox", lambda self, guess, *_: 10 * guess)
    with pytest.raises(csc4d.DivergenceError, match="diverged"):
        reconstruct(capture, output=tmp_path / "video.npy", **QUICK)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("method", METHODS)
def test_the_result_says_why_it_stopped(method, capture):
    def stop(**options):
        result = reconstruct(capture, method=method, check=False, noise="none", **options)
        return result.stopped, result.record["iterations"]

    assert stop(max_iterations=7, tolerance=0) == ("out of iterations", 7)
    reason, iterations = stop(max_iterations=40, tolerance=0.9)
    assert (reason, iterations < 40) == ("converged", True)
    assert stop(callback=lambda done, total, label: done == 3) == ("cancelled", 3)


@pytest.mark.parametrize("method", ["tight", "csc4d"])
def test_a_saved_dictionary_is_reused_frozen_or_as_a_start(method, capture, tmp_path):
    path = tmp_path / "atoms.h5"
    first = reconstruct(capture, method=method, save_dictionary=path, **QUICK)
    assert_allclose(csc4d.open_dictionary(path), first.atoms)
    frozen, started = (reconstruct(capture, method=method, dictionary=path, freeze=f, **QUICK) for f in (True, False))

    def likeness(result):
        flat = [atoms.reshape(len(atoms), -1) for atoms in (result.atoms, first.atoms)]
        return np.abs(flat[0] @ flat[1].T).max(axis=1).min()

    assert likeness(frozen) > 0.9999 > likeness(started)
    assert psnr(frozen.video, scene()) > psnr(first.video, scene()) - 1


def test_xarray_comes_back_as_xarray(capture):
    rig = replace(capture.rig, wavelengths=tuple(range(400, 720, 40)))
    measured = xarray.DataArray(capture.measurements, dims=("frame", "shot", "row", "col")).transpose("row", "col", ...)
    video = reconstruct(measured, rig, **QUICK).video
    assert video.band.values.tolist() == list(rig.wavelengths)
    assert psnr(video.transpose("frame", "band", "row", "col").values, scene()) > 28


def test_a_side_camera_of_unknown_gain_sharpens_a_one_shot_capture():
    truth = scene(1, 8, 48, 48)
    both = simulate(truth, "sd-cassi", side="grey")
    result = reconstruct(replace(both, side=37 * both.side), **QUICK)
    assert np.sum(result.record["side_camera"]["response"]) == pytest.approx(37, rel=0.03)
    assert psnr(result.video, truth) > psnr(reconstruct(replace(both, side=None), **QUICK).video, truth) + 2


def test_an_rgb_side_camera_starts_the_papers_dictionary():
    both = simulate(scene(2, 8, 24, 24), "sd-cassi", side="rgb")
    aided, alone = (reconstruct(c, method="csc4d", max_iterations=10).video for c in (both, replace(both, side=None)))
    assert psnr(aided, scene(2, 8, 24, 24)) > psnr(alone, scene(2, 8, 24, 24)) + 3


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["-o", "missing/video.npy"], "does not exist"),
        (["-o", "capture.h5"], "would overwrite"),
        (["-o", "video.txt"], "must end in"),
        ([], "-o"),
        (["-o", "v.npy", "--method", "best"], "choose one of"),
        (["-o", "v.npy", "--method", "bicubic"], "only upscales"),
        (["-o", "v.npy", "--max-iterations", "0"], "between"),
        (["-o", "v.npy", "--noise", "loud"], "gaussian:20"),
        (["-o", "v.npy", "--freeze"], "no dictionary"),
        (["-o", "v.npy", "--dictionary", "capture.h5"], "not a csc4d dictionary"),
        (["-o", "v.npy", "--method", "tv", "--save-dictionary", "d.h5"], "no dictionary to save"),
        (["-o", "v.npy", "--method", "csc4d", "--atom-shape", "9,9,9,9"], "do not fit"),
        (["-o", "v.npy", "--memory", "2"], "with a unit"),
        (["-o", "v.npy", "--memory", "10MB"], "needs at least"),
        (["-o", "v.npy", "--device", "nowhere"], "PyTorch"),
    ],
)
def test_a_mistake_gets_one_sentence_before_the_solve(words, cause, capture, command, tmp_path, monkeypatch):
    csc4d.write_capture("capture.h5", capture)
    monkeypatch.setattr("csc4d.solver.solve.iterate", lambda *_, **__: pytest.fail("The solve began."))
    status, _, error = command("reconstruct", "capture.h5", *words)
    assert (status, error.count("\n")) == (1, 1)
    assert cause in error
    assert [path.name for path in tmp_path.iterdir()] == ["capture.h5"]


def test_the_command_reports_held_out_error_and_never_a_psnr(capture, command):
    csc4d.write_capture("capture.h5", capture)
    status, printed, _ = command("reconstruct", "capture.h5", "--effort", "Preview", "-o", "video.mat")
    video = csc4d.open_video("video.mat")
    assert status == 0
    assert f"{100 * video.record['held_out_error']:.3g}%" in printed
    assert "PSNR" not in printed
    assert psnr(video.data[...], scene()) > 28
