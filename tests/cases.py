"""Small scenes, dense references and measures that several tests share."""

from functools import cache

import numpy as np

import csc4d


@cache
def scene(frames=4, bands=8, rows=40, cols=44, seed=0):
    video = csc4d.make_scene(frames, bands, rows, cols, seed=seed)[0]
    video.flags.writeable = False
    return video


def psnr(estimate, truth):
    return 10 * np.log10(np.max(truth) ** 2 / np.mean((np.asarray(estimate, float) - truth) ** 2))


def as_matrix(function, shape):
    return np.stack([function(unit.reshape(shape)).ravel() for unit in np.eye(np.prod(shape))], axis=1)
