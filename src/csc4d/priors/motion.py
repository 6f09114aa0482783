"""Block matching, which lets patches follow what moves."""

import numpy as np

from csc4d._backend.jit import kernel
from csc4d._backend.threads import parallel

CELL = 4
"""Each cell of this many pixels a side has one motion, matched over 3 x 3 cells."""

_RADIUS = 10


def still(frames: int, rows: int, cols: int) -> np.ndarray:
    """Return no motion, as ``(to the next or previous frame, frame, cell row, cell col, down or right)``."""
    return np.zeros((2, frames, -(-rows // CELL), -(-cols // CELL), 2), np.int64)


def match_blocks(grey: np.ndarray, margin: float) -> np.ndarray:
    """Return the whole-pixel motion of a ``(frame, row, col)`` video.

    A cell counts as moving only if that lowers its mean absolute difference by a fifth, and by `margin` more.
    """
    motion = still(*grey.shape)
    rest = [(0, 0), *[(0, -size % CELL) for size in grey.shape[1:]]]
    grey = np.pad(grey.astype(np.float32), rest, mode="edge")
    wide = np.pad(grey, [(0, 0), (_RADIUS, _RADIUS), (_RADIUS, _RADIUS)], mode="edge")
    pairs = [(0, t, t + 1) for t in range(len(grey) - 1)] + [(1, t, t - 1) for t in range(1, len(grey))]
    rows, cols = motion.shape[2:4]

    def match(pair: tuple[int, int, int]) -> None:
        way, frame, other = pair
        scratch = [np.full((rows, cols), np.inf), np.zeros((rows + 2, cols + 2)), np.zeros(cols * CELL)]
        _match(grey[frame], wide[other], 9 * CELL**2 * margin, motion[way, frame], *map(np.float32, scratch))

    parallel(match, pairs)
    return motion


@kernel
def _match(
    frame: np.ndarray,
    other: np.ndarray,
    margin: float,
    motion: np.ndarray,
    best: np.ndarray,
    cells: np.ndarray,
    line: np.ndarray,
) -> None:
    rows, cols = motion.shape[:2]
    for down in range(-_RADIUS, _RADIUS + 1):
        for right in range(-_RADIUS, _RADIUS + 1):
            for i in range(rows):
                line[:] = 0
                for row in range(i * CELL, (i + 1) * CELL):
                    here, there = frame[row], other[row + _RADIUS + down, _RADIUS + right :]
                    for col in range(len(line)):
                        line[col] += abs(here[col] - there[col])
                for j in range(cols):
                    total = np.float32(0)
                    for k in range(CELL):
                        total += line[j * CELL + k]
                    cells[i + 1, j + 1] = total
            moved = abs(down) + abs(right)
            factor, extra = (1.2 + 0.005 * moved, margin) if moved else (1.0, 0.0)
            for i in range(rows):
                for j in range(cols + 2):
                    line[j] = cells[i, j] + cells[i + 1, j] + cells[i + 2, j]
                for j in range(cols):
                    cost = (line[j] + line[j + 1] + line[j + 2]) * factor + extra
                    if cost < best[i, j]:
                        best[i, j], motion[i, j, 0], motion[i, j, 1] = cost, down, right
