"""Damaged inputs and unsafe outputs: one sentence, and nothing lost."""

import os
import struct
import subprocess
import sys
import tracemalloc
from pathlib import Path

import h5py
import imagecodecs
import numpy as np
import pytest
import tifffile
import zarr

from csc4d import InputError, Video, convert, open_capture, open_video, simulate, write_video
from csc4d._backend.pieces import Lazy
from csc4d.io.atomic import atomic, check_output
from csc4d.io.hdf import read_hdf, write_hdf

VIDEO = np.random.default_rng(0).integers(60000, size=(1, 6, 40, 50), dtype=np.uint16)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["v.npy", "v.npz", "v.mat", "v.h5", "v.tif", "pages.tif", "v.hdr", "v.png"])
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_truncated_file_gets_one_sentence(name, share, command):
    if name == "v.npz":
        np.savez(name, VIDEO)
    elif name == "v.png":
        imagecodecs.imwrite(name, VIDEO[0, 0])
    elif name == "pages.tif":
        tifffile.imwrite(name, VIDEO[0], compression="zlib", metadata=None)
    else:
        write_video(name, Video(VIDEO))
    damaged = Path(name.replace(".hdr", ".img"))
    os.truncate(damaged, int(share * damaged.stat().st_size))
    status, _, message = command("convert", name, "-o", "out.npy")
    assert (status, message.count("\n")) == (1, 1)
    assert damaged.name in message
    assert not Path("out.npy").exists()


def claim_terabytes(name):
    shape = (1000, 100, 10000, 10000)
    if name.endswith(".npy"):
        with Path(name).open("wb") as file:
            np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
    elif name.endswith(".h5"):
        with h5py.File(name, "w") as file:
            file.create_dataset("video", shape, "f4", chunks=True)
    elif name.endswith(".zarr"):
        zarr.create_array(name, shape=shape, dtype="f4")
    elif name.endswith(".png"):
        content = imagecodecs.png_encode(VIDEO[0, 0])
        Path(name).write_bytes(content[:16] + struct.pack(">II", 10**6, 10**6) + content[24:])
    else:
        write_video(name, Video(VIDEO))
        old, new = (
            (b"lines = 40", b"lines = 4000000000")
            if name.endswith(".hdr")
            else (struct.pack("<ii", 40, 50), struct.pack("<ii", 10**6, 10**6))
        )
        Path(name).write_bytes(Path(name).read_bytes().replace(old, new))


@pytest.mark.parametrize("name", ["v.npy", "v.h5", "v.zarr", "v.png", "v.hdr", "v.mat"])
def test_a_header_that_claims_terabytes_is_refused_without_allocating(name):
    claim_terabytes(name)
    tracemalloc.start()
    with pytest.raises(InputError, match="damaged"):
        open_video(name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**26


def test_a_lost_zarr_chunk_is_not_read_as_zeros():
    write_video("v.zarr", Video(np.ones((3, 2, 4, 5))))
    Path("v.zarr/video/c/1/0/0/0").unlink()
    with pytest.raises(InputError, match="incomplete"):
        open_video("v.zarr")


def test_pickles_and_complex_values_are_refused():
    np.save("objects.npy", np.array([[{}, {}], [{}, {}]]))
    np.save("complex.npy", np.ones((4, 5), complex))
    for name, words in (("objects.npy", "pickled"), ("complex.npy", "real numbers"), ("gone.npy", "no such file")):
        with pytest.raises(InputError, match=words):
            open_video(name)


def test_our_files_say_what_they_are():
    with write_hdf("future.h5", "capture", 99), write_hdf("hollow.h5", "capture"), write_hdf("d.h5", "dictionary"):
        np.save("v.npy", VIDEO)
    cases = {"future.h5": "version 99", "hollow.h5": "damaged", "d.h5": "a dictionary file", "v.npy": "csc4d import"}
    for name, words in cases.items():
        with pytest.raises(InputError, match=words):
            open_capture(name)
    with read_hdf("d.h5", "dictionary") as file:
        assert file.attrs["version"] == 1
    simulate(VIDEO, "sd-cassi", output="c.h5")
    with pytest.raises(InputError, match="csc4d reconstruct"):
        open_video("c.h5")


def test_an_output_that_is_an_input_or_cannot_be_written_is_refused(command):
    write_video("v.npy", Video(VIDEO))
    write_video("cube.hdr", Video(VIDEO))
    Path("link.npy").symlink_to("v.npy")
    Path("hard.npy").hardlink_to("v.npy")
    for folder in ("frames", "thesis.zarr"):
        Path(folder).mkdir()
        tifffile.imwrite(f"{folder}/f1.tif", VIDEO[0, 0])
    Path("other.img").write_text("a disk image")
    before = everything()
    pairs = [
        ("v.npy", name) for name in ("v.npy", "link.npy", "hard.npy", "no/v.h5", "v.xyz", "thesis.zarr", "other.hdr")
    ]
    for source, output in [*pairs, ("frames", "frames/f2.tif"), ("cube.img", "cube.hdr")]:
        status, _, message = command("convert", source, "-o", output)
        assert (status, message.count("\n")) == (1, 1)
    assert command("simulate", "cube.hdr", "--sensor", "sd-cassi", "-o", "cube.img")[0] == 1
    assert command("import", "v.npy", "--sensor", "cacti", "--mask", "cube.hdr", "-o", "cube.hdr")[0] == 1
    assert everything() == before


@pytest.mark.parametrize("name", ["v.zarr", "v.envi"])
def test_a_folder_is_replaced_only_while_it_holds_nothing_else(name):
    write_video(name, Video(np.ones((3, 2, 4, 5))))
    write_video(name, Video(VIDEO))
    assert open_video(name).data.shape == VIDEO.shape
    Path(name, "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        check_output(name)


@pytest.mark.parametrize("name", ["v.npy", "v.mat", "v.h5", "v.zarr", "v.tif", "v.hdr", "v.envi"])
def test_an_interrupted_write_leaves_the_old_file(name):
    def interrupt(region):
        raise KeyboardInterrupt

    write_video(name, Video(VIDEO))
    before = everything()
    with pytest.raises(KeyboardInterrupt):
        write_video(name, Video(Lazy(VIDEO.shape, VIDEO.dtype, interrupt)))
    assert everything() == before


def test_a_link_is_written_through():
    Path("link.txt").symlink_to("real.txt")
    with atomic("link.txt") as temporary:
        temporary.write_text("new")
    assert Path("link.txt").is_symlink()
    assert Path("real.txt").read_text() == "new"


FULL_DISK = """
import resource, sys, csc4d
resource.setrlimit(resource.RLIMIT_FSIZE, (15000, 15000))
for name in sys.argv[1:]:
    try:
        csc4d.convert("in.npy", name)
    except csc4d.InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_gives_a_sentence_and_loses_nothing():
    names = ["v.npy", "v.mat", "v.h5", "v.zarr", "v.tif", "v.hdr"]
    np.save("in.npy", VIDEO)
    for name in names:
        convert(VIDEO[..., :3], name)
    before = everything()
    done = subprocess.run([sys.executable, "-B", "-c", FULL_DISK, *names], capture_output=True, text=True)
    assert (done.returncode, done.stderr, done.stdout.count("disk is full")) == (0, "", len(names))
    assert everything() == before
