import numpy as np
import pytest

from csc4d import InputError, make_scene


@pytest.mark.parametrize("shape", [(1, 1, 8, 8), (3, 5, 21, 34), (2, 600, 9, 8), (200, 2, 40, 8)])
def test_any_size_is_lit_and_peaks_at_one(shape):
    video, wavelengths = make_scene(*shape)
    assert (video.shape, video.dtype, len(wavelengths)) == (shape, np.float32, shape[1])
    assert 0 < video.min() < video.max() == 1


def test_the_seed_alone_decides_the_scene():
    first, again, other = (make_scene(2, 4, 32, 32, seed)[0] for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert np.abs(first - other).mean() > 0.02


def test_objects_move_over_still_ground_and_spectra_are_varied():
    video, _ = make_scene(4, 16, 64, 64)
    change = np.abs(video[3] - video[0]).max(axis=0)
    assert (change > 0.2).mean() > 0.02
    assert change[-8:].max() == 0
    strengths = np.linalg.svd(video[0].reshape(16, -1), compute_uv=False)
    assert strengths[9] > 1e-3 * strengths[0]


def test_an_empty_scene_is_refused():
    with pytest.raises(InputError, match="at least one"):
        make_scene(frames=0)


def test_making_a_scene_leaves_the_way_numpy_prints():
    make_scene(1, 2, 8, 8)
    assert not np.get_printoptions()["legacy"]
