import imageio.v3 as iio
import numpy as np
import pytest

import csc4d


def test_the_demos_table_agrees_with_the_files_that_it_writes(tmp_path):
    result = csc4d.demo(tmp_path / "new" / "demo", size=(3, 8, 24, 28))
    assert set(result.files.values()) == set((tmp_path / "new" / "demo").iterdir())
    truth, video = (csc4d.open_video(result.files[role]).data[...] for role in ("truth", "result"))
    psnr = -10 * np.log10(np.mean((video - truth) ** 2))
    table = {words[0]: words[1] for line in str(result).splitlines() if (words := line.split())}
    assert float(table["tight"]) == pytest.approx(psnr, abs=0.006)
    assert min(float(table[method]) for method in ("tight", "csc4d", "ssr", "tv")) > 20
    assert f"{table['tight']} dB" in result.files["report"].read_text("utf-8")
    assert len(iio.imread(result.files["animation"], index=None)) == 3


def test_a_folder_that_cannot_be_made_is_refused(command, tmp_path):
    (tmp_path / "taken").write_text("mine")
    status, _, error = command("demo", "-o", "taken")
    assert status == 1
    assert "Cannot make the folder taken" in error
    assert (tmp_path / "taken").read_text() == "mine"
