"""Scenes that a prior is tempted to erase."""

from dataclasses import replace

import numpy as np
import pytest
from cases import panning, psnr, scene
from scipy import ndimage

from csc4d import reconstruct, simulate, upscale


@pytest.mark.parametrize("contrast", [1, 0.2])
@pytest.mark.parametrize(("noise", "least"), [(None, 0.9), ("gaussian:25", 0.7)])
def test_a_small_object_with_a_spectrum_of_its_own_is_kept(contrast, noise, least):
    background = contrast * scene(4, 12, 48, 48) + (1 - contrast) / 2
    rare = np.zeros_like(background)
    rare[2, 5, 20:24, 30:34] = 0.6
    video = reconstruct(simulate(background + rare, "3d-cassi", noise=noise)).video
    assert np.vdot(video - background, rare) / np.vdot(rare, rare) >= least


def against_tv(truth, **options):
    capture = simulate(truth, "3d-cassi", **options)
    return np.subtract(*(psnr(reconstruct(capture, method=method).video, truth) for method in ("tight", "tv")))


def test_thin_lines_in_single_bands_are_no_worse_than_under_tv():
    truth = scene().copy()
    truth[:, 2, 6:34, 24] += 5
    truth[:, 5, 20, 8:36] += 5
    assert against_tv(truth, noise="gaussian:35") > -0.3


def test_a_highlight_is_neither_refused_nor_spread():
    truth = scene().copy()
    truth[..., 20:24, 20:24] += 3000 * truth.mean()
    assert against_tv(truth) > -6


@pytest.mark.parametrize("band", [6, 13])
def test_a_laser_stays_in_its_band(band):
    truth = np.zeros((1, 20, 64, 96), np.float32)
    truth[0, band] = scene(1, 1, 64, 96)[0, 0]
    video = reconstruct(simulate(truth, "sd-cassi", step=2, grey=True, noise="gaussian:34")).video
    assert video[0, band].sum() >= 0.85 * np.abs(video).sum()


@pytest.mark.parametrize("truth", [scene(3, 8, 48, 48), panning((1, 2), frames=3)], ids=["scene", "pan"])
def test_video_through_a_fixed_mask_is_no_worse_than_its_frames_alone(truth):
    capture = simulate(truth, "sd-cassi", step=2, fixed=True)
    alone = np.concatenate([reconstruct(frame[None], capture.rig, check=False).video for frame in capture.measurements])
    assert psnr(reconstruct(capture).video, truth) > psnr(alone, truth) - 0.1


def test_a_mask_that_was_measured_in_each_band_beats_the_nominal_one(rng):
    truth, nominal = scene(1, 12, 48, 64), ndimage.gaussian_filter(np.float32(rng.random((48, 64)) < 0.5), 0.5)
    actual = np.array([ndimage.shift(nominal, (t, -t), order=1, mode="nearest") for t in np.linspace(-0.6, 0.6, 12)])
    capture = simulate(truth, "sd-cassi", mask=actual[None, None], step=2, noise="gaussian:35")
    assumed = replace(capture, rig=replace(capture.rig, mask=nominal[None, None, None]))
    assert capture.rig.operator().shared_code
    assert psnr(reconstruct(capture).video, truth) > psnr(reconstruct(assumed, check=False).video, truth)


def test_upscale_finds_the_noise_by_itself(rng):
    truth = scene(4, 8, 48, 48)
    low = truth.reshape(4, 8, 24, 2, 24, 2).mean(axis=(3, 5))
    low = low + 0.1 * np.sqrt(np.mean(low**2)) * rng.normal(size=low.shape)
    blind, told = (upscale(low, noise=noise, effort="preview") for noise in ("auto", "gaussian:20"))
    assert blind.record["noise"]["snr_db"] == pytest.approx(20, abs=1.5)
    assert psnr(blind.video, truth) > psnr(told.video, truth) - 1
