from dataclasses import replace

import numpy as np
import pytest
from cases import psnr, scene

import csc4d
from csc4d import Capture, reconstruct, simulate
from csc4d.calibration.moved_mask import moved_mask
from csc4d.calibration.rig_check import check_rig

LARGER = (4, 8, 64, 64)


@pytest.mark.parametrize(
    ("sensor", "offset"),
    [
        ("3d-cassi", (0, 0)),
        ("3d-cassi", (2, -1)),
        ("c-cassi", (-0.5, 1.5)),
        ("sd-cassi", (0, 0)),
        ("sd-cassi", (-1.3, 2)),
    ],
)
def test_a_mask_offset_is_found_to_half_a_pixel(sensor, offset):
    truth = scene(*LARGER)
    stated = simulate(truth, sensor).rig
    capture = replace(
        simulate(truth, rig=replace(stated, mask=moved_mask(stated.mask, offset)[...]), noise="gaussian:35"), rig=stated
    )
    found = check_rig(capture).offset
    assert np.abs(np.subtract(found, offset)).max() <= (0.5 if any(offset) else 0)


def test_a_mask_offset_is_corrected_and_reported():
    truth = scene(*LARGER)
    capture = simulate(truth, "c-cassi")
    shifted = replace(capture, rig=replace(capture.rig, mask=np.roll(capture.rig.mask, (1, -2), axis=(3, 4))))
    result = reconstruct(shifted, effort="preview")
    assert result.record["settings"]["mask_offset"] == [-1, 2]
    assert "was moved" in str(result)
    assert psnr(result.video[..., 4:-4, 10:-10], truth[..., 4:-4, 10:-10]) > 30


def wrong_rigs():
    truth = scene(*LARGER)
    coloured, grey = simulate(truth, "c-cassi"), simulate(truth[:, :7], "sd-cassi", step=2)
    yield "--direction right", Capture(coloured.measurements, replace(coloured.rig, direction="left"))
    yield "--step 2 --bands 7", Capture(grey.measurements, replace(grey.rig, shifts=(0, 3, 6, 9, 12)))
    yield "no trace", Capture(coloured.measurements, simulate(truth, "c-cassi", seed=1).rig)
    yield "no trace", Capture(grey.measurements, replace(grey.rig, mask=grey.rig.mask[..., ::-1, :]))


@pytest.mark.parametrize("case", range(4))
def test_a_capture_that_its_rig_cannot_explain_is_refused(case, tmp_path):
    advice, capture = list(wrong_rigs())[case]
    with pytest.raises(csc4d.MismatchError, match=advice):
        reconstruct(capture, output=tmp_path / "video.npy")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("sensor", ["3d-cassi", "c-cassi", "sd-cassi"])
@pytest.mark.parametrize("noise", [None, "gaussian:10"])
@pytest.mark.parametrize("kind", ["coloured", "grey", "static"])
def test_a_right_rig_passes_the_check(sensor, noise, kind, rng):
    truth = {"coloured": scene(*LARGER), "grey": scene(4, 1, 64, 64).repeat(8, axis=1), "static": rng.random(LARGER)}[
        kind
    ]
    assert check_rig(simulate(truth, sensor, noise=noise)).offset == (0, 0)
