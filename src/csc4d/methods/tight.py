"""The default method: the learned frame, in the splitting, with settings that follow the job."""

from csc4d.methods.protocol import Cost, Entry, Statistics
from csc4d.methods.settings import Settings
from csc4d.methods.splitting import Splitting
from csc4d.priors.learned_frame import LearnedFrame

# Iterations, atoms at most, patches over each pixel at most, and iterations between updates of the atoms.
_EFFORTS = {"preview": (26, 300, 2.0, 3), "normal": (60, 450, 3.2, 2), "best": (150, 450, 6.0, 2)}


def _build(job: Statistics, settings: Settings) -> Splitting:
    iterations, atoms, cover, learn_every = _EFFORTS[settings.effort]
    bands = job.shape[1]
    scarce = job.shared_code and job.shots < 3  # atoms learned from the estimate would learn its artefacts
    slow = scarce or job.sums == "frames" or job.shots < 2 < bands / 4  # a measurement stands for many voxels
    guards = bands > 1 and not scarce and job.sums != "neighbours"  # neighbours' codes can reveal a rare spectrum
    pace, loud, drowning = 3 if slow else 1, 0.4 * job.detail, 1.6 * job.contrast
    channels = (8 if bands > 12 else 12,) * 2 if slow else (16, 6)
    sizes = 300 if scarce else atoms, cover, channels, 0 if scarce or settings.freeze else learn_every, pace
    kind = scarce, scarce and job.positive, guards
    prior = LearnedFrame(*sizes, job.detail, loud, drowning, *kind, settings.seed, settings.dictionary)
    first, last = (2.5, 1.5 if scarce else 0.4) if slow else (0.8, 0.06)
    last *= 2 if settings.effort == "preview" else 1
    thresholds = max(first * job.contrast, 3 * job.detail, 3 * job.misfit), last * job.detail
    gates = ((0.7, 0.33),) * 2 if slow else ((0.54, 0.33), (0.8, 0.55))
    steps = (1.0, 0.03, 1.9) if slow and not guards else (0.92, 0.015, 1.6)
    return Splitting(prior, pace * iterations, thresholds, gates, *steps, 2.0 if slow else 1.0, loud, drowning)


TIGHT = Entry(_build, lambda _: Cost(84, 4.5), learns=True, tensors=True, finds_noise=True, scheduled=True)
