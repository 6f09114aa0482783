"""Tiling: its memory, its time per voxel, its cost in quality, and its speed-up on a cluster.

python benchmarks/large_jobs.py [memory] [length] [quality] [cluster]     default: all
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import PAPER_SIZE, header, measure, psnr, row

import csc4d
from csc4d.execution.budget import BASE_BYTES


def command(shape, folder, *options):
    """Return the seconds per voxel, the peak bytes and the PSNR of the command on a generated scene."""
    truth = csc4d.make_scene(*shape, seed=3)[0]
    csc4d.simulate(truth, "3d-cassi", output=folder / "capture.h5")
    seconds, peak, _ = measure("csc4d", "reconstruct", folder / "capture.h5", "-o", folder / "out.npy", *options)
    tiles, quality = csc4d.open_video(folder / "out.npy").record["tiles"], csc4d.compare(truth, folder / "out.npy").psnr
    row(" x ".join(map(str, shape)), " ".join(options), tiles, seconds, 1e6 * seconds / truth.size, peak / 1e9, quality)


def commands(folder, *jobs):
    header("Video", "Options", "Tiles", "Seconds", "µs per voxel", "Peak, GB", "PSNR, dB")
    for shape, *options in jobs:
        command(shape, folder, *options)


def memory(folder):
    commands(folder, (PAPER_SIZE,), ((64, 16, 256, 256), "--memory", "1GB"))


def length(folder):
    options = "--memory", "600MB", "--max-iterations", "8"
    commands(folder, *(((frames, 16, 128, 128), *options) for frames in (32, 320)))


def quality(folder):
    header("Sensor", "Tiles", "Whole, dB", "Tiled, dB", "Worst row or column: tiled error over whole")
    truth = csc4d.make_scene(14, 8, 160, 160, seed=3)[0]
    for sensor in ("3d-cassi", "c-cassi", "sd-cassi"):
        capture = csc4d.simulate(truth, sensor)
        need = csc4d.reconstruct(capture, dry_run=True).memory - BASE_BYTES
        whole, tiled = (csc4d.reconstruct(capture, memory=BASE_BYTES + share * need) for share in (2, 0.3))
        errors = [(result.video - truth) ** 2 for result in (whole, tiled)]
        seam = max(np.sqrt(errors[1].mean(axes) / errors[0].mean(axes)).max() for axes in ((0, 1, 2), (0, 1, 3)))
        row(sensor, tiled.record["tiles"], psnr(whole.video, truth), psnr(tiled.video, truth), float(seam))


def cluster(folder):
    from distributed import LocalCluster

    header("Single-threaded workers", "Tiles", "Seconds", "Speed-up")
    capture, times = csc4d.simulate(csc4d.make_scene(24, 8, 256, 256, seed=3)[0], "3d-cassi"), []
    for count in (1, 2):
        with LocalCluster(n_workers=count, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as local:
            start = time.perf_counter()
            result = csc4d.reconstruct(capture, effort="preview", memory="400MB", scheduler=local.scheduler_address)
            times.append(time.perf_counter() - start)
        row(count, result.record["tiles"], times[-1], times[0] / times[-1])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for part in (memory, length, quality, cluster):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(Path(name))
