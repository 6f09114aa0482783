"""The default method against `tv` on cases that break priors. Videos are cropped to 64 x 64 in their middle.

python benchmarks/hard_cases.py [FOLDER]
"""

from dataclasses import replace

import numpy as np
from common import header, load_videos, middle, parser, psnr, row

import csc4d


def cases(video):
    """Yield each case's name, truth and capture."""
    frames, bands = video.shape[:2]
    rng = np.random.default_rng(0)
    lines = 0.2 * video
    lines[:, bands // 4] += 0.8 * video[:, 0, ::-1]
    lines[:, 3 * bands // 4] += 0.8 * video[:, -1, :, ::-1]
    dark = np.zeros_like(video)
    dark[..., 20:38, 24:42] = video[..., 20:38, 24:42]
    for name, truth, sensor, options in [
        ("One fixed mask", video, "3d-cassi", {"fixed": True}),
        ("Overlapping codes", video, "3d-cassi", {"codes": "overlapping"}),
        ("One frame", video[:1], "3d-cassi", {}),
        ("2 bands", video[:, [1, -2]], "3d-cassi", {}),
        ("Fast motion", np.stack([np.roll(cube, 13 * t, axis=2) for t, cube in enumerate(video)]), "3d-cassi", {}),
        ("A scene cut", np.concatenate([video[: frames // 2], video[frames // 2 :, ::-1, ::-1]]), "3d-cassi", {}),
        ("A large offset", video + 20, "3d-cassi", {}),
        ("Emission lines", lines, "3d-cassi", {}),
        ("One shot", video, "3d-cassi", {"shots": 1}),
        ("`sd-cassi` video, one fixed mask", video, "sd-cassi", {"fixed": True}),
        ("Mostly black", dark, "3d-cassi", {}),
    ]:
        yield name, truth, csc4d.simulate(truth, sensor, **options)
    capture = csc4d.simulate(video, "3d-cassi")
    mask = (capture.rig.mask * rng.normal(1, 0.05, capture.rig.mask.shape)).astype(np.float32)
    yield "Mask values off by 5%", video, replace(capture, rig=replace(capture.rig, mask=mask))


def rare_amplitude(video, method, noise=None):
    """Return the share that survives of a 4 x 4 object with one narrow spectral peak, in one frame."""
    rare, bands = np.zeros_like(video), video.shape[1]
    rare[len(video) // 2, :, 30:34, 26:30] = 0.6 * np.exp(-((np.arange(bands) - 0.4 * bands) ** 2))[:, None, None]
    estimate = csc4d.reconstruct(csc4d.simulate(video + rare, "3d-cassi", noise=noise), method=method).video
    return float(np.vdot(estimate - video, rare) / np.vdot(rare, rare))


def hot_pixel_loss(video, sensor):
    """Return the dB lost when 0.1% of the detector is stuck at the brightest measurement."""
    capture, rng = csc4d.simulate(video, sensor), np.random.default_rng(0)
    y = capture.measurements.copy()
    y[:, :, *rng.integers(y.shape[2:], size=(round(y[0, 0].size / 1000), 2)).T] = y.max()
    clean, spoiled = (psnr(csc4d.reconstruct(c).video, video) for c in (capture, replace(capture, measurements=y)))
    return clean - spoiled


def main():
    videos = {name: middle(video, 64) for name, video in load_videos(parser(__doc__).parse_args().videos).items()}
    header("dB over `tv`", *videos)
    for group in zip(*map(cases, videos.values()), strict=True):
        scores = [[psnr(csc4d.reconstruct(c, method=m).video, truth) for m in ("tight", "tv")] for _, truth, c in group]
        row(group[0][0], *(f"{ours - theirs:+.1f}" for ours, theirs in scores))
    header("Other measures", *videos)
    for noise in (None, "gaussian:25"):
        kept = ([rare_amplitude(video, method, noise) for method in ("tight", "tv")] for video in videos.values())
        row(
            f"Rare spectrum kept, default / `tv`, {noise or 'no noise'}",
            *("{:.0%} / {:.0%}".format(*pair) for pair in kept),
        )
    for sensor in ("3d-cassi", "c-cassi"):
        row(f"dB lost to 0.1% hot pixels, `{sensor}`", *(hot_pixel_loss(video, sensor) for video in videos.values()))


if __name__ == "__main__":
    main()
