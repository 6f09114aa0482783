"""The default method: our priors in the splitting, with the preset that suits the measurements."""

import math
from dataclasses import replace

from csc4d.methods import presets
from csc4d.methods.protocol import Cost, Entry, Statistics
from csc4d.methods.settings import Settings
from csc4d.methods.splitting import Splitting
from csc4d.priors.learned_frame import LearnedFrame
from csc4d.priors.mixture import Mixture
from csc4d.sensors.banded import MOST_FACTORED_SHOTS


def preset_for(job: Statistics) -> presets.Preset:
    """Choose by what a detector pixel adds up, by how well the shots tell that apart, and by the smooth fit."""
    if job.sums in ("frames", "neighbours"):
        return presets.SUMMED_FRAMES if job.sums == "frames" else presets.UPSCALING
    if job.shared_code and job.shots < min(max(3, job.shape[1] / 5), MOST_FACTORED_SHOTS + 1):
        return presets.SHARED_CODE if job.shape[0] == 1 else presets.SHARED_CODE_VIDEO
    if job.misfit > 1.6 * job.contrast:
        return presets.DROWNED
    return presets.SLOW if job.shots < 2 or job.peak > 2.4 * job.contrast else presets.SEVERAL_SHOTS


def _build(job: Statistics, settings: Settings) -> Splitting:
    preset, budget = preset_for(job), presets.EFFORTS[settings.effort]
    iterations = settings.max_iterations or round(budget.length * preset.iterations)
    shares = replace(preset.shares, loud=preset.shares.loud * job.detail)
    if settings.dictionary is not None:  # a dictionary that is given is always used
        shares = replace(shares, frame=shares.frame or presets.SEVERAL_SHOTS.shares.frame, loud=math.inf)
    learn_every = 0 if settings.freeze else budget.learn_every
    frame = LearnedFrame(budget.most_atoms, budget.cover, learn_every, settings.dictionary)
    looks, positive = tuple(round(look * iterations) for look in preset.looks), preset.positive and job.positive
    prior = Mixture(frame, preset.local, preset.groups, shares, looks, 0.1 * job.detail, positive, settings.seed)
    unit = math.sqrt(job.shape[1]) if preset.metric else 1.0
    first = max(unit * preset.first * job.contrast, 3 * job.detail, 3 * job.peak)
    thresholds = first, unit * preset.last * budget.last * job.detail
    root = preset.root**2 * unit * job.detail
    return Splitting(prior, iterations, thresholds, preset.gates, root, preset.steps, preset.metric, shares.frame > 0)


TIGHT = Entry(_build, lambda _: Cost(84, 4.5), learns=True, tensors=True, finds_noise=True, scheduled=True)
