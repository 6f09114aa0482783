"""Small scenes, dense references and measures that several tests share."""

from functools import cache

import numpy as np
from scipy import ndimage

import csc4d
from csc4d.execution.budget import BASE_BYTES


@cache
def scene(frames=4, bands=8, rows=40, cols=44, seed=0):
    video = csc4d.make_scene(frames, bands, rows, cols, seed=seed)[0]
    video.flags.writeable = False
    return video


def psnr(estimate, truth):
    return 10 * np.log10(np.max(truth) ** 2 / np.mean((np.asarray(estimate, float) - truth) ** 2))


def as_matrix(function, shape):
    return np.stack([function(unit.reshape(shape)).ravel() for unit in np.eye(np.prod(shape))], axis=1)


def share_of(job, share, task=csc4d.reconstruct, **options):
    """Return the memory that holds that share of the job."""
    return BASE_BYTES + share * (task(job, dry_run=True, **options).memory - BASE_BYTES)


def panning(shift, frames=4, bands=6, size=48, seed=0):
    """Return a coloured texture that moves by whole pixels, and wraps around."""
    rng = np.random.default_rng(seed)
    cube = np.tensordot(rng.random((bands, 3)), ndimage.gaussian_filter(rng.random((3, size, size)), (0, 1, 1)), 1)
    return np.float32([np.roll(cube - cube.min(), np.multiply(shift, t), axis=(1, 2)) for t in range(frames)])


def error(estimate, truth):
    return np.linalg.norm(np.asarray(estimate) - truth) / np.linalg.norm(truth)


def coarse_mask(rows, cols, seed=0):
    """Return a grey mask with features 2 pixels wide, as real ones have."""
    coins = np.random.default_rng(seed).random((rows // 2, cols // 2)) < 0.5
    return ndimage.gaussian_filter(np.kron(coins, np.ones((2, 2), np.float32)), 0.45)
