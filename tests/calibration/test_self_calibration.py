from dataclasses import replace

import numpy as np
import pytest
from cases import coarse_mask, error, psnr, scene
from numpy.testing import assert_allclose

import csc4d
from csc4d import Capture, reconstruct, simulate
from csc4d.calibration.self_calibration import self_calibrate

LARGER = (4, 8, 64, 64)
FLAWS = {"mask_shift": "0.6,-0.4,-0.3,0.3", "mask_blur": "1.1,0.8,0.6,0.7"}


def one_shot(seed=0, size=(96, 128), **options):
    truth = scene(1, 12, *size, seed)
    return truth, simulate(truth, "sd-cassi", mask=coarse_mask(*size), step=2, noise="poisson:35", seed=seed, **options)


def fitted(capture):
    return self_calibrate([capture]).rig


@pytest.mark.parametrize(
    ("sensor", "shift"),
    [("3d-cassi", (2, -1)), ("c-cassi", (-0.5, 1.5)), ("c-cassi", (9, -14)), ("sd-cassi", (-1.3, 2))],
)
def test_a_shift_is_found_to_an_eighth_of_a_pixel(sensor, shift):
    found = fitted(simulate(scene(*LARGER), sensor, mask_shift=shift, noise="gaussian:35")).aberration
    assert_allclose(found.numbers[:4], np.repeat(shift, 2), atol=0.125)
    assert_allclose(found.numbers[4:], 0, atol=0.2)


def test_shift_blur_and_dark_level_are_fitted_together_and_mend_the_picture():
    truth, capture = one_shot(**FLAWS, dark=0.5)
    result, unchecked = (reconstruct(capture, effort="preview", check=check) for check in (True, False))
    assert_allclose(result.rig.aberration.numbers[:8], [0.6, -0.3, -0.4, 0.3, 1.21, 0.36, 0.64, 0.49], atol=0.3)
    assert result.rig.dark_level == pytest.approx(0.5, rel=0.15)
    assert psnr(result.video, truth) > psnr(unchecked.video, truth) + 4
    assert "blurred by" in str(result)
    assert not unchecked.rig.aberration
    again = reconstruct(capture.measurements, result.rig, effort="preview", check=False)
    assert error(again.video, result.video) < 1e-5


def test_a_small_rotation_is_found():
    assert fitted(one_shot(mask_rotation=1.2)[1]).aberration.rotation == pytest.approx(1.2, abs=0.05)


def test_a_whole_shift_is_corrected_without_loss():
    truth = scene(*LARGER)
    capture = simulate(truth, "c-cassi")
    shifted = replace(capture, rig=replace(capture.rig, mask=np.roll(capture.rig.mask, (1, -2), axis=(3, 4))))
    result = reconstruct(shifted, effort="preview")
    assert result.record["rig"] == {"down": [-1, -1], "right": [2, 2]}
    assert psnr(result.video[..., 4:-4, 10:-10], truth[..., 4:-4, 10:-10]) > 30


def wrong_rigs():
    truth = scene(*LARGER)
    coloured, grey = simulate(truth, "c-cassi"), simulate(truth[:, :7], "sd-cassi", step=2)
    yield "--direction right", Capture(coloured.measurements, replace(coloured.rig, direction="left"))
    yield "--step 2 --bands 7", Capture(grey.measurements, replace(grey.rig, shifts=(0, 3, 6, 9, 12)))
    yield "no trace", Capture(coloured.measurements, simulate(truth, "c-cassi", seed=1).rig)
    yield "no trace", Capture(grey.measurements, simulate(truth[:, :7], "sd-cassi", step=2, seed=1).rig)
    yield "upside down", Capture(grey.measurements, replace(grey.rig, mask=grey.rig.mask[..., ::-1, :]))
    yield "transposed", Capture(grey.measurements, replace(grey.rig, mask=grey.rig.mask.mT))


@pytest.mark.parametrize("case", range(6))
def test_a_capture_that_its_rig_cannot_explain_is_refused_with_the_cause(case, tmp_path):
    advice, capture = list(wrong_rigs())[case]
    with pytest.raises(csc4d.MismatchError, match=advice):
        reconstruct(capture, output=tmp_path / "video.npy")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("sensor", ["3d-cassi", "c-cassi", "sd-cassi"])
@pytest.mark.parametrize("noise", [None, "gaussian:10", "poisson:-3"])
@pytest.mark.parametrize("kind", ["coloured", "grey", "static", "hazy", "laser", "highlight", "stars"])
def test_a_right_rig_is_left_as_it_is(sensor, noise, kind, rng):
    truth = rng.random(LARGER) if kind == "static" else scene(*LARGER).copy()
    truth += 2 * (kind == "hazy")
    if kind in ("grey", "laser"):
        truth = truth.mean(axis=1, keepdims=True) * (np.ones(8) if kind == "grey" else np.eye(8)[2])[:, None, None]
    if kind in ("highlight", "stars"):
        truth[..., *(np.s_[20:24, 20:24] if kind == "highlight" else np.s_[7::11, 7::11])] += 1000
    assert fitted(simulate(truth, sensor, noise=noise)).fitted == {}


@pytest.mark.parametrize("sensor", ["3d-cassi", "c-cassi", "sd-cassi"])
def test_noise_in_a_recorded_mask_is_not_taken_for_a_dark_level(sensor, rng):
    capture = simulate(scene(2, 16, 64, 64) + 0.3, sensor)
    recorded = np.float32(capture.rig.mask * rng.normal(1, 0.05, capture.rig.mask.shape))
    assert fitted(replace(capture, rig=replace(capture.rig, mask=recorded))).fitted == {}


@pytest.mark.parametrize("side", [2, 3, 4])
def test_a_mosaic_is_left_as_it_is(side):
    i, j = np.indices((64, 64))
    mask = np.float32([i % side * side + j % side == band for band in range(side**2)])[None, None]
    capture = simulate(scene(2, side**2, 64, 64), "3d-cassi", mask=mask, noise="gaussian:35")
    assert (found := self_calibrate([capture])).rig.fitted == {}
    assert found.doubt is None


def test_a_rig_from_one_scene_recovers_another_as_the_true_masks_do(command):
    for seed in range(2):
        one_shot(seed, (160, 192), **FLAWS, output=f"capture{seed}.h5")
    status, words, _ = command("calibrate", "capture0.h5", "-o", "rig.h5")
    assert (status, "blurred by" in words, "blurred by" in command("info", "rig.h5")[1]) == (0, True, True)
    truth, capture = one_shot(1, (160, 192), **FLAWS)
    true = csc4d.Aberration((0.6, -0.3), (-0.4, 0.3), (1.21, 0.36), (0.64, 0.49))
    ours, ideal = (
        reconstruct("capture1.h5", rig=rig, check=False, effort="preview").video
        for rig in ("rig.h5", replace(capture.rig, aberration=true))
    )
    assert psnr(ours, truth) > psnr(ideal, truth) - 1


@pytest.mark.parametrize("wrong", [np.transpose, np.flipud, lambda mask: np.rot90(mask)])
def test_calibrate_finds_the_way_up_and_the_place_on_an_uncropped_detector(command, wrong):
    for seed in range(2):
        np.save(f"raw{seed}.npy", np.pad(one_shot(seed)[1].measurements[0, 0], ((13, 30), (41, 9))) + 7)
    np.save("mask.npy", wrong(coarse_mask(96, 128)))
    words = "--sensor", "sd-cassi", "--mask", "mask.npy", "--bands", 12, "--step", 2, "--dark", 7
    assert "give --crop" in command("import", "raw0.npy", *words, "-o", "capture.h5")[2] or wrong is not np.flipud
    assert command("calibrate", "raw0.npy", "raw1.npy", *words, "-o", "rig.h5")[0] == 0
    rig, detector = csc4d.open_rig("rig.h5")
    assert (detector.crop, rig.fitted) == ((13, 109, 41, 191), {})
    assert_allclose(rig.mask[0, 0, 0], coarse_mask(96, 128))
    assert_allclose(csc4d.import_capture("raw1.npy", rig="rig.h5").measurements, one_shot(1)[1].measurements, atol=1e-5)


def test_calibrate_keeps_the_frames_that_its_captures_were_imported_with(tmp_path):
    y, mask = one_shot()[1].measurements[0, 0], coarse_mask(96, 128)
    csc4d.import_capture(y + 3, "sd-cassi", mask, bands=12, step=2, dark=3, output=tmp_path / "capture.h5")
    csc4d.calibrate(tmp_path / "capture.h5", output=tmp_path / "rig.h5")
    assert_allclose(csc4d.open_rig(tmp_path / "rig.h5")[1].dark, 3)


def test_calibrate_refuses_captures_of_different_rigs_or_without_a_pattern():
    truth = scene(*LARGER)
    with pytest.raises(csc4d.InputError, match="Capture 2 has another mask"):
        csc4d.calibrate([simulate(truth, "c-cassi", seed=seed) for seed in range(2)])
    with pytest.raises(csc4d.MismatchError, match="nothing to fit"):
        csc4d.calibrate([simulate(0 * truth, "c-cassi")])


def test_the_report_uses_the_rig_and_the_pixels_that_the_run_used(tmp_path):
    from csc4d.io.subject import open_subject
    from csc4d.reporting.maps import residual_of

    capture = simulate(scene(*LARGER), "c-cassi", mask_shift="1,0", hot_pixels=3, cosmic_rays=4, noise="gaussian:35")
    reconstruct(capture, effort="preview", output=tmp_path / "video.h5")
    subject = open_subject(tmp_path / "video.h5", capture=capture)
    for frame in range(4):
        measured, residual = residual_of(subject.video, subject.capture, frame)
        residual[subject.capture.rig.operator().gram.diagonal[frame] == 0] = 0  # no light gets there, so no fit looks
        assert np.nanmean(residual**2) < 0.025**2 * np.nanmean(measured**2)
