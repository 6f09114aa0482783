"""The default method: our priors in the splitting, with the preset that suits the measurements."""

import math
from dataclasses import replace

from csc4d.methods import presets
from csc4d.methods.protocol import Cost, Entry, Statistics
from csc4d.methods.settings import Settings
from csc4d.methods.splitting import Splitting
from csc4d.priors.learned_frame import LearnedFrame
from csc4d.priors.mixture import Mixture


def preset_for(job: Statistics) -> presets.Preset:
    """Choose by what a detector pixel adds up, and by how much of that the shots tell apart."""
    if job.sums in ("frames", "neighbours"):
        return presets.SUMMED_FRAMES if job.sums == "frames" else presets.UPSCALING
    scarce = job.shots < 2 < job.shape[1] / 4 or (job.shared_code and job.shots < 3)
    return presets.ONE_SHOT if scarce else presets.SEVERAL_SHOTS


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
    first = max(unit * preset.first * job.contrast, 0.5 * job.peak, 3 * job.detail, 3 * job.misfit)
    thresholds = first, unit * preset.last * budget.last * job.detail
    root = preset.root**2 * unit * job.detail
    return Splitting(prior, iterations, thresholds, preset.gates, root, preset.steps, preset.metric, shares.frame > 0)


TIGHT = Entry(_build, lambda _: Cost(84, 4.5), learns=True, tensors=True, finds_noise=True, scheduled=True)
