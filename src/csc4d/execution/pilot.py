"""The sample of a recording on which the settings of all its tiles are learned."""

import math
from typing import TypeVar

import numpy as np

from csc4d.data.recording import Recording, busiest_first
from csc4d.execution.plan import Plan

R = TypeVar("R", bound=Recording)

_ATOM_FRAMES = 3
_PILOT_WINDOWS = 16  # at most: many small ones hold more of the scene's spectra than a few large ones


def pilot_sample(recording: R, plan: Plan) -> R:
    """Return one tile's worth of the recording, from its busiest place and from quieter ones."""
    if plan.count == 1:
        return recording.window(plan.regions[0])
    lengths = list(plan.lengths)
    for _ in range(round(math.log2(_PILOT_WINDOWS))):
        spare = [n / least for n, least in zip(lengths, (6, *(20 + 3 * r for r in recording.reach[1:])), strict=True)]
        axis = int(np.argmax(spare))
        if spare[axis] >= 2 and lengths[axis] >= 2 * recording.grain[axis]:
            lengths[axis] = lengths[axis] // 2 // recording.grain[axis] * recording.grain[axis]
    regions = busiest_first(recording, lengths)
    count = min(len(regions), math.prod(plan.lengths) // math.prod(lengths))
    windows = [recording.window(regions[i * len(regions) // count]) for i in range(count)]
    # Short clips that followed each other would teach atoms too long for any tile, so they go side by side.
    return recording.join(windows, 0 if lengths[0] >= _ATOM_FRAMES else recording.seamless_axis)
