"""Where to cut a job so that it fits in memory, with the least work done twice."""

import itertools
import math
from dataclasses import dataclass

from csc4d._backend.arrays import Region, Shape
from csc4d.data.recording import Recording
from csc4d.errors import InputError
from csc4d.execution.budget import BASE_BYTES, size_text
from csc4d.methods.protocol import Cost

MARGINS = (0, 3, 3)
"""The ``(frame, row, col)`` voxels beside a cut, beyond the sensor's reach, that get no weight."""

_RAMPS = (2, 6, 6)  # over which one tile fades into the next
_LEAST = (6, 40, 40)  # a shorter tile has too little to learn from
_LARGEST_TILE = 5_000_000  # voxels: a larger one is no better, and loses more when a run is killed
_GOOD_TILE = 1_200_000  # below this, overlap costs more than a second tile at a time gains


@dataclass(frozen=True)
class Plan:
    """The tiles of a job.

    Attributes
    ----------
    shape
        The video's.
    starts, lengths, blind
        For frames, rows and columns: where each tile starts, the length of every tile, and how much of it beside
        a cut gets no weight.
    workers
        Tiles that run at a time on this machine.
    memory, seconds
        Estimates, for this machine's cores.
    """

    shape: Shape
    starts: tuple[tuple[int, ...], ...]
    lengths: Shape
    blind: Shape
    workers: int
    memory: float
    seconds: float

    @property
    def regions(self) -> list[Region]:
        """The ``(frame, row, col)`` region of each tile."""
        axes = [
            [slice(s, s + length) for s in starts] for starts, length in zip(self.starts, self.lengths, strict=True)
        ]
        return list(itertools.product(*axes))

    @property
    def count(self) -> int:
        """The number of tiles."""
        return math.prod(map(len, self.starts))

    def __str__(self) -> str:
        frames, rows, cols = self.lengths
        grid = " x ".join(str(len(starts)) for starts in self.starts)
        tiles = f"{self.count} ({grid}) of {frames} frames x {rows} x {cols}, {self.workers} at a time"
        time = f"{self.seconds / 60:,.0f} minutes" if self.seconds > 120 else f"{max(self.seconds, 1):.0f} s"
        return (
            f"Video   {' x '.join(map(str, self.shape))}\n"
            f"Tiles   {tiles if self.count > 1 else 'none: the job fits in memory'}\n"
            f"Memory  about {size_text(self.memory)}\n"
            f"Time    about {time} on this machine"
        )


def _untiled(shape: Shape, cost: Cost, cores: int) -> Plan:
    """Return the plan that does not cut."""
    voxels, lengths = math.prod(shape), (shape[0], *shape[2:])
    seconds = voxels / 1e6 * cost.seconds / cores**0.7
    return Plan(shape, ((0,),) * 3, lengths, (0, 0, 0), 1, BASE_BYTES + voxels * cost.bytes, seconds)


def make_plan(recording: Recording, cost: Cost, memory: float, cores: int, *, cluster: bool = False) -> Plan:
    """Return the plan for `memory` bytes. For a `cluster`, also cut a large job that would fit."""
    shape = recording.video_shape
    plan = _untiled(shape, cost, cores)
    if plan.memory <= memory and not (cluster and math.prod(shape) > _LARGEST_TILE):
        return plan
    blind = tuple(reach + margin for reach, margin in zip(recording.reach, MARGINS, strict=True))
    overlaps = [2 * edge + ramp for edge, ramp in zip(blind, _RAMPS, strict=True)]
    options = [_cuts(*axis) for axis in zip(plan.lengths, recording.grain, overlaps, _LEAST, strict=True)]
    least = shape[1] * math.prod(min(lengths) for lengths in options)
    room = (memory - BASE_BYTES) / cost.bytes
    if room < least:
        tiles = "even in tiles" if least < math.prod(shape) else "and cannot be cut into tiles"
        raise InputError(
            f"This job needs at least {size_text(1.02 * (BASE_BYTES + least * cost.bytes))} of memory, {tiles}, "
            f"but may use {size_text(memory)}. Raise --memory."
        )
    workers = int(max(1, min(cores, room // max(least, _GOOD_TILE))))
    most = min(room / workers, max(_LARGEST_TILE, 8 * least)) / shape[1]

    def work(lengths: Shape) -> float:
        count = math.prod(counts[length] for counts, length in zip(options, lengths, strict=True))
        return (count + 1) * math.prod(lengths)  # the pilot is one more

    lengths = min((choice for choice in itertools.product(*options) if math.prod(choice) <= most), key=work)
    starts = tuple(
        tuple(step * round(i * (size - length) / step / max(1, counts[length] - 1)) for i in range(counts[length]))
        for size, length, step, counts in zip(plan.lengths, lengths, recording.grain, options, strict=True)
    )
    peak = BASE_BYTES + workers * shape[1] * math.prod(lengths) * cost.bytes
    seconds = shape[1] * work(lengths) / 1e6 * cost.seconds / (workers * (cores / workers) ** 0.7)
    return Plan(shape, starts, lengths, blind, workers, peak, seconds)


def _cuts(size: int, grain: int, overlap: int, least: int) -> dict[int, int]:
    """Return how many tiles of each worthwhile length cover an axis."""
    overlap += -overlap % grain
    cuts, count = {size: 1}, 2
    while (length := grain * math.ceil((size + (count - 1) * overlap) / count / grain)) >= max(least, 1.5 * overlap):
        cuts.setdefault(length, count)
        if length - overlap <= grain:
            break
        count += 1 + count // 16
    return cuts
