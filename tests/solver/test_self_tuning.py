from dataclasses import replace

import numpy as np
import pytest
from cases import psnr, scene

import csc4d
from csc4d import Capture, reconstruct, simulate
from csc4d.calibration.moved_mask import moved_mask
from csc4d.calibration.rig_check import check_rig

LARGER = (4, 8, 64, 64)


@pytest.mark.parametrize("noise", ["gaussian:10", "gaussian:20", "poisson:18"])
def test_the_noise_is_found_from_the_measurements(noise):
    result = reconstruct(simulate(scene(*LARGER), "3d-cassi", noise=noise), effort="preview")
    kind, snr = noise.split(":")
    assert result.record["noise"]["kind"] == kind
    assert result.record["noise"]["snr_db"] == pytest.approx(int(snr), abs=1.5)


@pytest.mark.parametrize("method", ["tight", "tv", "ssr"])
def test_the_chosen_strength_is_near_the_best_and_far_better_than_ignoring_the_noise(method):
    capture = simulate(scene(), "3d-cassi", noise="gaussian:15")

    def score(**options):
        return psnr(reconstruct(capture, method=method, check=False, **options).video, scene())

    blind = score()
    assert blind > max(score(strength=0.5), score(strength=2), score(noise="gaussian:15")) - 0.5
    assert blind > score(noise="none") + 2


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


@pytest.mark.parametrize(("bands", "noise"), [(16, None), (16, "gaussian:25"), (32, None)])
def test_a_small_object_with_a_rare_spectrum_survives_nearly_as_well_as_under_tv(bands, noise):
    background = scene(4, bands, 48, 48)
    rare = np.zeros_like(background)
    rare[2, :, 20:24, 30:34] = 0.6 * np.exp(-((np.arange(bands) - 0.4 * bands) ** 2))[:, None, None]
    capture = simulate(background + rare, "3d-cassi", noise=noise)
    kept = {
        m: np.vdot(reconstruct(capture, method=m).video - background, rare) / np.vdot(rare, rare)
        for m in ("tight", "tv")
    }
    # A flat square is the best case of tv. benchmarks/hard_cases.py tabulates the gap that remains.
    assert kept["tight"] > max(0.6, kept["tv"] - 0.1)


@pytest.mark.parametrize(
    ("sensor", "offset"),
    [
        ("3d-cassi", (0, 0)),
        ("3d-cassi", (2, -1)),
        ("c-cassi", (-0.5, 1.5)),
        ("sd-cassi", (0, 0)),
        ("sd-cassi", (-1.3, 2)),
    ],
)
def test_a_mask_offset_is_found_to_half_a_pixel(sensor, offset):
    truth = scene(*LARGER)
    stated = simulate(truth, sensor).rig
    capture = replace(
        simulate(truth, rig=replace(stated, mask=moved_mask(stated.mask, offset)[...]), noise="gaussian:35"), rig=stated
    )
    found = check_rig(capture).offset
    assert np.abs(np.subtract(found, offset)).max() <= (0.5 if any(offset) else 0)


def test_a_mask_offset_is_corrected_and_reported():
    truth = scene(*LARGER)
    capture = simulate(truth, "c-cassi")
    shifted = replace(capture, rig=replace(capture.rig, mask=np.roll(capture.rig.mask, (1, -2), axis=(3, 4))))
    result = reconstruct(shifted, effort="preview")
    assert result.record["settings"]["mask_offset"] == [-1, 2]
    assert "was moved" in str(result)
    assert psnr(result.video[..., 4:-4, 10:-10], truth[..., 4:-4, 10:-10]) > 30


def wrong_rigs():
    truth = scene(*LARGER)
    coloured, grey = simulate(truth, "c-cassi"), simulate(truth[:, :7], "sd-cassi", step=2)
    yield "--direction right", Capture(coloured.measurements, replace(coloured.rig, direction="left"))
    yield "--step 2 --bands 7", Capture(grey.measurements, replace(grey.rig, shifts=(0, 3, 6, 9, 12)))
    yield "no trace", Capture(coloured.measurements, simulate(truth, "c-cassi", seed=1).rig)
    yield "no trace", Capture(grey.measurements, replace(grey.rig, mask=grey.rig.mask[..., ::-1, :]))


@pytest.mark.parametrize("case", range(4))
def test_a_capture_that_its_rig_cannot_explain_is_refused(case, tmp_path):
    advice, capture = list(wrong_rigs())[case]
    with pytest.raises(csc4d.MismatchError, match=advice):
        reconstruct(capture, output=tmp_path / "video.npy")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("sensor", ["3d-cassi", "c-cassi", "sd-cassi"])
@pytest.mark.parametrize("noise", [None, "gaussian:10"])
@pytest.mark.parametrize("kind", ["coloured", "grey", "static"])
def test_a_right_rig_passes_the_check(sensor, noise, kind, rng):
    truth = {"coloured": scene(*LARGER), "grey": scene(4, 1, 64, 64).repeat(8, axis=1), "static": rng.random(LARGER)}[
        kind
    ]
    assert check_rig(simulate(truth, sensor, noise=noise)).offset == (0, 0)


@pytest.mark.parametrize(("sensor", "noise"), [("3d-cassi", None), ("sd-cassi", None), ("3d-cassi", "gaussian:15")])
def test_a_faint_scene_on_large_uneven_offsets_is_no_worse_than_under_tv(sensor, noise, rng):
    truth = 0.05 * scene(4, 9, 48, 48) + rng.uniform(0.3, 1, (9, 1, 1)).astype(np.float32)
    capture = simulate(truth, sensor, noise=noise)
    assert psnr(reconstruct(capture).video, truth) > psnr(reconstruct(capture, method="tv").video, truth) - 0.3
