import numpy as np
import pytest
from cases import error, scene, share_of
from scipy import ndimage, stats

import csc4d
from csc4d import reconstruct, simulate

pytestmark = pytest.mark.estimates


def rank(result, truth):
    actual, claimed = np.mean((result.video - truth) ** 2, axis=1), np.asarray(result.uncertainty) ** 2
    return stats.spearmanr(*(ndimage.gaussian_filter(m, (0, 2, 2)).ravel() for m in (actual, claimed)))[0]


@pytest.mark.parametrize("mapped", [False, True])
@pytest.mark.parametrize(
    ("sensor", "noise"), [("3d-cassi", None), ("c-cassi", "gaussian:20"), ("sd-cassi", "poisson:30")]
)
def test_the_estimated_error_is_within_3_db(sensor, noise, mapped):
    truth = scene(3, 8, *[56 if mapped else 96] * 2, seed=4)  # the default looks at only a third of it
    result = reconstruct(simulate(truth, sensor, noise=noise), uncertainty=mapped)
    assert abs(20 * np.log10(result.estimated_error / error(result.video, truth))) < 3
    assert "Estimated error" in str(result)
    assert not result.warnings
    if mapped:
        assert rank(result, truth) > 0.65
        size = np.sqrt(np.mean(result.uncertainty**2) / np.mean(result.video**2))
        assert size == pytest.approx(result.estimated_error, rel=1e-3)
    else:
        assert result.uncertainty is None


def test_a_tiled_run_writes_its_map_beside_the_video(tmp_path):
    truth = scene(2, 6, 64, 130)
    capture = simulate(truth, "c-cassi", noise="gaussian:30")
    options = {"effort": "preview", "memory": share_of(capture, 0.7), "uncertainty": True}
    result = reconstruct(capture, output=tmp_path / "video.npy", **options)
    assert result.record["tiles"] > 1
    assert np.array_equal(np.load(tmp_path / "video-uncertainty.npy")[:, 0], result.uncertainty[...])
    assert rank(result, truth) > 0.65
    assert csc4d.info(tmp_path / "video.npy")["record"]["estimated_error"] == result.estimated_error


def test_a_hopeless_result_says_so_and_why():
    result = reconstruct(simulate(scene(1, 12, 48, 48), "sd-cassi", noise="gaussian:3"), effort="preview")
    assert "Do not trust this result" in str(result)
    assert "dB SNR" in " ".join(result.warnings)


def test_the_estimate_does_not_depend_on_the_units():
    truth = scene(2, 6, 32, 32)
    results = [
        reconstruct(simulate(unit * truth, "c-cassi"), max_iterations=6, uncertainty=True) for unit in (1e-25, 1e25)
    ]
    assert results[0].estimated_error == pytest.approx(results[1].estimated_error, rel=0.01)
    np.testing.assert_allclose(1e25 * results[0].uncertainty, 1e-25 * results[1].uncertainty, rtol=0.05)
