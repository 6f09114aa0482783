from dataclasses import replace

import numpy as np
import pytest
from cases import error, psnr, scene
from scipy import fft, ndimage

import csc4d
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


def quick(capture, **options):
    return reconstruct(capture, effort="preview", **options)


@pytest.mark.parametrize("sensor", ["3d-cassi", "c-cassi", "sd-cassi"])
def test_cosmic_rays_are_left_out(sensor):
    truth = scene(2, 8, 48, 48)
    captures = [simulate(truth, sensor, noise="gaussian:35", cosmic_rays=count) for count in (0, 6)]
    struck = (captures[0].measurements != captures[1].measurements) & (captures[0].rig.operator().gram.diagonal > 0)
    clean, hit = map(quick, captures)
    assert (clean.record["cosmic_rays"], hit.record["outliers"]["rays"]) == (0, np.argwhere(struck).tolist())
    assert psnr(hit.video, truth) > psnr(clean.video, truth) - 1


def test_the_track_of_a_ray_is_left_out():
    capture = simulate(scene(), "3d-cassi", noise="gaussian:35")
    capture.measurements[2, 1, 20, 18:21] += 40
    assert quick(capture).record["outliers"]["rays"] == [[2, 1, 20, col] for col in (18, 19, 20)]


@pytest.mark.parametrize("codes", ["complementary", "overlapping"])
def test_stars_are_kept(codes, rng):
    stars = np.zeros((4, 8, 48, 48), np.float32)
    stars[..., 7::11, 7::11] = rng.uniform(0.5, 1, (4, 4))
    stars = ndimage.gaussian_filter(stars, 0.5, axes=(2, 3))
    result = quick(simulate(stars + 0.02, "3d-cassi", codes=codes, noise="gaussian:30"))
    assert result.record["hot_pixels"] == result.record["cosmic_rays"] == 0
    assert np.vdot(result.video - 0.02, stars) > 0.85 * np.vdot(stars, stars)


def test_measurements_that_are_not_an_image_have_no_outliers(rng):
    chosen = np.float32(rng.random((1, 6, 32, 32)) < 0.5)
    chosen[..., :4, :4] = 1

    class Cosines:
        gram = csc4d.Gram(chosen)

        def forward(self, x):
            return chosen * fft.dctn(x, axes=(2, 3), norm="ortho")

        def adjoint(self, y):
            return fft.idctn(chosen * y, axes=(2, 3), norm="ortho")

    record = reconstruct(Cosines().forward(scene(1, 6, 32, 32)), Cosines(), max_iterations=4).record
    assert record["hot_pixels"] == record["cosmic_rays"] == 0


@pytest.mark.parametrize("method", ["tight", "csc4d", "tv"])
def test_a_clipped_pixel_is_a_lower_bound(method):
    truth = scene(2, 8, 32, 32).copy()
    truth[..., 12:18, 12:18] += 8
    capture = simulate(truth, "3d-cassi", saturation=6)
    clipped = np.isnan(capture.measurements)
    assert 0 < clipped.sum() == np.sum(capture.at_least == 6)
    result = quick(capture, method=method)
    assert np.median(capture.rig.operator().forward(result.video)[clipped]) > 0.9 * 6
    assert "clipped" in result.warnings[-1]


@pytest.mark.parametrize(("unit", "kind"), [(1, np.uint16), (16, np.uint16), (1 / 4095, np.float32)])
def test_the_clipping_level_is_found(unit, kind, rng):
    capture = simulate(scene(), "c-cassi")
    counts = rng.poisson(capture.measurements * 4095 / np.percentile(capture.measurements, 97))
    clipped, whole = (
        csc4d.import_capture((raw * unit).astype(kind), rig=capture.rig)
        for raw in (np.minimum(counts, 4095), counts // 2)
    )
    assert np.array_equal(np.isfinite(clipped.at_least), counts >= 4095)
    assert whole.at_least is None


def test_a_flat_white_scene_is_not_taken_for_clipping():
    capture = simulate(np.ones((2, 8, 32, 32)), "sd-cassi")
    assert csc4d.import_capture(capture.measurements, rig=capture.rig).at_least is None


@pytest.mark.parametrize("loud", [[5, 6, 7], [1, 3, 5, 7]])
def test_frames_of_other_noise_are_tuned_apart(loud):
    truth = scene(8, 8, 40, 40)
    capture, noisy = (simulate(truth, "c-cassi", noise=noise) for noise in ("gaussian:40", "gaussian:10"))
    capture.measurements[loud] = noisy.measurements[loud]
    result = quick(capture)
    assert "tuned apart" in str(result)
    for frames in loud, np.delete(np.arange(8), loud):
        alone = quick(csc4d.Capture(capture.measurements[frames], replace(capture.rig, mask=capture.rig.mask[frames])))
        assert error(result.video[frames], truth[frames]) < 1.12 * error(alone.video, truth[frames])


@pytest.mark.parametrize("sensor", ["c-cassi", "sd-cassi"])
@pytest.mark.parametrize("noise", [None, "gaussian:30"])
def test_a_black_frame_stays_black_and_spoils_no_other(sensor, noise):
    truth = scene(6, 8, 40, 40)
    dark = truth * np.float32([1, 1, 0, 1, 1, 1])[:, None, None, None]
    result, usual, lit = *(quick(simulate(v, sensor, noise=noise)).video for v in (dark, truth)), [0, 1, 3, 4, 5]
    assert np.linalg.norm(result[2]) < 0.04 * np.linalg.norm(truth[2])
    assert error(result[lit], truth[lit]) < 1.35 * error(usual[lit], truth[lit])


@pytest.mark.parametrize("crop", ["3:43,5:56", " [3:43, 5:56] ", (slice(3, 43), slice(5, 56)), (3, 43, 5, 56)])
def test_a_crop_applies_to_the_measurements_and_the_dark_frames(crop, rng):
    capture, dark = simulate(scene(), "c-cassi"), rng.random((50, 60))
    raw = np.pad(capture.measurements, ((0, 0), (0, 0), (3, 7), (5, 4))) + dark
    found = csc4d.import_capture(raw, rig=capture.rig, crop=crop, dark=dark)
    np.testing.assert_allclose(found.measurements, capture.measurements, atol=1e-5)


@pytest.mark.parametrize("crop", ["3:43", "43:3,5:56", "-3:43,5:56", "0:40,100:151"])
def test_a_bad_crop_is_refused(crop):
    capture = simulate(scene(), "c-cassi")
    with pytest.raises(csc4d.InputError, match="--crop"):
        csc4d.import_capture(np.ones((4, 2, 50, 60)), rig=capture.rig, crop=crop)
