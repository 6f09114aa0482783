import io

import imageio.v3 as iio
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import csc4d
from csc4d import InputError, Video
from csc4d._backend.pieces import Lazy
from csc4d.datasets.spectra import colour_science
from csc4d.reporting.colours import choose_palette

UNEVEN = 390 + 330 * np.linspace(0, 1, 45) ** 1.4


def drawn(figure):
    """Render the figure, and return the values behind its pictures."""
    figure.savefig(io.BytesIO(), dpi=20)
    return [np.ma.filled(image.get_array(), np.nan) for axes in figure.axes for image in axes.images]


@pytest.mark.parametrize(
    ("order", "scale", "unit"),
    [(np.arange(45), 1, "nm"), (np.arange(45)[::-1], 1e-3, "µm"), (np.arange(45) * 7 % 45, 1e-3, "Micrometers")],
    ids=["rising nm", "falling µm", "shuffled"],
)
def test_true_colour_gives_the_published_colours_of_the_chart(order, scale, unit):
    published = {"blue sky": (98, 122, 157), "foliage": (87, 108, 67), "red": (175, 54, 60), "yellow": (231, 199, 31)}
    chart, nanometres = colour_science().SDS_COLOURCHECKERS["BabelColor Average"], UNEVEN[order]
    spectra = [np.interp(nanometres, chart[name].wavelengths, chart[name].values) for name in published]
    cube = np.transpose([*spectra, np.ones(45), np.ones(45)])[None, :, None]
    picture = csc4d.to_rgb(Video(4095 * cube, tuple(scale * nanometres), unit))[0]
    assert_allclose(picture[:4], list(published.values()), atol=12)  # the maker's chart differs a little from these
    assert_array_equal(picture[4], 255)


@pytest.mark.parametrize(
    ("wavelengths", "unit", "reddest"),
    [(None, "nm", 2), ((13.3, 10.3, 8.4), "µm", 0), ((700, 800, 900), "nm", 2), ((450, 550, 650), "1/cm", 2)],
)
def test_false_colour_puts_the_longest_wavelength_in_red(wavelengths, unit, reddest):
    picture = csc4d.to_rgb(Video(np.eye(3)[None, :, None], wavelengths, unit))[0]
    assert_array_equal(picture[[reddest, 1, 2 - reddest]], 255 * np.eye(3))
    assert choose_palette(3, wavelengths, unit).kind == "False colour"


def test_infrared_bands_have_no_say_in_true_colour():
    cube = np.ones((1, 6, 1, 2))
    cube[0, 4:, 0, 0] = 1e3, np.nan
    assert_array_equal(csc4d.to_rgb(Video(cube, (450, 550, 650, 800, 900, 1000))), 255)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("wavelengths", [None, (450, 550, 650)])
@pytest.mark.parametrize("value", [0, -1, 1e-20, np.nan, np.inf])
def test_a_flat_or_empty_frame_is_a_plain_picture(value, wavelengths):
    assert len(np.unique(csc4d.to_rgb(Video(np.full((1, 3, 2, 2), value), wavelengths)))) == 1


def test_one_band_is_grey_and_a_hot_pixel_does_not_darken_it():
    ramp = np.linspace(0, 1, 6400).reshape(1, 1, 80, 80)
    ramp[0, 0, 0, 0] = 1e6
    assert_allclose(csc4d.to_rgb(ramp)[40, 0], 128, atol=1)


def test_a_gif_keeps_one_exposure_for_all_frames(tmp_path):
    levels = np.array([0, 0.25, 0.5, 1])
    csc4d.write_gif(tmp_path / "a.gif", Video(levels[:, None, None, None] * np.ones((4, 1, 6, 8))))
    frames = iio.imread(tmp_path / "a.gif", index=None, mode="RGB")
    assert frames.shape == (4, 288, 384, 3)
    assert_allclose(frames[:, 0, 0, 0], 255 * levels, atol=2)


def test_a_gif_of_a_long_video_reads_few_frames(tmp_path):
    read = set()

    def ramp(region):
        read.update(range(region[0].start, region[0].stop))
        return np.full((1, 1, 2, 400), region[0].start)

    csc4d.write_gif(tmp_path / "a.gif", Video(Lazy((100_000, 1, 2, 400), np.dtype("f4"), ramp)))
    assert len(read) <= 120
    assert max(read) > 99_000


@pytest.mark.parametrize("options", [{"sensor": "c-cassi"}, {"sensor": "sd-cassi", "fixed": True}, {"sensor": "cacti"}])
def test_the_residual_is_what_was_added_to_that_frames_measurements(options, rng):
    cacti = options["sensor"] == "cacti"
    video = rng.random((24, 1, 9, 7) if cacti else (3, 8, 9, 7))
    capture = csc4d.simulate(video, **options)
    added = rng.normal(size=capture.measurements.shape[1:])
    added[0, 2, 3] = np.nan
    capture.measurements[2] += added
    assert_allclose(drawn(csc4d.plot_residual(video, capture, frame=19 if cacti else 2)), added, atol=1e-5)


def test_error_maps_match_a_hand_calculation():
    truth = np.array([[1.0, 2, 0, 1], [0, 0, 0, 0]])[None, :, None]
    estimate = np.array([[1.0, 4, 0, 0], [1, 0, 0, 0]])[None, :, None]
    error, angle = drawn(csc4d.plot_errors(estimate, truth))
    assert_allclose(error[0], np.sqrt([0.5, 2, 0, 0.5]))
    assert_allclose(angle[0], [45, 0, np.nan, 90], atol=1e-5)


def test_spectra_are_plotted_against_falling_wavelengths_and_units_stay_text(rng):
    video = Video(rng.random((2, 3, 5, 4)), (0.9, 0.6, 0.5), "µm", units=r"$\nonsense{$")
    figure = csc4d.plot_spectra(video, [(4, 1)], frame=1)
    drawn(figure)
    assert_allclose(figure.axes[1].lines[0].get_xydata().T, [(0.5, 0.6, 0.9), video.data[1, ::-1, 4, 1]], rtol=1e-6)


def test_a_comparison_has_one_exposure_and_one_error_scale(rng):
    truth = rng.random((1, 1, 6, 8))
    figure = csc4d.plot_comparison(truth, {"near": truth + 0.01, "dim": truth / 2})
    true, _, dim, near_error, _ = (image.get_array() for axes in figure.axes for image in axes.images)
    assert dim.mean() < 0.6 * true.mean()
    assert_allclose(near_error, 0.01, rtol=1e-3)
    assert figure.axes[4].images[0].get_clim() == figure.axes[5].images[0].get_clim()


def test_convergence_skips_iterations_without_a_value():
    figure = csc4d.plot_convergence({"history": {"held_out_error": [None, 0.5, None, 0.1], "cost": [None] * 4}})
    (axes,) = figure.axes
    assert axes.lines[0].get_xydata().tolist() == [[2, 0.5], [4, 0.1]]


@pytest.mark.parametrize("shape", [(1, 1, 1, 6, 6), (9, 2, 5, 3, 4)])
def test_every_frame_of_every_atom_is_drawn(shape, rng):
    pictures = drawn(csc4d.plot_atoms({"atoms": rng.normal(size=shape).tolist()}))
    assert np.shape(pictures) == (shape[0] * shape[1], *shape[3:], 3)


@pytest.mark.parametrize(
    ("plot", "words"),
    [
        (lambda video: csc4d.to_rgb(video, frame=2), "no frame 2"),
        (lambda video: csc4d.plot_spectra(video, [(0, -1)]), "no col -1"),
        (lambda video: csc4d.plot_errors(video, video[:1]), "the truth has"),
        (lambda video: csc4d.plot_comparison(video, {}), "at least one"),
        (lambda video: csc4d.plot_atoms({"atoms": None}), "no atoms"),
        (lambda video: csc4d.plot_convergence(None), "no history"),
    ],
)
def test_what_cannot_be_plotted_gets_a_sentence(plot, words):
    with pytest.raises(InputError, match=words):
        plot(np.ones((2, 3, 5, 4)))
