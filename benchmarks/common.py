"""What the benchmarks share: their videos, measures and tables."""

import argparse
import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

PAPER_SIZE = (8, 16, 128, 128)


def parser(description):
    made = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    made.add_argument("videos", nargs="?", type=Path, help="a folder of videos (default: two generated scenes)")
    return made


def load_videos(folder):
    """Return the videos of a folder by name, each scaled to a peak of 1."""
    import csc4d

    if folder is None:
        return {f"scene{seed}": csc4d.make_scene(*PAPER_SIZE, seed=seed)[0] for seed in (1, 2)}
    videos = {}
    for path in sorted(Path(folder).iterdir()):
        try:
            video = np.asarray(csc4d.open_video(path).data[...], np.float32)
        except csc4d.InputError as error:
            print(f"Skipping: {error}")
        else:
            videos[path.stem] = video / video.max()
    return videos


def middle(video, size):
    """Return the video cropped to that many rows and columns."""
    top, left = (max(0, (length - size) // 2) for length in video.shape[2:])
    return np.ascontiguousarray(video[..., top : top + size, left : left + size])


def psnr(estimate, truth, peak=1.0):
    return float(10 * np.log10(peak**2 / np.mean((estimate - truth) ** 2, dtype=np.float64)))


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def measure(*words):
    """Run a command on Linux. Return its seconds, the peak resident bytes of it and its children, and its output."""
    start, peaks = time.perf_counter(), {}
    process = psutil.Popen([str(word) for word in words], stdout=subprocess.PIPE, text=True)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess, OSError):
            for member in (process, *process.children(recursive=True)):
                # The kernel's own high-water mark. That of getrusage would start from this process's.
                if mark := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{member.pid}/status").read_text()):
                    peaks[member.pid] = 1024 * int(mark[1])
        time.sleep(0.002 if time.perf_counter() - start < 0.3 else 0.03)
    seconds = time.perf_counter() - start
    if process.returncode:
        raise SystemExit(f"{words} failed.")
    return seconds, sum(peaks.values()), process.stdout.read()
