import errno
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from cases import psnr, scene, share_of
from numpy.testing import assert_allclose, assert_array_equal

import csc4d
from csc4d import reconstruct, simulate
from csc4d.execution import workspace as resume
from csc4d.execution.blend import blended
from csc4d.execution.budget import BASE_BYTES, parse_memory
from csc4d.execution.plan import make_plan
from csc4d.methods.protocol import Cost

WIDE = (4, 8, 80, 96)
QUICK = {"effort": "preview", "check": False}


@pytest.mark.parametrize("seed", range(30))
def test_any_plan_fits_its_memory_and_blends_back_to_the_whole(seed):
    rng = np.random.default_rng(seed)
    grain, reach = rng.choice([1, 1, 2, 4], 3).tolist(), (0, *rng.choice([0, 0, 7], 2).tolist())
    frames, rows, cols = (rng.integers([1, 20, 20], [40, 90, 90]) * grain).tolist()
    shape = frames, 1, rows, cols
    video, recording = rng.random(shape, np.float32), SimpleNamespace(video_shape=shape, grain=grain, reach=reach)
    memory = BASE_BYTES + max(rng.uniform(0.05, 0.6) * video.size, 12 * 80 * 80)
    plan = make_plan(recording, Cost(1, 1), memory, cores=2)
    regions = plan.regions
    assert plan.memory <= memory
    assert all(part.start % step == part.stop % step == 0 for r in regions for part, step in zip(r, grain, strict=True))
    whole = blended(plan, lambda index: video[regions[index][0], :, *regions[index][1:]])
    assert_allclose(whole[...], video, atol=1e-5)
    assert_allclose(whole[-1:, :, 5:17, 9:], video[-1:, :, 5:17, 9:], atol=1e-5)


def test_a_plan_cuts_across_the_dispersion_first():
    plan = make_plan(
        SimpleNamespace(video_shape=(4, 28, 660, 660), grain=(1, 1, 1), reach=(0, 0, 54)), Cost(100, 1), 1e9, 1
    )
    assert len(plan.starts[1]) > 4 * len(plan.starts[2])


@pytest.mark.parametrize(
    ("sensor", "direction", "method"),
    [
        ("3d-cassi", None, "tight"),
        ("c-cassi", "left", "tight"),
        ("sd-cassi", "down", "tight"),
        ("c-cassi", "up", "tv"),
        ("3d-cassi", None, "csc4d"),
    ],
)
def test_tiles_match_the_whole_and_leave_no_seam(sensor, direction, method):
    truth, options = scene(6, 8, 112, 120), {"method": method, **QUICK}
    options["effort"] = "normal" if sensor == "sd-cassi" else "preview"  # one shot is far from settled in a preview
    capture = simulate(truth, sensor, direction=direction)
    whole, tiled = (reconstruct(capture, memory=share_of(capture, s, method=method), **options) for s in (2, 0.47))
    assert (whole.record["tiles"], tiled.record["tiles"] > 2) == (1, True)
    assert psnr(tiled.video, truth) > psnr(whole.video, truth) - (1.0 if method == "csc4d" else 0.5)
    for axes in ((0, 1, 2), (0, 1, 3)):
        lines = [np.sqrt(np.mean((result.video - truth) ** 2, axis=axes)) for result in (whole, tiled)]
        assert (lines[1] < 1.6 * lines[0])[2:-2].all()  # the scene's own edges are no seam


def test_cacti_and_upscale_are_tiled_too():
    truth = scene(24, 1, 32, 32)
    capture, low = simulate(truth, "cacti", frames_per_snapshot=4), truth[:, :, ::2, ::2]
    for task, job, options in (
        (reconstruct, capture, QUICK),
        (csc4d.upscale, low, {"sampling": "subsample", "effort": "preview"}),
    ):
        whole, tiled = (task(job, memory=share_of(job, share, task), **options) for share in (2, 0.7))
        assert tiled.record["tiles"] > 1
        assert psnr(tiled.video, truth) > psnr(whole.video, truth) - 0.5


def test_a_dry_run_prints_the_plan_and_writes_nothing(command, tmp_path):
    capture = simulate(scene(*WIDE), "3d-cassi", output="capture.h5")
    status, printed, _ = command(
        "reconstruct", "capture.h5", "--dry-run", "--memory", f"{share_of(capture, 0.5) / 1e6}MB"
    )
    assert status == 0
    assert [line.split()[0] for line in printed.splitlines()] == ["Video", "Tiles", "Memory", "Time"]
    assert "at a time" in printed
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize(("text", "size"), [("2GB", 2e9), ("1.5 gib", 1.5 * 2**30), ("800m", 8e8), ("0,5GB", 5e8)])
def test_memory_is_read_as_people_type_it(text, size):
    assert parse_memory(text) == size


class Interrupted(BaseException):
    pass


def stop_at(count, seen):
    def callback(done, total, label):
        if label.startswith("Recovering"):
            seen.append(done)
            if done == count:
                raise Interrupted

    return callback


@pytest.mark.parametrize(
    ("method", "sensor", "share"),
    [
        *((method, "3d-cassi", 2) for method in ("tight", "csc4d", "tv", "ssr-flow")),
        ("tight", "3d-cassi", 0.4),
        ("tight", "sd-cassi", 2),
    ],
)
def test_a_resumed_run_equals_an_unbroken_one(method, sensor, share, tmp_path, monkeypatch):
    capture = simulate(scene(*WIDE) if share < 1 else scene(), sensor, noise="poisson:20")
    options = {"method": method, "memory": share_of(capture, share, method=method), **QUICK}
    unbroken, seen, stop = reconstruct(capture, **options).video, [], 2 if share < 1 else 16
    monkeypatch.setattr(resume, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(Interrupted):
        reconstruct(capture, output=tmp_path / "video.npy", callback=stop_at(stop, []), **options)
    assert not (tmp_path / "video.npy").exists()
    monkeypatch.undo()
    reconstruct(capture, output=tmp_path / "video.npy", callback=stop_at(-1, seen), **options)
    assert seen[0] >= stop
    assert_array_equal(np.load(tmp_path / "video.npy"), unbroken)
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("change", ["setting", "measurement", "mask", "dispersion"])
def test_a_checkpoint_of_another_job_is_never_reused(change, tmp_path, monkeypatch):
    monkeypatch.setattr(resume, "CHECKPOINT_SECONDS", 0)
    capture, options, seen = simulate(scene(), "c-cassi"), {"output": tmp_path / "video.npy", **QUICK}, []
    with pytest.raises(Interrupted):
        reconstruct(capture, callback=stop_at(3, []), **options)
    capture.measurements[-1, -1, -1, 9] += 0.01 * (change == "measurement")
    capture.rig.mask[-1, -1, -1, -1, -1] ^= change == "mask"
    capture = replace(capture, rig=replace(capture.rig, direction="left" if change == "dispersion" else "right"))
    with pytest.raises(Interrupted):
        reconstruct(capture, callback=stop_at(3, seen), strength=1 + (change == "setting"), **options)
    assert seen == [1, 2, 3]


KILLED_WHILE_SAVING = """
import os, pathlib, signal, sys
import csc4d.execution.workspace as resume
from csc4d.cli import main

resume.CHECKPOINT_SECONDS, replace, saves = 0, pathlib.Path.replace, []
def die(path, target):
    saves.append(path)
    if len(saves) == 5:
        os.truncate(path, 1000)
        os.kill(os.getpid(), signal.SIGKILL)
    return replace(path, target)
pathlib.Path.replace = die
main(sys.argv[1:])
"""


def test_a_process_killed_while_it_saves_loses_nothing(command, tmp_path):
    capture, seen = simulate(scene(), "3d-cassi", output="capture.h5"), []
    np.save("video.npy", np.arange(3))
    words = ["reconstruct", "capture.h5", "--effort", "preview", "-o", "video.npy"]
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, *words]).returncode == -9
    assert np.load("video.npy").tolist() == [0, 1, 2]
    reconstruct("capture.h5", effort="preview", output="video.npy", callback=stop_at(-1, seen))
    assert seen[0] == 5
    assert_array_equal(np.load("video.npy"), reconstruct(capture, effort="preview").video)


def test_a_full_disk_keeps_the_old_file_and_the_finished_tiles(command, monkeypatch):
    capture, seen = simulate(scene(*WIDE), "3d-cassi", output="capture.h5"), []
    options = {"memory": f"{share_of(capture, 0.6) / 1e6}MB", "max_iterations": 4}
    np.save("video.npy", np.arange(3))

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("csc4d.execution.blend.shape_of", full)
        status, _, error = command(
            "reconstruct", "capture.h5", "-o", "video.npy", "--memory", options["memory"], "--max-iterations", 4
        )
    assert (status, "disk is full" in error) == (1, True)
    assert np.load("video.npy").tolist() == [0, 1, 2]
    result = reconstruct("capture.h5", output="video.npy", callback=stop_at(-1, seen), **options)
    assert seen == [result.record["tiles"]]


def test_a_cluster_that_loses_a_worker_gives_the_local_result():
    from distributed import Client, LocalCluster

    capture = simulate(scene(*WIDE), "c-cassi")
    options = {"memory": share_of(capture, 0.33), **QUICK}
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, processes=True) as cluster:
        start = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--nthreads", "1"]
        start += ["--no-nanny", "--no-dashboard", "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
        workers = [subprocess.Popen(start, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            with Client(cluster, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=60)
            kill_one = lambda done, total, label: workers[0].kill() if done == 1 else None  # noqa: E731
            remote = reconstruct(capture, scheduler=cluster.scheduler_address, callback=kill_one, **options)
            assert [worker.poll() for worker in workers] == [-9, None]
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert remote.record["tiles"] >= 4
    assert_array_equal(remote.video, reconstruct(capture, **options).video)


@pytest.mark.parametrize(
    ("method", "sensor", "noise"),
    [
        ("tight", "c-cassi", None),
        ("tight", "c-cassi", "poisson:20"),
        ("tight", "sd-cassi", "gaussian:30"),
        pytest.param("tight", "cacti", None, marks=pytest.mark.estimates),
        ("csc4d", "c-cassi", None),
    ],
)
def test_tensors_match_numpy(method, sensor, noise):
    torch, truth = pytest.importorskip("torch"), scene(bands=1 if sensor == "cacti" else 8)
    capture = simulate(truth, sensor, noise=noise, codes="overlapping")
    # With one shot, rounding can move the iteration at which the noise is read off, and so its estimate.
    options = {"method": method, "noise": noise if noise and sensor == "sd-cassi" else "auto", **QUICK}
    tensor = reconstruct(torch.asarray(capture.measurements), capture.rig, **options).video
    assert (type(tensor), tensor.dtype) == (torch.Tensor, torch.float32)
    expected = psnr(reconstruct(capture, **options).video, truth)
    assert psnr(tensor.numpy(), truth) == pytest.approx(expected, abs=0.05)
