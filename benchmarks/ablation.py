"""What each part of the default method earns: the score with it, less the score without, on 64 x 64 crops.

python benchmarks/ablation.py [FOLDER]
"""

import math
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from common import header, load_videos, middle, parser, psnr, row
from hard_cases import rare_amplitude

import csc4d
from csc4d.methods import presets, tight
from csc4d.methods.metric import Metric


def quality(sensor, grey=False, **options):
    def score(video):
        truth = video.mean(axis=1, keepdims=True) if grey else video
        return psnr(csc4d.reconstruct(csc4d.simulate(truth, sensor, **options), check=False).video, truth)

    return score


def laser_share(video):
    truth = np.zeros((1, 28, *video.shape[2:]), np.float32)
    truth[0, 9] = video[0].mean(axis=0)
    found = csc4d.reconstruct(csc4d.simulate(truth, "sd-cassi", step=2, grey=True, noise="gaussian:34"), check=False)
    return 100 * found.video[0, 9].sum() / np.abs(found.video).sum()


def within(part, **changes):
    return lambda preset: replace(preset, **{part: replace(getattr(preset, part), **changes)})


def setting(**changes):
    return lambda preset: replace(preset, **changes)


def stepping(**changes):
    def change(preset):
        noisy, exact = (steps._replace(**changes) for steps in preset.steps[:2])
        return replace(preset, steps=preset.steps._replace(noisy=noisy, exact=exact))

    return change


def plain(preset):
    return presets.SEVERAL_SHOTS


CASES = {
    "`sd-cassi`, dB": (
        quality("sd-cassi", step=2, fixed=True),
        {
            "The metric": setting(metric=Metric(0, 0, (), 0)),
            "Learning the metric": within("metric", share=0),
            "Momentum and the dual": stepping(momentum=0, leak=0),
            "The dual": stepping(leak=0),
            "Patches that shrink": within("local", sides=(12,)),
            "Motion": setting(looks=()),
        },
    ),
    "A laser, % in its band": (
        laser_share,
        {
            "Learning the metric": within("metric", share=0),
            "Momentum": stepping(momentum=0),
            "Non-negativity": setting(positive=False),
        },
    ),
    "`3d-cassi`, dB": (
        quality("3d-cassi"),
        {
            "Local spectra": within("shares", frame=1),
            "The frame": within("shares", frame=0),
            "Motion": setting(looks=()),
        },
    ),
    "`3d-cassi` at 20 dB SNR, dB": (
        quality("3d-cassi", noise="gaussian:20"),
        {"No frame in loud noise": within("shares", loud=math.inf), "The preset for drowned scenes": plain},
    ),
    "`cacti`, dB": (
        quality("cacti", grey=True),
        {"Groups": within("shares", groups_from=1)},
    ),
    "Rare spectrum, % kept": (
        lambda video: 100 * rare_amplitude(video, "tight"),
        {"No frame at unusual pixels": within("shares", familiar=math.inf), "The preset for slow problems": plain},
    ),
    "The same at 25 dB SNR": (
        lambda video: 100 * rare_amplitude(video, "tight", "gaussian:25"),
        {"Keeping surprising spectra whole": within("local", surprise=math.inf)},
    ),
}


def main():
    videos = {name: middle(video, 64) for name, video in load_videos(parser(__doc__).parse_args().videos).items()}
    header("Case", "Part", *videos, "Mean")
    choose = tight.preset_for
    for case, (score, parts) in CASES.items():
        whole = np.array([score(video) for video in videos.values()])
        for part, remove in parts.items():
            with patch.object(tight, "preset_for", lambda job, remove=remove: remove(choose(job))):
                earned = whole - [score(video) for video in videos.values()]
            row(case, part, *(f"{value:+.1f}" for value in (*earned, earned.mean())))


if __name__ == "__main__":
    main()
