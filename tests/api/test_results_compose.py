"""A `Reconstruction`, or a bare array, goes wherever a video does."""

import json

import numpy as np
import pytest
from cases import psnr, scene
from numpy.testing import assert_array_equal

import csc4d

TRUTH = (2, 4, 24, 24)


@pytest.fixture(scope="module")
def capture():
    return csc4d.simulate(csc4d.Video(scene(*TRUTH), (450, 520, 590, 660), units="counts"), "c-cassi", shots=2)


@pytest.fixture(scope="module")
def result(capture):
    return csc4d.reconstruct(capture, max_iterations=8)


def test_a_result_is_short_and_knows_its_bands_and_rig(result, capture):
    assert repr(result) == "<Reconstruction (2, 4, 24, 24) by tight: out of iterations>"
    assert (result.wavelengths, result.wavelength_unit, result.units) == ((450, 520, 590, 660), "nm", "counts")
    assert_array_equal(result.rig.mask[...], capture.rig.mask)
    assert json.loads(json.dumps(result.record))["method"] == "tight"


@pytest.mark.parametrize("bare", [False, True])
def test_it_is_compared_written_and_drawn(bare, result, capture, tmp_path):
    video, truth = result.video if bare else result, scene(*TRUTH)
    comparison = csc4d.compare(truth, video)
    assert comparison.psnr == pytest.approx(psnr(result.video, truth))
    csc4d.write_video(tmp_path / "video.h5", video)
    saved = csc4d.open_video(tmp_path / "video.h5")
    assert_array_equal(saved.data[...], result.video)
    assert (saved.wavelengths, saved.record is None) == (None if bare else result.wavelengths, bare)
    assert_array_equal(csc4d.to_rgb(video), csc4d.to_rgb(saved))
    assert csc4d.info(video)["shape"] == list(TRUTH)
    for name, source in (("given.gif", video), ("saved.gif", saved)):
        csc4d.write_gif(tmp_path / name, source)
    assert (tmp_path / "given.gif").read_bytes() == (tmp_path / "saved.gif").read_bytes()
    page = csc4d.report(video, tmp_path / "report.html", truth=truth, capture=capture).read_text("utf-8")
    assert ("Held-out error" in page) is not bare
    figures = [
        csc4d.plot_spectra(video, [(3, 4)]),
        csc4d.plot_residual(video, capture),
        csc4d.plot_errors(video, truth),
        csc4d.plot_psnr(comparison, video),
        csc4d.plot_comparison(truth, {"ours": video}),
    ]
    assert_array_equal(figures[0].axes[1].lines[0].get_ydata(), result.video[0, :, 3, 4])
    assert all(figure.axes for figure in figures)


@pytest.mark.parametrize("plot", ["plot_convergence", "plot_atoms"])
def test_the_plots_of_a_run_take_the_result_and_refuse_a_bare_array(plot, result):
    draw = getattr(csc4d, plot)
    assert len(draw(result).axes) == len(draw(result.record).axes) > 0
    with pytest.raises(csc4d.InputError, match="record holds no"):
        draw(np.ones(TRUTH))
