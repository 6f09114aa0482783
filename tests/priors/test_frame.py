"""The learned frame's parts, against loops over single patches."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from csc4d.priors.frame import first_frame, shrink
from csc4d.priors.motion import still
from csc4d.priors.patches import Layout, overlap_add, place

SHAPE, LAYOUT = (3, 2, 9, 11), Layout(frames=2, channels=2, rows=3, cols=4, stride=2)


@pytest.fixture
def corners(rng):
    return place(LAYOUT, np.zeros(SHAPE), rng.integers(-2, 3, still(3, 9, 11).shape), rng)


def pixels(corner):
    return [start + row * SHAPE[3] + col for start in corner for row in range(3) for col in range(4)]


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_overlap_add_is_the_weighted_mean_of_the_patches_over_each_pixel(library, corners, rng):
    patches, weights = rng.normal(size=(len(corners), LAYOUT.size)), rng.uniform(0.1, 1, len(corners))
    total, mass = np.zeros((3 * 9 * 11, 2)), np.zeros((3 * 9 * 11, 1))
    for corner, patch, weight in zip(corners, patches, weights, strict=True):
        for pixel, values in zip(pixels(corner), patch.reshape(-1, 2), strict=True):
            total[pixel] += weight * values
            mass[pixel] += weight
    given = map(pytest.importorskip(library).asarray, (np.float32(patches), np.float32(weights), corners))
    assert_allclose(overlap_add(*given, LAYOUT, SHAPE), total / mass, atol=1e-5)


@pytest.mark.parametrize("gate", [False, True])
def test_shrinkage_follows_its_equations(gate, corners, rng):
    video, threshold = rng.laplace(size=(3 * 9 * 11, 2)), 0.9
    atoms = np.linalg.qr(rng.normal(size=(LAYOUT.size,) * 2))[0]
    frame = first_frame(atoms, video, corners, LAYOUT, SHAPE[3], threshold)
    patches, _, learned = shrink(frame, video, corners, LAYOUT, SHAPE[3], threshold, gate, True)
    before = np.array([video[pixels(corner)].ravel() for corner in corners])
    for original, patch in zip(before, patches, strict=True):
        c = original @ atoms
        logs = np.log(np.abs(c) / threshold + 0.3) - frame.typical
        b = threshold * (np.exp(frame.typical + frame.contexts @ frame.contexts.T @ logs) - 0.3)
        soft = np.sign(c) * np.maximum(np.abs(c) - threshold**2 / np.maximum(b, 1e-9), 0)
        assert_allclose(patch @ atoms, c * b**4 / (b**4 + threshold**4) if gate else soft, atol=1e-9)
    # The new atoms are orthonormal, and map the patches nearer to their shrunk coefficients.
    assert_allclose(learned.atoms.T @ learned.atoms, np.eye(LAYOUT.size), atol=1e-9)
    old, new = (np.linalg.norm(before @ w - patches @ atoms) for w in (atoms, learned.atoms))
    assert new < old
