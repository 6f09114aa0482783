"""Arrays that are read or computed only when a piece is asked for, and ways to cut them into pieces."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from csc4d._backend.arrays import Region, Shape, Source
from csc4d.errors import InputError

PIECE_BYTES = 16 * 2**20

Callback: TypeAlias = Callable[[int, int, str], object]
"""Told of progress, as ``callback(done, total, label)``. Returning True cancels a solve."""


def cancels(answer: Any) -> bool:
    """Say whether a callback's answer is True, from any array library. A count, as `write` returns, is not."""
    return "bool" in str(getattr(answer, "dtype", type(answer))) and bool(answer)


@dataclass(frozen=True, eq=False)
class Lazy:
    """A `Source` made from ``read(region)``, which gets one plain, non-empty ``slice(start, stop)`` per axis."""

    shape: Shape
    dtype: np.dtype
    read: Callable[[Region], Any]

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    def __getitem__(self, subscript: Any) -> np.ndarray:
        items = list(subscript) if isinstance(subscript, tuple) else [subscript]
        at = next((i for i, item in enumerate(items) if item is ...), len(items))
        items[at : at + 1] = [slice(None)] * (self.ndim - len(items) + (at < len(items)))
        if len(items) != self.ndim:
            raise IndexError(f"Too many indices for an array of shape {self.shape}.")
        region: list[slice] = []
        within: list[Any] = []
        for item, size in zip(items, self.shape, strict=True):
            if isinstance(item, slice) and item.step in (None, 1):
                start, stop, _ = item.indices(size)
                region.append(slice(start, max(start, stop)))
                within.append(slice(None))
                continue
            picked = np.arange(size)[item]
            first, last = (int(picked.min()), int(picked.max())) if picked.size else (0, -1)
            region.append(slice(first, last + 1))
            within.append(slice(None, None, item.step) if isinstance(item, slice) else picked - first)
        shape = shape_of(tuple(region))
        block = np.empty(shape) if 0 in shape else self.read(tuple(region))
        return np.asarray(block, self.dtype)[tuple(within)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self[...], dtype, copy=copy or None)


def shape_of(region: Region) -> Shape:
    """Return the shape of the block that plain slices cut out."""
    return tuple(part.stop - part.start for part in region)


def bytes_of(source: Source) -> int:
    """Return the memory that the whole array would take."""
    return math.prod(map(int, source.shape)) * int(np.dtype(source.dtype).itemsize)


def regions(shape: Shape, itemsize: int = 4, *, whole: int = 0) -> list[Region]:
    """Cut an array into runs of at most `PIECE_BYTES`, in storage order, never cutting its last `whole` axes."""
    room, steps = PIECE_BYTES // itemsize, []
    for axis, size in enumerate(reversed(shape)):
        steps.append(size if axis < whole else max(1, min(size, room)))
        room //= size
    cuts = [
        [slice(start, min(start + step, size)) for start in range(0, size, step)]
        for size, step in zip(shape, reversed(steps), strict=True)
    ]
    return list(itertools.product(*cuts))


def pieces(source: Source, *, whole: int = 0) -> Iterator[tuple[Region, np.ndarray]]:
    """Yield each of the array's `regions` with its contiguous values."""
    for region in regions(source.shape, max(np.dtype(source.dtype).itemsize, 4), whole=whole):
        yield region, np.ascontiguousarray(source[region])


def watched(source: Source, callback: Callback | None, label: str) -> Source:
    """Return the same array, which tells `callback` how much of it has been read."""
    if callback is None:
        return source
    done, total = 0, math.prod(source.shape)

    def read(region: Region) -> Any:
        nonlocal done
        block = source[region]
        done += math.prod(shape_of(region))
        callback(min(done, total), total, label)
        return block

    return Lazy(source.shape, np.dtype(source.dtype), read)


def arranged(source: Source, have: Sequence[object], want: Sequence[object]) -> Source:
    """Reorder the axes named `have` as `want`. Those missing from either list have size one."""
    if tuple(have) == tuple(want):
        return source
    shape = tuple(source.shape[have.index(name)] if name in have else 1 for name in want)
    order = [have.index(name) for name in want if name in have] + [i for i, name in enumerate(have) if name not in want]
    if isinstance(source, np.ndarray):
        return source.transpose(order).reshape(shape)

    def read(region: Region) -> np.ndarray:
        block = source[tuple(region[want.index(name)] if name in want else slice(0, 1) for name in have)]
        return np.transpose(block, order).reshape(shape_of(region))

    return Lazy(shape, np.dtype(source.dtype), read)


def stacked(count: int, shape: Shape, dtype: Any, item: Callable[[int], Source]) -> Lazy:
    """Return the array whose entries along a new first axis are ``item(0)`` to ``item(count - 1)``."""

    def read(region: Region) -> np.ndarray:
        block = np.empty(shape_of(region), dtype)
        for at, index in enumerate(range(region[0].start, region[0].stop)):
            block[at] = item(index)[region[1:]]
        return block

    return Lazy((count, *shape), np.dtype(dtype), read)


def in_turn(exposures: Source, frames: int, shots: int, first: int = 0, cycle: int = 0) -> Lazy:
    """Regroup ``(frame, shot, ...)`` exposures, in their order in time from the `first`, repeating after a `cycle`."""
    own, cycle = exposures.shape[1], cycle or exposures.shape[0] * exposures.shape[1]

    def read(region: Region) -> np.ndarray:
        block = np.empty(shape_of(region), exposures.dtype)
        for frame, shot in np.ndindex(block.shape[:2]):
            turn = first + (region[0].start + frame) * shots + region[1].start + shot
            block[frame, shot] = exposures[*divmod(turn % cycle, own), *region[2:]]
        return block

    return Lazy((frames, shots, *exposures.shape[2:]), np.dtype(exposures.dtype), read)


def finite(source: Source, name: str, dtype: Any = np.float32) -> Lazy:
    """Return the array as floats. Reading NaN or infinity from it is an error, in which it is called `name`."""

    def read(region: Region) -> np.ndarray:
        with np.errstate(over="ignore"):
            values = np.asarray(source[region], dtype)
        if not np.isfinite(values).all():
            raise InputError(f"{name} holds NaN or infinite values. Fill or crop them first.")
        return values

    return Lazy(tuple(source.shape), np.dtype(dtype), read)
