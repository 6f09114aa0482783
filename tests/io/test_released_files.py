"""What a release stored opens whole in every later one."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import csc4d
from csc4d.io.subject import open_subject

FOLDER = Path(__file__).parent / "release-0.1.0"
WAVELENGTHS = (450, 520, 590, 660)


@pytest.fixture(scope="module")
def expected():
    with np.load(FOLDER / "expected.npz") as arrays:
        return dict(arrays)


def assert_is_the_rig(rig, expected):
    assert (rig.sensor, rig.direction, rig.wavelength_unit) == ("c-cassi", "left", "nm")
    assert (rig.shifts, rig.response, rig.wavelengths) == ((0, 1.5, 3, 4.5), (1, 0.9, 0.8, 0.5), WAVELENGTHS)
    assert_array_equal(rig.mask[...], expected["mask"], strict=True)


def test_a_capture_opens_whole(expected):
    capture = csc4d.open_capture(FOLDER / "capture.h5")
    assert_is_the_rig(capture.rig, expected)
    assert_array_equal(capture.measurements[...], expected["measurements"], strict=True)
    assert_array_equal(capture.side[...], expected["side"])
    assert capture.units == "counts"
    assert csc4d.info(FOLDER / "capture.h5")["left_out"] == {"dropped": 0, "not finite": 0, "dead": 4, "saturated": 0}


def test_a_rig_opens_whole(expected):
    rig, calibration = csc4d.open_rig(FOLDER / "rig.h5")
    assert_is_the_rig(rig, expected)
    for name in ("dark", "flat", "dead"):
        assert_array_equal(getattr(calibration, name), expected[name])
    assert calibration.saturation == 4095


def test_a_video_opens_whole_and_its_record_is_reported(expected, tmp_path):
    video = csc4d.open_video(FOLDER / "video.h5")
    assert_array_equal(video.data[...], expected["video"], strict=True)
    assert (video.wavelengths, video.wavelength_unit, video.units) == (WAVELENGTHS, "nm", "counts")
    record = video.record
    assert (record["method"], record["stopped"], record["left_out_pixels"]) == ("csc4d", "out of iterations", 4)
    assert (record["settings"]["atom_shape"], len(record["history"]["cost"])) == ([1, 2, 3, 3], 5)
    assert_allclose(record["atoms"], expected["csc4d_atoms"], atol=1e-4)
    page = csc4d.report(video, tmp_path / "report.html", capture=FOLDER / "capture.h5").read_text("utf-8")
    assert "Learned atoms (3 shown)" in page


@pytest.mark.parametrize("method", ["tight", "csc4d"])
@pytest.mark.parametrize("sensor", ["c-cassi", "sd-cassi"])
def test_a_dictionary_opens_whole_and_still_serves_its_method(method, sensor, expected):
    path, atoms = FOLDER / f"dictionary-{method}.h5", expected[f"{method}_atoms"]
    assert_array_equal(csc4d.open_dictionary(path), atoms, strict=True)
    capture = csc4d.simulate(expected["decoded"], sensor)
    used = csc4d.reconstruct(capture, method=method, dictionary=path, freeze=True, max_iterations=4).atoms
    likeness = np.abs(used.reshape(len(used), -1) @ atoms.reshape(len(atoms), -1).T)
    assert_allclose(likeness.max(axis=0), 1, atol=1e-4)


def test_codes_decode_whole(expected, tmp_path):
    assert_allclose(csc4d.decode(FOLDER / "codes.h5", output=tmp_path / "video.h5"), expected["decoded"], atol=1e-5)
    video = csc4d.open_video(tmp_path / "video.h5")
    assert (video.wavelengths, video.units) == (WAVELENGTHS, "reflectance")
    assert video.record["settings"]["penalty"] == 0.05


def test_a_capture_and_a_rig_of_version_1_keep_all_that_they_held_in_version_2(expected, tmp_path):
    capture, (rig, calibration) = csc4d.open_capture(FOLDER / "capture.h5"), csc4d.open_rig(FOLDER / "rig.h5")
    assert (capture.at_least, capture.calibration, rig.fitted, calibration.crop) == (None, None, {}, None)
    fitted = {"down": [0.5, 1.0], "rotation": 0.25, "dark_level": 3.0, "mismatch": 0.02}
    csc4d.write_rig(tmp_path / "rig.h5", rig.with_fitted(fitted), calibration)
    csc4d.write_capture(tmp_path / "capture.h5", capture)
    rig, calibration = csc4d.open_rig(tmp_path / "rig.h5")
    assert_is_the_rig(rig, expected)
    assert (rig.fitted, calibration.saturation) == (fitted, 4095)
    assert_array_equal(csc4d.open_capture(tmp_path / "capture.h5").measurements[...], expected["measurements"])


def test_the_offset_in_a_record_of_0_1_0_moves_the_mask_of_its_report():
    video = csc4d.open_video(FOLDER / "video.h5")
    video.record["settings"]["mask_offset"] = [1.0, -0.5]
    rig = open_subject(video, capture=FOLDER / "capture.h5").capture.rig
    assert rig.fitted == {"down": [1, 1], "right": [-0.5, -0.5]}
