"""How near `estimated_error` comes to the true error, and the `Correction` that would fit these runs best.

python benchmarks/trust.py [FOLDER]
"""

from unittest.mock import patch

import numpy as np
from common import header, load_videos, middle, parser, row
from scipy import ndimage, stats

import csc4d
from csc4d.solver import bootstrap

CASES = {
    "`3d-cassi`": {"sensor": "3d-cassi"},
    "`3d-cassi`, 20 dB": {"sensor": "3d-cassi", "noise": "gaussian:20"},
    "`c-cassi`, 30 dB": {"sensor": "c-cassi", "noise": "poisson:30"},
    "`c-cassi`, fixed codes, 40 dB": {"sensor": "c-cassi", "fixed": True, "noise": "gaussian:40"},
    "`3d-cassi`, one shot": {"sensor": "3d-cassi", "shots": 1},
    "`sd-cassi`": {"sensor": "sd-cassi", "fixed": True, "step": 2},
    "`sd-cassi`, blurred, 30 dB": {
        "sensor": "sd-cassi",
        "fixed": True,
        "step": 2,
        "noise": "gaussian:30",
        "mask_blur": 0.8,
    },
    "`cacti`": {"sensor": "cacti"},
}


def measure(video, options, mapped):
    """Return the estimate's error in dB, the map's rank correlation, and what the correction multiplied."""
    truth = video.mean(axis=1, keepdims=True) if options["sensor"] == "cacti" else middle(video[:4], 80)
    with patch.object(bootstrap, "terms_of", wraps=bootstrap.terms_of) as watched:
        result = csc4d.reconstruct(csc4d.simulate(truth, **options), uncertainty=mapped)
    squares = np.mean((result.video - truth) ** 2, axis=1)
    off = 20 * np.log10(result.estimated_error / np.sqrt(squares.mean() / np.mean(truth**2)))
    maps = (ndimage.gaussian_filter(m, (0, 2, 2)).ravel() for m in (squares, result.uncertainty**2)) if mapped else ()
    return off, stats.spearmanr(*maps)[0] if mapped else None, bootstrap.terms_of(*watched.call_args.args)


if __name__ == "__main__":
    videos = load_videos(parser(__doc__).parse_args().videos)
    for mapped, correction in ((False, bootstrap.QUICK), (True, bootstrap.FULL)):
        header("With `--uncertainty`" if mapped else "By default", *videos)
        runs = []
        for name, options in CASES.items():
            runs += (found := [measure(video, options, mapped) for video in videos.values()])
            row(name, *(f"{off:+.1f}" + (f" ({rank:.2f})" if mapped else "") for off, rank, _ in found))
        offs, terms = np.array([run[0] for run in runs]), np.array([run[2] for run in runs])
        change = np.linalg.lstsq(terms, offs)[0]
        print(f"\nrms {np.sqrt(np.mean(offs**2)):.1f} dB; {np.sum(np.abs(offs) <= 3)} of {len(offs)} within 3 dB.")
        print(f"Best correction {(correction - change).round(2)}, for an rms of {np.std(offs - terms @ change):.1f}.\n")
