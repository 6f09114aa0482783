import h5py
import numpy as np
import pytest
import scipy.io
import tifffile
import xarray
from numpy.testing import assert_allclose, assert_array_equal

from csc4d import InputError, import_capture, open_capture
from csc4d._backend import pieces


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plain(raw, **options):
    """Import (frame, row, col) counts through an open mask, and return them calibrated."""
    capture = import_capture(raw, "sd-cassi", np.ones(raw.shape[1:]), bands=1, **options)
    return capture.measurements[...][:, 0]


def forward(capture, video):
    return capture.rig.operator(video).forward(video)


def test_a_plain_mask_and_its_shifted_cube_are_the_same_camera(rng):
    mask, video = rng.random((6, 256)), rng.random((1, 32, 6, 256))
    cube, shifted = np.zeros((2, 32, 6, 318))
    for band in range(32):
        cube[band, :, 2 * band : 2 * band + 256], shifted[band, :, 2 * band : 2 * band + 256] = mask, video[0, band]
    y = (cube * shifted).sum(axis=0)
    for code, options in ((mask, {"bands": 32}), (cube, {})):
        capture = import_capture(y, "sd-cassi", code, step=2, **options)
        assert capture.video_shape == (1, 32, 6, 256)
        assert_allclose(forward(capture, video)[0, 0], y, rtol=1e-6)
    with pytest.raises(InputError, match="light outside"):
        import_capture(y, "sd-cassi", cube, step=2, direction="left")


def test_mask_types_agree_and_grey_is_kept(rng):
    binary, video = rng.random((5, 7)) < 0.5, rng.random((1, 3, 5, 7)).astype(np.float32)
    results = [
        forward(import_capture(np.ones((5, 9)), "sd-cassi", binary.astype(kind), bands=3, output="c.h5"), video)
        for kind in (bool, np.uint8, np.int64, float)
    ]
    assert_allclose(results[1:], [results[0]] * 3, rtol=1e-6)
    grey = rng.uniform(0.005, 1, (5, 7)).astype(np.float32) * (np.arange(7) != 2)
    assert_array_equal(import_capture(np.ones((5, 9)), "sd-cassi", grey, bands=3).rig.mask[0, 0, 0], grey)


def test_a_mask_of_the_wrong_size_is_refused_with_the_width_expected():
    with pytest.raises(InputError, match=r"\(660, 714\).*\(256, 256\).*310 wide"):
        import_capture(np.ones((660, 714)), "sd-cassi", np.ones((256, 256)), bands=28, step=2)
    with pytest.raises(InputError, match=r"\(8, 13\).*\(4, 8, 10\).*10 wide"):
        import_capture(np.ones((8, 13)), "3d-cassi", np.ones((4, 8, 10)))
    with pytest.raises(InputError, match=r"\(8, 13\).*\(8, 10\).*10 wide"):
        import_capture(np.ones((8, 13)), "3d-cassi", np.ones((8, 10)), bands=4)


@pytest.mark.parametrize(
    ("sensor", "measured", "mask", "expected", "video"),
    [
        ("sd-cassi", (4, 5, 9), (5, 7), (1, 1, 1), (4, 3)),
        ("sd-cassi", (2, 4, 5, 9), (4, 5, 7), (1, 4, 1), (2, 3)),
        ("sd-cassi", (4, 1, 5, 9), (4, 5, 7), (4, 1, 1), (4, 3)),
        ("sd-cassi", (2, 4, 5, 9), (2, 4, 5, 7), (2, 4, 1), (2, 3)),
        ("sd-cassi", (5, 9), (3, 5, 7), (1, 1, 3), (1, 3)),
        ("c-cassi", (2, 4, 5, 9), (4, 3, 5, 7), (1, 4, 3), (2, 3)),
        ("3d-cassi", (3, 5, 7), (3, 5, 7), (1, 1, 3), (3, 3)),
        ("3d-cassi", (2, 1, 5, 7), (2, 1, 3, 5, 7), (2, 1, 3), (2, 3)),
        ("cacti", (2, 5, 7), (4, 5, 7), (1, 1, 4), (8, 1)),
        ("cacti", (5, 7), (4, 5, 7), (1, 1, 4), (4, 1)),
    ],
)
def test_the_one_reading_that_fits_is_taken(sensor, measured, mask, expected, video):
    capture = import_capture(np.ones(measured), sensor, np.ones(mask), bands=3 if sensor == "sd-cassi" else None)
    assert (capture.rig.mask.shape, capture.video_shape) == ((*expected, 5, 7), (*video, 5, 7))


def test_several_readings_ask_for_axes():
    y, mask = np.ones((4, 5, 9)), np.ones((4, 5, 7))
    with pytest.raises(InputError, match="--axes shot,row,col --mask-axes shot,row,col"):
        import_capture(y, "sd-cassi", mask, bands=3)
    assert import_capture(y, "sd-cassi", mask, bands=3, axes="frame,row,col").video_shape == (4, 3, 5, 7)


def test_matlab_files_are_in_matlab_order(rng):
    y, mask = rng.random((2, 4, 5, 9), np.float32), rng.random((2, 4, 3, 5, 7), np.float32)
    for frames in (np.s_[...], 0):
        order = (-2, -1, *range(y[frames].ndim - 3, -1, -1)), (-2, -1, *range(mask[frames].ndim - 3, -1, -1))
        scipy.io.savemat("both.mat", {"y": y[frames].transpose(order[0]), "mask": mask[frames].transpose(order[1])})
        capture = import_capture("both.mat:y", "c-cassi", "both.mat", mask_variable="mask")
        assert_array_equal(np.squeeze(capture.measurements), y[frames])
        assert_array_equal(np.squeeze(capture.rig.mask), mask[frames])
    scipy.io.savemat("sd.mat", {"y": np.ones((5, 9, 4)), "mask": np.ones((5, 7, 4)), "cacti": np.ones((5, 7, 2))})
    assert import_capture("sd.mat:y", "sd-cassi", "sd.mat:mask", bands=3).measurements.shape == (1, 4, 5, 9)
    assert import_capture("sd.mat:cacti", "cacti", "sd.mat:mask").video_shape == (8, 1, 5, 7)


def test_xarray_names_the_axes_and_brings_wavelengths(rng):
    y = xarray.DataArray(rng.random((9, 4, 5)), dims=("x", "shot", "y"), attrs={"units": "counts"})
    mask = xarray.DataArray(np.ones((5, 7, 3, 4)), {"wavelength": [500, 520, 560]}, ("y", "x", "wavelength", "shot"))
    capture = import_capture(y, "c-cassi", mask)
    assert_allclose(capture.measurements[0], y.transpose("shot", "y", "x"), rtol=1e-6)
    assert (capture.units, capture.rig.wavelengths) == ("counts", (500, 520, 560))


def test_counts_below_the_dark_level_neither_wrap_nor_clip():
    darks = np.stack([np.full((4, 5), level, np.uint16) for level in (99, 102)])
    assert_array_equal(plain(np.full((1, 4, 5), 90, np.uint16), dark=darks), -10.5)


def test_the_flat_frame_evens_the_gain_and_finds_dead_pixels(rng):
    gain = rng.uniform(0.7, 1.3, (5, 7))
    gain[1, 2] = 0
    result = plain((10 + 50 * gain)[None], dark=np.full((5, 7), 10), flat=10 + 900 * gain)[0]
    assert_allclose(result, np.where(gain > 0, 50 * np.median(gain), np.nan), rtol=1e-5)


def test_bad_pixels_are_left_out_and_counted(command, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 64)
    raw, dead = np.full((5, 4, 6), 100.0), np.zeros((4, 6), np.uint8)
    raw[0, 0, :2], raw[1, 1, :3], raw[2], dead[3, 3] = (np.nan, np.inf), (4095, 4095, 5000), 0, 255
    np.save("y.npy", raw)
    np.save("mask.npy", np.ones((4, 5)))
    tifffile.imwrite("dead.tif", dead)
    words = "import y.npy --sensor sd-cassi --mask mask.npy --bands 2 --dead dead.tif --saturation 4095 -o c.h5"
    status, printed, _ = command(*words.split(), "--drop", "4")
    assert status == 0
    assert "56 of 120 pixels (46.67%): 48 dropped, 2 NaN, 3 dead, 3 saturated; 2 dropped frames" in printed
    out = (raw != 100) | (dead > 0) | (np.arange(5) == 4)[:, None, None]
    assert_array_equal(open_capture("c.h5").measurements[:, 0], np.where(out, np.nan, 100))


def test_blank_and_clipped_frames():
    raw = np.zeros((2, 3, 4), np.uint8)
    assert_array_equal(plain(raw), 0)
    raw[0] = [1, 2, 254, 255]
    assert_array_equal(plain(raw, keep_blank=True), np.where(raw == 255, np.nan, raw))
    with pytest.raises(InputError, match="Every pixel"):
        plain(raw, saturation=1, output="c.h5")


def test_monochromatic_captures_become_a_mask(rng):
    mask, raw = (rng.random((3, 40, 30)) < 0.5) * np.array([1, 0.5, 0.8])[:, None, None], np.full((3, 44, 30), 640.0)
    for band in range(3):
        raw[band, 4 - 2 * band : 44 - 2 * band] += 2000 * mask[band]
    options = {"step": 2, "direction": "up", "dark": np.full((44, 30), 640)}
    assert_allclose(import_capture(raw.sum(0), "sd-cassi", raw, raw_mask=True, **options).rig.mask[0, 0], mask, 1e-6)
    with pytest.raises(InputError, match="--raw-mask"):
        import_capture(raw.sum(0), "sd-cassi", raw, **options)


def test_a_saved_rig_gives_the_same_capture(command, tmp_path, rng):
    for name, shape in (("y", (2, 5, 10)), ("dark", (5, 10)), ("mask", (5, 7)), ("side", (2, 5, 7))):
        np.save(name, rng.random(shape))
    (tmp_path / "bands.csv").write_text("wavelength (nm),shift (px),response\n450,0,0.5\n500,1.25,1\n600,2.5,0.8\n")
    tables = [word for option in ("wavelengths", "dispersion", "response") for word in (f"--{option}", "bands.csv")]
    words = "import y.npy --sensor sd-cassi --mask mask.npy --dark dark.npy --saturation 0.9 --save-rig rig.h5 -o a.h5"
    assert command(*words.split(), *tables)[0] == 0
    assert command("import", "y.npy", "--rig", "rig.h5", "--side", "side.npy", "-o", "b.h5")[0] == 0
    first, second = open_capture("a.h5"), open_capture("b.h5")
    assert_array_equal(first.measurements[...], second.measurements[...])
    assert_allclose(second.side[:, 0], np.load("side.npy"), rtol=1e-6)
    rig = second.rig
    assert (rig.shifts, rig.response, rig.wavelengths) == ((0, 1.25, 2.5), (0.5, 1, 0.8), (450, 500, 600))
    assert "dark" in command("info", "rig.h5")[1]
    assert "leave out --step" in command("import", "y.npy", "--rig", "rig.h5", "--step", "0", "-o", "b.h5")[2]
    with h5py.File("b.h5") as file:
        assert (file.attrs["format"], file.attrs["version"]) == ("csc4d-capture", 2)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"bands": None}, "--bands"),
        ({"sensor": "cassi"}, "Unknown sensor"),
        ({"sensor": "3d-cassi", "step": 1}, "no dispersion"),
        ({"direction": "north"}, "Unknown direction"),
        ({"wavelengths": [450, 500]}, "--wavelengths gives 2, --bands gives 3"),
        ({"step": 1, "dispersion": [0, 1, 2]}, "not by both"),
        ({"step": np.nan}, "finite"),
        ({"mask": np.full((5, 7), np.nan)}, "NaN"),
        ({"mask": np.zeros((5, 7))}, "no light"),
        ({"dark": np.ones((5, 7))}, r"dark frame has shape \(5, 7\)"),
        ({"dark": np.ones((5, 9)), "flat": np.zeros((5, 9))}, "swapped"),
        ({"drop": [1]}, "counted from 0"),
        ({"side": np.ones((5, 9))}, "Register"),
        ({"output": "c.h5", "save_rig": "./c.h5"}, "Two outputs"),
    ],
)
def test_a_mistake_is_named(options, words):
    with pytest.raises(InputError, match=words):
        import_capture(np.ones((5, 9)), **{"sensor": "sd-cassi", "mask": np.ones((5, 7)), "bands": 3} | options)
