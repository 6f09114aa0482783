"""Time reading and writing a video in each format, beside the library that the format rests on.

    python benchmarks/files.py [--frames 16] [--repeats 5]

Each figure is the best of the repeats, in one process, with the libraries imported and the page cache warm.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import hdf5storage
import numpy as np
import scipy.io
import tifffile
import zarr
from spectral.io import envi

import csc4d
from csc4d.io.formats import matlab


def write_h5(path: Path, video: np.ndarray) -> None:
    with h5py.File(path, "w") as file:
        file["video"] = video


def read_h5(path: Path) -> np.ndarray:
    with h5py.File(path) as file:
        return file["video"][...]


def write_envi(path: Path, video: np.ndarray) -> None:
    path.mkdir()
    for index, frame in enumerate(video):
        envi.save_image(str(path / f"{index:04}.hdr"), frame.transpose(1, 2, 0), interleave="bsq")


def read_envi(path: Path) -> np.ndarray:
    return np.stack([envi.open(header).open_memmap(interleave="source") for header in sorted(path.glob("*.hdr"))])


def in_matlab_order(save: Callable, **options: object) -> Callable:
    return lambda path, video: save(str(path), {"video": video.transpose(2, 3, 1, 0)}, **options)


# name: (suffix, the library's writer, the library's reader)
FORMATS: dict[str, tuple[str, Callable, Callable]] = {
    "NumPy": (".npy", np.save, np.load),
    "MATLAB v5": (".mat", in_matlab_order(scipy.io.savemat), scipy.io.loadmat),
    "MATLAB v7.3": (
        ".mat",
        in_matlab_order(hdf5storage.savemat, compress=False),
        lambda path: hdf5storage.loadmat(str(path)),
    ),
    "HDF5": (".h5", write_h5, read_h5),
    "Zarr": (
        ".zarr",
        lambda path, video: zarr.create_array(path, data=video, chunks=(1, *video.shape[1:])),
        lambda path: zarr.open_array(path)[...],
    ),
    "TIFF": (".tif", lambda path, video: tifffile.imwrite(path, video, photometric="minisblack"), tifffile.imread),
    "ENVI": (".envi", write_envi, read_envi),
}


def seconds(action: Callable, *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def once(suffix: str, write: Callable, read: Callable, video: np.ndarray) -> tuple[float, float]:
    folder = Path(tempfile.mkdtemp())
    try:
        return seconds(write, folder / f"v{suffix}", video), seconds(read, folder / f"v{suffix}")
    finally:
        shutil.rmtree(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--frames", type=int, default=16)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    video = np.random.default_rng(0).random((options.frames, 28, 256, 256), np.float32)
    ours = (
        lambda path, video: csc4d.write_video(path, csc4d.Video(video)),
        lambda path: csc4d.open_video(path).data[...],
    )
    print(f"{video.shape} float32, {video.nbytes / 1e6:.0f} MB\n")
    print("| Format | Write, ms | Library | Ratio | Read, ms | Library | Ratio |\n|---|---|---|---|---|---|---|")
    for name, (suffix, *library) in FORMATS.items():
        matlab.V5_BYTES = 2**31 if name == "MATLAB v5" else 0
        times = np.min([[once(suffix, *way, video) for way in (ours, library)] for _ in range(options.repeats)], axis=0)
        print(
            f"| {name} |", *(f"{1e3 * mine:.0f} | {1e3 * other:.0f} | {mine / other:.2f} |" for mine, other in times.T)
        )


if __name__ == "__main__":
    main()
