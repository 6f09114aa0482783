"""The `report` verb, as far as it can be checked without a browser."""

import tracemalloc

import numpy as np
import pytest

import csc4d
from csc4d._backend.pieces import Lazy


def test_without_a_truth_there_is_held_out_error_and_no_psnr(command, rng, tmp_path):
    video = csc4d.Video(rng.random((2, 3, 5, 4)), record={"held_out_error": 0.0123})
    csc4d.write_video("result.h5", video)
    csc4d.simulate(video, "3d-cassi", output="capture.h5")
    assert command("report", "result.h5", "--capture", "capture.h5", "-o", "report.html")[0] == 0
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "1.23%" in page
    assert "PSNR" not in page
    assert str(tmp_path) not in page


def test_with_a_truth_the_psnr_names_its_convention(command, tmp_path):
    np.save("truth.npy", np.ones((1, 2, 4, 5)))
    np.save("result.npy", 1 - np.ones((1, 2, 4, 5)) * np.array([0.1, 0.01])[:, None, None])
    command("report", "result.npy", "--truth", "truth.npy", "--convention", "band", "--peak", 10, "-o", "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "50.00 dB" in page
    assert "the mean of the PSNRs of each band of each frame, with a peak of 10" in page


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "record",
    [
        None,
        dict.fromkeys(["method", "stopped", "seconds", "settings", "held_out_error", "noise", "notes", "history"]),
        {"noise": {"kind": "poisson", "deviation": None}, "history": {"cost": [None], "x": None}, "atoms": []},
    ],
)
def test_any_part_of_a_record_may_be_missing(record, tmp_path):
    video = csc4d.Video(np.zeros((1, 1, 1, 1)), record=record)
    page = csc4d.report(video, tmp_path / "r.html", truth=video, capture=csc4d.simulate(video, "sd-cassi"))
    assert ">None<" not in page.read_text("utf-8")


def test_paper_size_is_whole_and_under_15_mb_even_when_nothing_compresses(rng, tmp_path):
    video, truth = rng.random((2, 8, 16, 128, 128), np.float32)
    record = {"atoms": rng.normal(size=(32, 3, 8, 8, 8)).tolist(), "history": {"cost": rng.random(300).tolist()}}
    capture = csc4d.simulate(truth, "c-cassi")
    page = csc4d.report(csc4d.Video(video, record=record), tmp_path / "r.html", truth=truth, capture=capture)
    assert page.stat().st_size < 15e6
    assert "To stay small" not in page.read_text("utf-8")


@pytest.mark.parametrize("shape", [(100_000, 4, 64, 64), (500, 600, 40, 30), (2, 1, 1300, 1100)])
def test_a_large_video_is_bounded_in_size_and_memory(shape, rng, tmp_path):
    frame = rng.random((1, *shape[1:]), np.float32)
    video = Lazy(shape, frame.dtype, lambda region: np.broadcast_to(frame, shape)[region].copy())
    csc4d.report(frame[..., :2, :2], tmp_path / "r.html")  # so that no import is counted
    tracemalloc.start()
    page = csc4d.report(video, tmp_path / "r.html", megabytes=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert page.stat().st_size <= 2e6
    assert peak < 40e6
    assert "To stay small" in page.read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("video.npy -o video.npy", "would overwrite"),
        ("video.npy -o other.npy", "ends in .html"),
        ("absent.npy -o missing/r.html", "does not exist"),
        ("absent.npy -o r.html", "no such file"),
        ("video.npy --truth other.npy -o r.html", "but the truth has (2, 3, 4, 5)"),
        ("other.npy --capture capture.h5 -o r.html", "but the capture's scene has (2, 3, 5, 4)"),
        ("video.npy --megabytes 0 -o r.html", "at least 2 MB"),
    ],
)
def test_bad_input_gets_a_sentence_and_changes_no_file(words, message, command, tmp_path):
    np.save("video.npy", np.ones((2, 3, 5, 4)))
    np.save("other.npy", np.ones((2, 3, 4, 5)))
    csc4d.simulate("video.npy", "3d-cassi", output="capture.h5")
    (tmp_path / "r.html").write_text("an older report")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, _, error = command("report", *words.split())
    assert status == 1
    assert message in error
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
