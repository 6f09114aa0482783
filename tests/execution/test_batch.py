import csv
from pathlib import Path

import numpy as np
import pytest
from cases import scene

import csc4d

pytestmark = pytest.mark.estimates
WORDS = "--rig", "rig.h5", "--each", "--max-iterations", 3, "-o", "out"


@pytest.fixture
def files(command):
    for name, seed in (("a", 0), ("=b", 1)):
        capture = csc4d.simulate(scene(1, 4, 32, 32, seed), "sd-cassi")
        np.save(f"{name}.npy", capture.measurements[0, 0])
    csc4d.write_rig("rig.h5", capture.rig)
    Path("bad.npy").write_text("not an array")
    return "a.npy", "bad.npy", "=b.npy"


def summary():
    with Path("out/summary.csv").open(encoding="utf-8-sig") as table:
        return list(csv.DictReader(table))


def times():
    return {path.name: path.stat().st_mtime_ns for path in Path("out").glob("*.h5")}


def test_one_bad_file_stops_no_other_and_the_same_command_does_only_what_is_left(command, files):
    status, _, message = command("reconstruct", *files, *WORDS)
    assert (status, "1 of 3 files failed" in message) == (1, True)
    rows = summary()
    assert [(row["file"], row["status"]) for row in rows] == [
        ("a.npy", "done"),
        ("bad.npy", "failed"),
        ("'=b.npy", "done"),
    ]
    assert "Cannot read bad.npy" in rows[1]["message"]
    alone = csc4d.reconstruct("a.npy", rig="rig.h5", max_iterations=3)
    assert np.array_equal(csc4d.open_video("out/a.h5").data[...], alone.video)

    before = times()
    np.save("bad.npy", np.load("a.npy"))
    np.save("=b.npy", 2 * np.load("=b.npy"))
    assert command("reconstruct", *files, *WORDS)[0] == 0
    assert [name for name, time in sorted(times().items()) if time != before.get(name)] == ["=b.h5", "bad.h5"]
    assert summary()[0] == rows[0]
    assert command("reconstruct", "a.npy", *WORDS, "--strength", 2)[0] == 0
    assert times()["a.h5"] != before["a.h5"]


def test_a_cancelled_batch_lists_what_is_waiting(files):
    rows = csc4d.reconstruct(
        files[::2], rig="rig.h5", each=True, output="out", callback=lambda *told: "2 of" in told[2]
    )
    assert [row["status"] for row in rows] == [row["status"] for row in summary()] == ["done", "waiting"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("a.npy", "=b.npy", "-o", "x.h5"), "Add --each"),
        (("a.npy", "sub/A.npy", *WORDS), "would all be written"),
        (("a.npy", *WORDS, "--effort", "hard"), "Unknown effort"),
        (("a.npy", *WORDS, "--rig", "a.npy"), "not a csc4d rig"),
        (("rig.h5", "--each", "-o", "."), "would overwrite"),
    ],
)
def test_a_batch_that_cannot_work_is_refused_at_once(command, files, words, cause):
    status, _, message = command("reconstruct", *words)
    assert (status, cause in message, Path("out").exists()) == (1, True, False)
