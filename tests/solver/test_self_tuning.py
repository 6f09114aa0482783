import numpy as np
import pytest
from cases import psnr, scene

from csc4d import reconstruct, simulate
from csc4d.solver.noise import law_of_picture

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


@pytest.mark.parametrize(("sensor", "noise"), [("3d-cassi", None), ("sd-cassi", None), ("3d-cassi", "gaussian:15")])
def test_a_faint_scene_on_large_uneven_offsets_is_no_worse_than_under_tv(sensor, noise, rng):
    truth = 0.05 * scene(4, 9, 48, 48) + rng.uniform(0.3, 1, (9, 1, 1)).astype(np.float32)
    capture = simulate(truth, sensor, noise=noise)
    assert psnr(reconstruct(capture).video, truth) > psnr(reconstruct(capture, method="tv").video, truth) - 0.3


@pytest.mark.parametrize("snr", [45, 25])
def test_one_shot_meets_even_faint_noise_as_if_it_had_been_told(snr):
    truth = scene(1, 16, 64, 96)
    capture = simulate(truth, "sd-cassi", step=2, noise=f"gaussian:{snr}")
    blind, told, ignored = (
        psnr(reconstruct(capture, noise=noise, check=False).video, truth)
        for noise in ("auto", f"gaussian:{snr}", "none")
    )
    assert blind > max(told, ignored) - 0.5


@pytest.mark.parametrize("seed", range(5))
def test_the_noise_of_a_picture_is_found_and_a_clean_one_has_none(seed):
    rng, video = np.random.default_rng(seed), scene(seed=seed)
    deviation = rng.uniform(0.03, 0.3)
    assert law_of_picture(video) is None
    assert law_of_picture(video + deviation * rng.normal(size=video.shape)).deviation == pytest.approx(deviation, 0.1)
