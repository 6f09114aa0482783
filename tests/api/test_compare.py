import json

import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from csc4d import InputError, compare


@pytest.fixture
def pair(rng):
    truth = rng.random((2, 3, 14, 17))
    truth /= truth.max()
    estimate = truth + rng.normal(size=truth.shape) * np.array([0.003, 0.03, 0.2])[:, None, None]
    truth.flags.writeable = estimate.flags.writeable = False
    return truth, estimate


def test_each_convention_matches_scikit_image(pair):
    images = list(zip(*(video.reshape(6, 14, 17) for video in pair), strict=True))
    eight = [[np.round(np.clip(image, 0, 1) * 255).astype(np.uint8) for image in two] for two in images]
    expected = {
        "whole": peak_signal_noise_ratio(*pair, data_range=1),
        "band": np.mean([peak_signal_noise_ratio(*two, data_range=1) for two in images]),
        "band-8bit": np.mean([peak_signal_noise_ratio(*two) for two in eight]),
    }
    for convention, psnr in expected.items():
        assert compare(4095 * pair[0], 4095 * pair[1], convention=convention).psnr == pytest.approx(psnr)
    wang = {"data_range": 1, "gaussian_weights": True, "use_sample_covariance": False}
    assert compare(*pair).ssim == pytest.approx(np.mean([structural_similarity(*two, **wang) for two in images]))
    assert compare(*pair, peak=10).psnr == pytest.approx(expected["whole"] + 20)


def test_spectral_angle_by_hand():
    truth, estimate = np.array([[1, 0], [1, 0], [0, 0]]), np.array([[5, 5], [0, 0], [1, 2]])
    assert compare(truth.T[None, :, None], estimate.T[None, :, None]).spectral_angle == pytest.approx((45 + 90) / 2)


def test_unsigned_counts_do_not_wrap():
    assert compare(np.full((4, 5), 100, np.uint8), np.full((4, 5), 110, np.uint8)).psnr == pytest.approx(20)


def test_the_command_prints_its_convention_and_strict_json(pair, command):
    np.save("cube.npy", pair[0][0])
    np.save("video.npy", pair[0][:1])
    assert "over the whole array" in command("compare", "cube.npy", "video.npy")[1]
    result = json.loads(command("compare", "video.npy", "cube.npy", "--json")[1], parse_constant=pytest.fail)
    assert (result["psnr"], result["ssim"]) == (np.inf, 1)


def test_videos_that_cannot_be_compared_are_refused(pair):
    with pytest.raises(InputError, match=r"\(1, 3, 14, 17\), but the truth has \(2, 3, 14, 17\)"):
        compare(pair[0], pair[1][:1])
    with pytest.raises(InputError, match="estimate holds NaN"):
        compare(pair[0], pair[1] * np.nan)
