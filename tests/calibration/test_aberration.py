from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

import csc4d
from csc4d import Aberration, Capture, Rig
from csc4d.calibration.local_model import LocalModel, cosines
from csc4d.calibration.unknown_edges import without_unknown_edges


@pytest.mark.parametrize("seed", range(4))
def test_each_band_gets_scipys_shift_and_blur_in_any_window(seed):
    rng = np.random.default_rng(seed)
    mask, shifts, variances = rng.random((50, 90)), rng.uniform(-3, 3, (2, 2)), rng.uniform(0.5, 2, (2, 2))
    seen = Aberration.of([*shifts.ravel(), *variances.ravel(), 0, 0]).applied(mask[None, None, None], 3)
    for band, (shift, variance) in enumerate(
        zip(*(np.linspace(*ends.T, 3) for ends in (shifts, variances)), strict=True)
    ):
        expected = ndimage.gaussian_filter(ndimage.shift(mask, shift), np.sqrt(variance))
        assert_allclose(seen[0, 0, band, 12:-12, 12:-12], expected[12:-12, 12:-12], atol=2e-3)
    assert_allclose(seen[:, :, 1:, 3:20, 70:], seen[...][:, :, 1:, 3:20, 70:], atol=1e-6)


def test_a_rotation_is_clockwise_about_the_centre(rng):
    mask = ndimage.gaussian_filter(rng.random((41, 61)), 1)
    turned = Aberration(rotation=3).applied(mask[None, None, None], 2)[0, 0, 0, 8:-8, 8:-8]
    assert_allclose(turned, ndimage.rotate(mask, -3, reshape=False)[8:-8, 8:-8], atol=1e-4)


@pytest.mark.parametrize("wrong", [{"down": (np.nan, 0)}, {"tall": (0, 99)}, {"rotation": 45}, {"wide": (1,)}])
def test_an_impossible_aberration_is_refused(wrong):
    with pytest.raises(csc4d.InputError):
        Aberration(**wrong)


def test_a_moved_mask_explains_every_pixel_that_it_keeps(rng):
    wide = rng.random((1, 1, 1, 16, 18)).astype(np.float32)
    stated, true = Rig("sd-cassi", wide[..., 2:-2, 2:-2], (0, 2, 4)), Rig("sd-cassi", wide[..., 1:-3, 4:], (0, 2, 4))
    video = rng.random((1, 3, 12, 14)).astype(np.float32)
    rig = replace(stated, aberration=Aberration(down=(1, 1), right=(-2, -2)))
    y = without_unknown_edges(Capture(true.operator().forward(video), rig)).measurements[...]
    assert np.isfinite(y).mean() > 0.5
    assert_allclose(rig.operator().forward(video)[np.isfinite(y)], y[np.isfinite(y)], atol=1e-5)


def test_the_spectrum_of_a_block_is_that_of_its_dense_gaussian(rng):
    patterns = cosines(rng.random((2, 5, 256), np.float32))
    measured = patterns.sum(axis=1) + rng.normal(size=(2, 256)).astype(np.float32)
    model = LocalModel.first(measured, patterns)
    for block, spectrum in enumerate(model.fit(measured, patterns).spectra):
        own, prior = patterns[block].astype(float), model.prior(measured, patterns)[block]
        dense = own.T @ prior @ own + np.diag(model.variances[block])
        assert_allclose(spectrum, prior @ own @ np.linalg.solve(dense, measured[block]), rtol=1e-3)
