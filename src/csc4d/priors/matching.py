"""The patches that look most like a given one, in its own frame and in those around it."""

import numpy as np

from csc4d._backend.jit import kernel
from csc4d._backend.lanes import LANES, load, splat, store
from csc4d._backend.threads import in_shares

_REACH = LANES  # places searched along rows and along columns: one SIMD vector
_FRAMES = 8  # frames searched


def similar_patches(grey: np.ndarray, corners: np.ndarray, extent: tuple[int, int], count: int) -> np.ndarray:
    """Return ``(patch, match)`` top left pixels, for the patches at `corners`. The first match is the patch itself."""
    frames, rows, cols = grey.shape
    window = min(frames, _FRAMES), min(rows - extent[0] + 1, _REACH), min(cols - extent[1] + 1, _REACH)
    matches = np.empty((len(corners), min(count, int(np.prod(window)))), np.int64)
    flat = np.pad(np.float32(grey).ravel(), (0, 2 * _REACH))

    def search(first: int, last: int) -> None:
        scratch = np.empty(2 * _REACH, np.float32), np.empty(matches.shape[1], np.float32)
        _search(flat, grey.shape, extent, window, corners[first:last], matches[first:last], *scratch)

    in_shares(search, len(corners))
    return matches


@kernel
def _search(
    grey: np.ndarray,
    shape: tuple[int, int, int],
    extent: tuple[int, int],
    window: tuple[int, int, int],
    corners: np.ndarray,
    matches: np.ndarray,
    line: np.ndarray,
    costs: np.ndarray,
) -> None:
    (frames, rows, cols), last = shape, len(costs) - 1
    for patch in range(len(corners)):
        corner, found = corners[patch], matches[patch]
        t = min(max(corner // (rows * cols) - window[0] // 2, 0), frames - window[0])
        r = min(max(corner // cols % rows - window[1] // 2, 0), rows - extent[0] + 1 - window[1])
        c = min(max(corner % cols - window[2] // 2, 0), cols - extent[1] + 1 - window[2])
        costs[:], found[:] = np.inf, corner
        costs[0] = -1
        for frame in range(t, t + window[0]):
            for row in range(r, r + window[1]):
                start = (frame * rows + row) * cols + c
                total = splat(np.float32(0))
                for i in range(extent[0]):
                    for j in range(extent[1]):
                        difference = load(grey[start + i * cols + j :], 0)[0] - splat(grey[corner + i * cols + j])
                        total = total + difference * difference
                store(line, 0, (total, total))
                for k in range(window[2]):
                    if line[k] < costs[last] and start + k != corner:
                        at = last
                        while costs[at - 1] > line[k]:
                            costs[at], found[at] = costs[at - 1], found[at - 1]
                            at -= 1
                        costs[at], found[at] = line[k], start + k
