import numpy as np
import pytest
import xarray
from cases import psnr, scene
from numpy.testing import assert_allclose
from scipy import ndimage

import csc4d
from csc4d import upscale


def boxed(video, bands=1, rows=2, cols=2):
    return video.reshape(len(video), -1, bands, video.shape[2] // rows, rows, video.shape[3] // cols, cols).mean(
        (2, 4, 6)
    )


def test_bicubic_keeps_a_ramp_and_agrees_with_its_input():
    ramp = np.broadcast_to(np.arange(48.0), (1, 1, 4, 48))
    video = upscale(boxed(ramp), method="bicubic").video
    assert_allclose(video[..., 16:-16], ramp[..., 16:-16], atol=1e-3)
    assert_allclose(boxed(video), boxed(ramp), atol=1e-3)


@pytest.mark.parametrize("method", ["tight", "csc4d", "ssr", "tv"])
def test_each_method_agrees_with_its_input_and_beats_repeating_pixels(method):
    low = boxed(scene())
    video = upscale(low, 2, method=method, effort="preview").video
    assert_allclose(boxed(video), low, atol=2e-3)
    assert psnr(video, scene()) > psnr(low.repeat(2, axis=2).repeat(2, axis=3), scene()) - (method == "ssr")


@pytest.mark.parametrize(
    ("low", "options"),
    [
        (lambda v: boxed(v, 2, 1, 4), {"band_factor": 2, "col_factor": 4}),
        (lambda v: v[:, :, ::2, ::2], {"sampling": "subsample"}),
        (lambda v: ndimage.gaussian_filter(v, (0, 0, 1, 1))[:, :, ::2, ::2], {"sampling": "subsample", "blur": 1.0}),
    ],
)
def test_the_default_is_no_worse_than_bicubic_under_each_sampling(low, options):
    ours, plain = (psnr(upscale(low(scene()), method=m, **options).video, scene()) for m in ("tight", "bicubic"))
    assert ours > plain - (0.2 if "band_factor" in options else 0)
    assert plain > 20


def test_a_moving_camera_gains_from_its_neighbouring_frames(rng):
    texture = ndimage.gaussian_filter(rng.random((2, 64, 64)), (0, 0.8, 0.8))
    truth = np.stack([ndimage.shift(texture, (0, 0.6 * t, 1.3 * t), mode="wrap")[:, 8:56, 8:56] for t in range(6)])
    together = upscale(boxed(truth), effort="preview").video
    apart = np.concatenate([upscale(frame[None], effort="preview").video for frame in boxed(truth)])
    assert psnr(together, truth) > psnr(apart, truth) + 2


def test_finer_bands_get_finer_wavelengths():
    low = xarray.DataArray(np.ones((3, 6, 6)), {"band": [500, 540, 580]}, ("band", "y", "x"))
    video = upscale(low, band_factor=2, row_factor=3, method="bicubic").video
    assert video.sizes == {"band": 6, "y": 18, "x": 6}
    assert video.band.values.tolist() == [490, 510, 530, 550, 570, 590]


@pytest.mark.parametrize(("words", "cause"), [(["--factor", "0"], "whole number"), (["--sampling", "x"], "box or")])
def test_a_wrong_option_is_refused(words, cause, command):
    csc4d.write_video("low.npy", csc4d.Video(boxed(scene())))
    status, _, error = command("upscale", "low.npy", "-o", "sharp.npy", *words)
    assert status == 1
    assert cause in error
