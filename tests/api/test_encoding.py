import h5py
import numpy as np
import pytest
from cases import psnr, scene

import csc4d

SMALL = (3, 6, 24, 22)


def test_decode_gives_back_the_psnr_that_encode_reported(command, tmp_path):
    truth = 4000 * scene(*SMALL)
    csc4d.write_video("video.h5", csc4d.Video(truth, (1, 2, 3, 4, 5, 6), "µm", "counts"))
    status, printed, _ = command("encode", "video.h5", "--psnr", "38", "-o", "codes.h5")
    assert status == command("decode", "codes.h5", "-o", "back.h5")[0] == 0
    back = csc4d.open_video("back.h5")
    assert 38 <= psnr(back.data[...], truth) < 39
    assert f"{psnr(back.data[...], truth):.2f} dB" in printed
    assert f"{(tmp_path / 'codes.h5').stat().st_size:,}" in printed
    assert (back.wavelengths, back.wavelength_unit, back.units) == ((1, 2, 3, 4, 5, 6), "µm", "counts")


def test_a_sparsity_is_met_as_the_papers_count_it():
    result = csc4d.encode(scene(*SMALL), sparsity=0.02)
    counts = np.count_nonzero(result.coded.codes.toarray(), axis=(1, 2, 3, 4))
    assert 0.014 < counts.max() / np.prod(result.coded.codes.shape[1:]) == result.sparsity <= 0.02
    assert counts.sum() == result.nonzeros


def test_a_larger_penalty_gives_fewer_codes_and_less_quality():
    light, heavy = (csc4d.encode(scene(*SMALL), penalty=penalty, max_iterations=40) for penalty in (0.01, 0.1))
    assert heavy.nonzeros < light.nonzeros
    assert heavy.psnr < light.psnr


def test_a_black_video_has_no_codes(tmp_path):
    assert csc4d.encode(np.zeros(SMALL), max_iterations=4, output=tmp_path / "codes.h5").nonzeros == 0
    assert not csc4d.decode(tmp_path / "codes.h5").any()


@pytest.mark.parametrize(("harm", "cause"), [("cut", "damaged"), ("flipped", "damaged"), ("newer", "Upgrade")])
def test_a_damaged_or_newer_file_gets_a_clear_error(harm, cause, command, tmp_path):
    path = tmp_path / "codes.h5"
    csc4d.encode(scene(*SMALL), penalty=0.02, max_iterations=10, output=path)
    with h5py.File(path, "r+") as file:
        file.attrs["version"] += harm == "newer"
        middle = file["values"].id.get_chunk_info(0).byte_offset + 20
    data = bytearray(path.read_bytes())
    data[middle] ^= harm == "flipped"
    path.write_bytes(data[: middle if harm == "cut" else None])
    status, _, error = command("decode", "codes.h5", "-o", "back.npy")
    assert (status, error.count("\n")) == (1, 1)
    assert cause in error
    assert not (tmp_path / "back.npy").exists()
