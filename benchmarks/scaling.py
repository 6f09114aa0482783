"""Time per voxel and peak memory of each verb, method and sensor, through the command and through Python.

python benchmarks/scaling.py [WORD ...]     only the rows that hold every word
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import header, measure, row

import csc4d

ODD, STILL, THIN, DEEP, WIDE = (7, 13, 101, 97), (1, 16, 128, 128), (8, 3, 128, 128), (2, 200, 64, 64), (1, 8, 512, 512)
JOBS = [
    *(("reconstruct", "3d-cassi", "tight", shape) for shape in ((2, 4, 32, 32), ODD, STILL, THIN, DEEP, WIDE)),
    *(("reconstruct", "c-cassi", method, ODD) for method in ("tight", "csc4d", "ssr", "ssr-flow", "tv")),
    *(("reconstruct", "3d-cassi", method, WIDE) for method in ("csc4d", "ssr", "tv")),
    ("reconstruct", "sd-cassi", "tight", ODD),
    ("reconstruct", "cacti", "tight", (8, 1, 251, 257)),
    *(("upscale", "", method, (7, 13, 102, 98)) for method in ("tight", "bicubic")),
    *((verb, "", "", ODD) for verb in ("encode", "decode")),
    *((verb, "c-cassi", "", WIDE) for verb in ("simulate", "compare", "convert", "report")),
]


def prepare(verb, sensor, method, shape, folder):
    """Write the job's input, and return its arguments and options."""
    video, scene, capture = csc4d.make_scene(*shape, seed=5)[0], folder / "scene.h5", folder / "capture.h5"
    csc4d.write_video(scene, csc4d.Video(video[:, :, ::2, ::2] if verb == "upscale" else video))
    if verb == "reconstruct":
        csc4d.simulate(video, sensor, output=capture)
    source = {"reconstruct": [capture], "decode": [folder / "codes.h5"], "compare": [scene, scene]}.get(verb, [scene])
    output = {"encode": "codes.h5", "report": "page.html", "compare": None}.get(verb, "out.h5")
    options = {"method": method, "sensor": sensor if verb == "simulate" else None, "output": output and folder / output}
    return source, {name: value for name, value in options.items() if value}


def main():
    header("Verb", "Sensor", "Method", "Video", "Command, s", "Python, s", "µs per voxel", "Peak, MB")
    with tempfile.TemporaryDirectory() as folder:
        for verb, sensor, method, shape in JOBS:
            if not all(word in (verb, sensor, method) for word in sys.argv[1:]):
                continue
            arguments, options = prepare(verb, sensor, method, shape, Path(folder))
            start = time.perf_counter()
            getattr(csc4d, verb)(*arguments, **options)
            inside = time.perf_counter() - start
            seconds, peak, _ = measure(
                "csc4d", verb, *arguments, *(f"--{name}={value}" for name, value in options.items())
            )
            size = " x ".join(map(str, shape))
            row(verb, sensor, method, size, seconds, inside, 1e6 * inside / int(np.prod(shape)), round(peak / 1e6))


if __name__ == "__main__":
    main()
