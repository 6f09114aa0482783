"""The tuned numbers of the default method. `benchmarks/ablation.py` measures what each part earns."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from csc4d.methods.metric import Metric
from csc4d.methods.splitting import Phases, Steps
from csc4d.priors.groups import PatchGroups
from csc4d.priors.local_spectra import LocalSpectra
from csc4d.priors.mixture import Shares


class Budget(NamedTuple):
    """What ``--effort`` buys: factors on a preset's length and last threshold, and the size of the frame's work."""

    length: float
    last: float
    most_atoms: int
    cover: float
    learn_every: int


EFFORTS = {
    "preview": Budget(length=0.43, last=2, most_atoms=300, cover=2.0, learn_every=3),
    "normal": Budget(length=1, last=1, most_atoms=450, cover=3.2, learn_every=2),
    "best": Budget(length=2.5, last=1, most_atoms=450, cover=6.0, learn_every=2),
}


@dataclass(frozen=True)
class Preset:
    """The settings for one kind of problem.

    Attributes
    ----------
    iterations
        The length of a run at normal effort.
    first, last
        The thresholds of the search, over the scene's contrast and over its detail. With a metric they act on its
        first channel, and so are multiplied by the root of the number of bands.
    gates
        The range of thresholds under noise, over its deviation.
    root
        If not 0, noise adds to the last threshold in quadrature: this times the root of its deviation x the detail.
    shares
        Who denoises what. Its `loud` is over the scene's detail.
    looks
        The shares of the run at which motion is found.
    positive
        Whether to keep light from going negative.
    """

    iterations: int
    first: float
    last: float
    gates: tuple[float, float]
    steps: Phases
    shares: Shares
    local: LocalSpectra = LocalSpectra(
        (8,), frames=3, cover=3, rank=7, scale=0.9, noisy_scale=1.3, hard=True, surprise=8
    )
    groups: PatchGroups = PatchGroups(side=8, stride=8, count=32, scales=(2.8, 0.55), noisy_scale=1.0)
    metric: Metric | None = None
    looks: tuple[float, ...] = (0.08, 0.23, 0.47)
    positive: bool = False
    root: float = 0.0


SEVERAL_SHOTS = Preset(
    iterations=60,
    first=1.2,
    last=0.07,
    gates=(0.58, 0.33),
    steps=Phases(noisy=Steps(2.0, 0.92, 1.3), exact=Steps(0.015, 0.92, 1.6), trust=2),
    shares=Shares(frame=0.5, loud=1.0),
)
# With a single shot, or a small object far brighter than the scene's contrast, the picture needs momentum to form
# before the threshold has fallen past it.
SLOW = replace(SEVERAL_SHOTS, steps=SEVERAL_SHOTS.steps._replace(early=Steps(0.005, 0.4, 1.1, 0.87), until=0.5))
# Noise far above the scene's contrast needs a higher threshold, and shorter patches lest a small object go with it.
DROWNED = replace(
    SLOW,
    gates=(1.05, 0.55),
    steps=SLOW.steps._replace(noisy=Steps(2.0, 0.3, 1.0, 0.9)),
    local=replace(SLOW.local, sides=(6,), frames=2, surprise=4.5),
)
SHARED_CODE = Preset(
    iterations=110,
    first=4.7,
    last=0.28,
    gates=(23.0, 2.2),
    root=1.35,
    steps=Phases(Steps(2.5, 0.27, 1.2, 0.93), Steps(0.005, 0.7, 1.3, 0.7), 20),
    # Atoms that are learned from so few measurements learn the artefacts of the estimate.
    shares=Shares(frame=0.0),
    local=LocalSpectra((16, 12, 8, 8), frames=2, cover=2.5, rank=5, slope=4.7),
    metric=Metric(first_decay=0.52, decay=0.85, updates=(0.15, 0.4), share=0.5),
    positive=True,
)
# Frames that help each other support finer detail than a still does.
SHARED_CODE_VIDEO = replace(
    SHARED_CODE,
    first=3.2,
    last=0.22,
    steps=SHARED_CODE.steps._replace(exact=Steps(0.005, 0.62, 1.3, 0.7)),
    local=replace(SHARED_CODE.local, slope=3.0),
)
SUMMED_FRAMES = Preset(
    iterations=100,
    first=2.0,
    last=0.3,
    gates=(1.4, 0.66),
    steps=Phases(Steps(0.5, 1.0, 1.3), Steps(0.005, 0.8, 1.4, 0.6), 2, Steps(0.005, 0.4, 1.15, 0.82), 0.4),
    shares=Shares(frame=1.0, groups_from=0.69),
)
UPSCALING = replace(SEVERAL_SHOTS, first=0.8, last=0.06, gates=(0.54, 0.33), shares=Shares(frame=1.0))
