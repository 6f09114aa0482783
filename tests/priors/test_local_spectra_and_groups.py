"""Local spectra and patch groups, against loops over single patches with library transforms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.fft import dctn, idctn

from csc4d.priors.groups import PatchGroups, shrink_groups
from csc4d.priors.local_spectra import LocalSpectra, leading_spectra
from csc4d.priors.matching import similar_patches
from csc4d.priors.motion import still
from csc4d.priors.patches import Layout
from csc4d.priors.protocol import Level


def of_few_colours(rng, count, pixels, channels, sizes):
    """Return patches whose detail lies along orthonormal spectra, with those singular values."""
    scores = rng.normal(size=(count, pixels, len(sizes)))
    u = np.linalg.qr(scores - scores.mean(axis=1, keepdims=True))[0]
    v = np.linalg.qr(rng.normal(size=(count, channels, len(sizes))))[0]
    return u * sizes @ v.mT + rng.normal(size=(count, 1, channels))


def test_leading_spectra_are_orthonormal_and_hold_the_energy_of_the_best_ones(rng):
    patches = of_few_colours(rng, 50, 30, 9, [100, 20, 4, 0.3])
    patches -= patches.mean(axis=1, keepdims=True)
    rows = leading_spectra(patches.mT @ patches, 3)
    assert_allclose(rows @ rows.mT, np.broadcast_to(np.eye(3), (50, 3, 3)), atol=1e-6)
    assert_allclose(np.sum((patches @ rows.mT) ** 2, axis=(1, 2)), 100**2 + 20**2 + 4**2, atol=0.5)


@pytest.mark.parametrize("hard", [False, True])
def test_local_shrinkage_follows_its_equations(hard, rng):
    patches, prior = of_few_colours(rng, 5, 2 * 3 * 4, 6, [30, 6]), LocalSpectra((4,), 2, 2, rank=2, hard=hard)
    frequency = np.hypot(*np.meshgrid(np.arange(3) / 3, np.arange(4) / 4, indexing="ij"))[..., None]
    for patch, shrunk in zip(patches, prior.shrink(patches.copy(), Layout(2, 6, 3, 4, 1)), strict=True):
        detail = patch - patch.mean(axis=0)
        v = leading_spectra((detail.T @ detail)[None], 2)[0]
        c = dctn((detail @ v.T).reshape(2, 3, 4, 2), axes=(0, 1, 2), norm="ortho")
        e = (c**2 / (1 + 4 * frequency)) ** (2 if hard else 1.5)
        expected = idctn(c * e / (e + 1), axes=(0, 1, 2), norm="ortho").reshape(-1, 2) @ v + patch.mean(axis=0)
        assert_allclose(shrunk, expected, atol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_at_a_vanishing_threshold_each_prior_returns_its_input(seed):
    rng = np.random.default_rng(seed)
    frames, bands, rows, cols = rng.integers([1, 1, 1, 1], [5, 5, 25, 25])
    video, root = rng.random((frames, bands, rows, cols)), rng.normal(size=(bands, bands))
    level = Level(1e-3, covariance=root @ root.T + np.eye(bands))
    local = LocalSpectra((6,), 3, 3, rank=4).denoise(video, still(frames, rows, cols), level, rng)
    assert_allclose(local, video, atol=1e-2)
    assert_allclose(PatchGroups(4, 4, 6, (1, 1), 1).denoise(video, video, level, rng), video, atol=1e-2)


def test_groups_scale_their_singular_values(rng):
    groups = 0.4 * rng.normal(size=(4, 7, 10))
    u, s, vt = np.linalg.svd(groups - groups.mean(axis=1, keepdims=True), full_matrices=False)
    expected = u * (s**5 / (s**4 + 1))[:, None] @ vt + groups.mean(axis=1, keepdims=True)
    assert_allclose(shrink_groups(groups), expected, atol=1e-9)


def test_matching_finds_what_an_exhaustive_search_does(rng):
    grey = rng.random((3, 12, 15), np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(grey, (1, 4, 5))
    places = np.ravel_multi_index(np.indices(windows.shape[:3]).reshape(3, -1), grey.shape)
    patches = windows.reshape(len(places), -1)
    nearest = np.argsort(((patches[::17, None] - patches) ** 2).sum(axis=2), axis=1)[:, :6]
    assert similar_patches(grey, places[::17], (4, 5), 6).tolist() == places[nearest].tolist()
