"""How far the self-chosen strength falls short of the best one, picked with the truth. Videos are cropped to 64 x 64.

python benchmarks/self_tuning.py [FOLDER]
"""

from common import header, load_videos, middle, parser, psnr, row

import csc4d

FACTORS = (0.65, 0.8, 1, 1.25, 1.6)


def main():
    videos = {name: middle(video, 64) for name, video in load_videos(parser(__doc__).parse_args().videos).items()}
    header("dB short of the best (SNR found)", *videos)
    for noise in ("gaussian:10", "gaussian:20", "gaussian:30", "poisson:23"):
        cells = []
        for video in videos.values():
            capture = csc4d.simulate(video, "3d-cassi", noise=noise)
            results = {factor: csc4d.reconstruct(capture, strength=factor) for factor in FACTORS}
            scores = {factor: psnr(result.video, video) for factor, result in results.items()}
            found = results[1].record["noise"].get("snr_db", float("inf"))
            cells.append(f"{max(scores.values()) - scores[1]:.2f} ({found:.1f})")
        row(f"`{noise}`", *cells)


if __name__ == "__main__":
    main()
