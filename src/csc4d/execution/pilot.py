"""The sample of a recording on which the settings of all its tiles are learned."""

import itertools
import math
from typing import TypeVar

import numpy as np

from csc4d._backend.arrays import Region
from csc4d.data.recording import Recording
from csc4d.execution.plan import Plan

R = TypeVar("R", bound=Recording)

_PILOT_WINDOWS = 16  # at most: many small ones hold more of the scene's spectra than a few large ones


def pilot_sample(recording: R, plan: Plan) -> R:
    """Return one tile's worth of the recording, from its busiest place and from quieter ones."""
    lengths = list(plan.lengths)
    for _ in range(round(math.log2(_PILOT_WINDOWS))):
        spare = [n / least for n, least in zip(lengths, (6, *(20 + 3 * r for r in recording.reach[1:])), strict=True)]
        axis = int(np.argmax(spare))
        if spare[axis] >= 2 and lengths[axis] >= 2 * recording.grain[axis]:
            lengths[axis] = lengths[axis] // 2 // recording.grain[axis] * recording.grain[axis]
    sizes = (plan.shape[0], *plan.shape[2:])
    axes = [sorted({min(s, size - n) for s in range(0, size, n)}) for size, n in zip(sizes, lengths, strict=True)]
    regions = [tuple(slice(s, s + n) for s, n in zip(at, lengths, strict=True)) for at in itertools.product(*axes)]

    def activity(region: Region) -> float:
        values = recording.window(region).measurements[...]
        values = values[np.isfinite(values)]
        return float(values.std(dtype=np.float64)) if values.size else 0.0

    regions.sort(key=activity, reverse=True)
    count = min(len(regions), math.prod(plan.lengths) // math.prod(lengths))
    return recording.join([recording.window(regions[i * len(regions) // count]) for i in range(count)])
