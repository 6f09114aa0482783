"""Rerun the two papers' experiments on a folder of videos, and write their tables and figures.

    python benchmarks/experiments.py [FOLDER] -o results [--quick]

The same command goes on where it was stopped. Two protocols are run and labelled. Under the papers', the camera
films a high-passed copy of the truth, whose true low frequencies are added back; no camera can do that. Under the
real one, it films the truth and nothing is given.
"""

import json
from pathlib import Path

import xxhash
from common import load_videos, middle, parser
from papers import figures, runs
from rich.progress import track


def main():
    options = parser(__doc__)
    options.add_argument("-o", "--output", type=Path, required=True, help="the folder for the results")
    options.add_argument("--large", type=Path, help="a folder of 256 x 256 videos or stills, for super-resolution")
    options.add_argument("--only", nargs="+", choices=runs.EXPERIMENTS, default=runs.EXPERIMENTS)
    options.add_argument("--repeats", type=int, default=5, help="draws of codes and noise")
    options.add_argument("--starts", type=int, default=100, help="random dictionaries")
    options.add_argument("--crop", type=int, default=10**6, help="keep this many rows and columns of each video")
    options.add_argument("--iterations", type=int, help="of every method")
    options.add_argument("--quick", action="store_true", help="--crop 32 --repeats 1 --starts 3 --iterations 20")
    asked = options.parse_args()
    if asked.quick:
        asked.crop, asked.repeats, asked.starts, asked.iterations = 32, 1, 3, 20
    videos = {name: middle(video, asked.crop) for name, video in load_videos(asked.videos).items()}
    large = load_videos(asked.large) if asked.large else {}
    scenes = videos | {f"{name} (large)": video for name, video in large.items()}

    asked.output.mkdir(parents=True, exist_ok=True)
    log = asked.output / "runs.jsonl"
    log.touch()
    lines = [line for line in log.read_text().splitlines() if line.endswith("}}")]  # a killed run may leave half a line
    done = {json.dumps(entry["job"]): entry for entry in map(json.loads, lines)}
    digests = {name: xxhash.xxh3_64_hexdigest(video) for name, video in scenes.items()}
    jobs = [
        job | {"iterations": asked.iterations, "digest": digests[job["video"]]}
        for job in runs.jobs(list(videos), list(scenes), asked.repeats, asked.starts)
    ]
    with log.open("a") as file:
        for job in track([job for job in jobs if job["experiment"] in asked.only and json.dumps(job) not in done]):
            entry = done[json.dumps(job)] = {"job": job, "result": runs.run(scenes[job["video"]], **job)}
            print("\n" + json.dumps(entry), end="", file=file, flush=True)
    figures.write([job | done[key]["result"] for job in jobs if (key := json.dumps(job)) in done], asked.output)
    print(f"Wrote {asked.output / 'tables.md'} and its figures.")


if __name__ == "__main__":
    main()
