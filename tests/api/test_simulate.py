import tracemalloc

import numpy as np
import pytest
import xarray
from numpy.testing import assert_allclose, assert_array_equal

from csc4d import InputError, compare, convert, import_capture, open_capture, simulate, write_rig
from csc4d._backend import pieces

VIDEO = np.random.default_rng(1).random((4, 6, 15, 13), np.float32)


@pytest.mark.parametrize("sensor", ["3d-cassi", "c-cassi", "sd-cassi"])
@pytest.mark.parametrize("design", [{}, {"codes": "overlapping", "grey": True, "fixed": True}])
def test_measurements_match_a_loop_over_bands(sensor, design):
    step = 0 if sensor == "3d-cassi" else 2
    capture = simulate(VIDEO, sensor, shots=3, step=step, **design)
    mask = np.broadcast_to(capture.rig.mask, (4, 3, 6, 15, 13))
    expected = np.zeros((4, 3, 15, 13 + 5 * step))
    for band in range(6):
        expected[..., band * step : band * step + 13] += mask[:, :, band] * VIDEO[:, None, band]
    assert_allclose(capture.measurements, expected, rtol=1e-5)
    assert capture.rig.mask.shape[:3] == (1 if design else 4, 3, 1 if sensor == "sd-cassi" else 6)


@pytest.mark.parametrize(
    ("direction", "pixel"), [("right", (2, 5)), ("left", (2, 11)), ("down", (4, 3)), ("up", (10, 3))]
)
def test_an_impulse_lands_where_the_direction_says(direction, pixel):
    video = np.zeros((1, 6, 35, 26))
    video[0, 1, 2, 3] = 1
    capture = simulate(video, "sd-cassi", mask=np.ones((35, 26)), step=2, direction=direction)
    assert np.argwhere(capture.measurements[0, 0]).tolist() == [list(pixel)]


def test_cacti_sums_coded_frames():
    capture = simulate(VIDEO[:, 0], "cacti", frames_per_snapshot=2)
    expected = (VIDEO[:, 0].reshape(2, 2, 15, 13) * capture.rig.mask[0, 0]).sum(axis=1)
    assert_allclose(capture.measurements[:, 0], expected, rtol=1e-6)
    assert capture.video_shape == (4, 1, 15, 13)


def test_codes_have_their_design():
    mask = simulate(VIDEO, "3d-cassi", shots=4).rig.mask
    assert_array_equal(mask.sum(axis=1), 1)
    assert set(np.unique(mask.sum(axis=2))) == {1, 2}
    assert not np.array_equal(mask[0], mask[1])
    assert_allclose(simulate(VIDEO, "3d-cassi", shots=4, grey=True).rig.mask.sum(axis=1), 1, rtol=1e-6)
    for grey in (False, True):
        mask = simulate(VIDEO, "3d-cassi", shots=4, transmittance=0.3, grey=grey).rig.mask
        assert mask.mean() == pytest.approx(0.3, abs=0.01)
        assert (len(np.unique(mask)) > 2) == grey


@pytest.mark.parametrize("kind", ["gaussian", "poisson"])
def test_noise_has_the_snr_asked_for(kind):
    video = VIDEO.repeat(3, axis=2) * np.float32([1, 1, 1, 9])[:, None, None, None]
    clean = simulate(video, "3d-cassi", shots=3).measurements
    noise = simulate(video, "3d-cassi", shots=3, noise=f"{kind}:20").measurements - clean
    assert 10 * np.log10(np.mean(clean**2) / np.mean(noise**2)) == pytest.approx(20, abs=0.4)
    assert noise[3].var() / noise[:3].var() == pytest.approx(9 if kind == "poisson" else 1, rel=0.2)
    assert_array_equal(simulate(0 * video, "3d-cassi", noise=f"{kind}:20").measurements, 0)


def test_the_seed_alone_decides_the_result(command, monkeypatch):
    first = simulate(VIDEO, "c-cassi", noise="poisson:25", seed=5, side="rgb")
    monkeypatch.setattr(pieces, "PIECE_BYTES", 400)
    np.save("v.npy", VIDEO)
    words = "simulate v.npy --sensor c-cassi --noise poisson:25 --seed 5 --side rgb -o c.h5"
    assert command(*words.split())[0] == 0
    again = open_capture("c.h5")
    assert_allclose(again.measurements[...], first.measurements, rtol=1e-6)
    assert_allclose(again.side[...], first.side, rtol=1e-6)
    assert not np.array_equal(simulate(VIDEO, "c-cassi", seed=6).rig.mask, first.rig.mask)


def test_side_cameras_see_the_right_bands():
    assert_allclose(simulate(VIDEO, "sd-cassi", side="grey").side[:, 0], VIDEO.mean(axis=1), rtol=1e-5)
    red = np.ones_like(VIDEO) * (np.arange(6) == 0)[:, None, None]
    side = simulate(red, "sd-cassi", side="rgb", wavelengths=[700, 640, 580, 520, 460, 400]).side
    assert side[0, 0, 0, 0] > 10 * side[0, 1, 0, 0] > 100 * side[0, 2, 0, 0]


def test_a_saved_rig_and_xarray_serve(tmp_path):
    array = xarray.DataArray(VIDEO, {"band": 400 + 50 * np.arange(6)}, ("time", "band", "y", "x"), attrs={"units": "W"})
    first = simulate(array.transpose("x", "band", "y", "time"), "sd-cassi", fixed=True, dispersion="0,.5,1,2,3.5,5")
    write_rig(tmp_path / "rig.h5", first.rig)
    assert_array_equal(simulate(VIDEO, rig=tmp_path / "rig.h5").measurements, first.measurements)
    assert (first.units, first.rig.wavelengths[-1]) == ("W", 650)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"shots": 0}, "at least one shot"),
        ({"noise": "gaussian"}, "gaussian:20"),
        ({"noise": "poisson:20", "video": -VIDEO}, "negative"),
        ({"video": np.full((1, 2, 3, 4), np.nan)}, "NaN"),
        ({"sensor": "cacti"}, "grey video"),
        ({"shots": 1, "codes": "complementary"}, "two or more"),
        ({"mask": np.ones((6, 15, 12))}, r"\(4, 6, 15, 13\)"),
        ({"mask": np.ones((4, 6, 15, 13))}, "--mask-axes"),
        ({"mask": np.ones((6, 15, 13)), "shots": 2}, "leave out --shots"),
        ({"side": "infrared"}, "grey or rgb"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_file(options, words, tmp_path):
    with pytest.raises(InputError, match=words):
        simulate(**{"video": VIDEO, "sensor": "c-cassi"} | options, output=tmp_path / "c.h5")
    assert not list(tmp_path.iterdir())


def test_four_verbs_hold_a_small_part_of_a_long_video(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 2**16)

    def peak(frames):
        np.save("v.npy", rng.random((frames, 2, 128, 128), np.float32))
        tracemalloc.start()
        convert("v.npy", "v.h5")
        simulate("v.h5", "c-cassi", shots=2, noise="gaussian:20", output="c.h5")
        import_capture("c.h5:measurements", "c-cassi", "c.h5:rig/mask", output="again.h5")
        compare("v.npy", "v.h5")
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(1)  # imports
    assert peak(30) < 1.2 * peak(3)
