"""Speed and memory beside SPORCO, in one run. Each measurement has a process of its own. It needs 10 GB free.

python benchmarks/peer.py [FOLDER]     the folder's first video of paper size is used
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import PAPER_SIZE, header, load_videos, measure, parser, row

PENALTY = 0.02


def unit_atoms(count, *shape):
    atoms = np.random.default_rng(0).normal(size=(count, *shape)).astype(np.float32)
    return atoms / np.linalg.norm(atoms.reshape(count, -1), axis=1).reshape(-1, *[1] * len(shape))


def median_step(run):
    """Return the median seconds between the calls that `run(tick)` makes to `tick`."""
    ticks = []
    run(lambda *_: ticks.append(time.perf_counter()))
    return np.median(np.diff(ticks[1:]))


def sporco_learning(folder):
    from sporco.dictlrn.cbpdndl import ConvBPDNDictLearn as Solver

    atoms, video = np.moveaxis(unit_atoms(30, 3, 8, 8, 8), 0, -1).copy(), np.load(folder / "detail.npy")

    def run(tick):
        options = Solver.Options({"MaxMainIter": 8, "Callback": tick}, dmethod="cns")
        Solver(atoms, video, PENALTY, options, dimK=0, dimN=4, dmethod="cns").solve()

    return median_step(run)


def our_learning(folder):
    import csc4d

    def run(tick):
        options = {"method": "csc4d", "max_iterations": 40, "tolerance": 0, "output": folder / "out.npy"}
        csc4d.reconstruct(
            folder / "capture.h5", callback=lambda _, total, label: tick() if total == 40 else None, **options
        )

    return median_step(run)


def sporco_coder(signal, atoms, penalty, **options):
    from sporco.admm.cbpdn import ConvBPDN

    atoms = np.moveaxis(atoms, 0, -1).copy()
    return ConvBPDN(atoms, signal, penalty, ConvBPDN.Options(options), dimK=0, dimN=signal.ndim)


def our_coder(signal, atoms, penalty, **options):
    import csc4d

    return csc4d.sparse_code(signal, penalty, atoms=atoms, freeze=True, smooth=False, tolerance=0, **options)


def sporco_coding(folder):
    problem = np.load(folder / "detail.npy"), unit_atoms(30, 3, 8, 8, 8), PENALTY
    return median_step(lambda tick: sporco_coder(*problem, MaxMainIter=10, Callback=tick).solve())


def our_coding(folder):
    problem = np.load(folder / "detail.npy"), unit_atoms(30, 3, 8, 8, 8), PENALTY
    return median_step(lambda tick: our_coder(*problem, max_iterations=30, callback=tick))


def image_race(folder):
    """Return each side's seconds to come within 1% of the least objective that either finds, set-up included."""
    from sporco.util import convdicts

    atoms = np.moveaxis(convdicts()["G:8x8x32"], -1, 0).astype(np.float32)
    problem, curves = (np.load(folder / "image.npy"), atoms, 0.05), []
    our_coder(*problem, max_iterations=2)  # both sides load their code and plan their FFTs off the clock
    sporco_coder(*problem, MaxMainIter=2).solve()

    start, ticks = time.perf_counter(), []
    peer = sporco_coder(*problem, MaxMainIter=120, RelStopTol=0, Callback=lambda _: ticks.append(time.perf_counter()))
    peer.solve()
    # Its own report scores x, which is not sparse. Both sides are scored here on their sparse codes, in a second run.
    scored = sporco_coder(*problem, MaxMainIter=120, RelStopTol=0, AuxVarObj=True)
    scored.solve()
    curves.append((np.array(ticks) - start, np.array(scored.getitstat().ObjFun)))

    start, ticks = time.perf_counter(), []
    cost = our_coder(*problem, max_iterations=400, callback=lambda *_: ticks.append(time.perf_counter())).cost
    curves.append((np.array(ticks) - start, cost))
    goal = 1.01 * min(cost.min() for _, cost in curves)
    return " ".join(str(seconds[cost <= goal].min(initial=np.inf)) for seconds, cost in curves)


def main():
    import csc4d
    from csc4d.methods.csc.start import smooth_part

    video = next(v for v in load_videos(parser(__doc__).parse_args().videos).values() if v.shape == PAPER_SIZE)
    with tempfile.TemporaryDirectory() as name:
        folder, image = Path(name), csc4d.make_scene(1, 1, 512, 512)[0]
        np.save(folder / "detail.npy", video - smooth_part(video))
        np.save(folder / "image.npy", (image - smooth_part(image))[0, 0])
        csc4d.simulate(video, "3d-cassi", output=folder / "capture.h5")
        csc4d.simulate(video, "3d-cassi", noise="gaussian:20", output=folder / "noisy.h5")
        csc4d.reconstruct(csc4d.simulate(video[..., :32, :32], "3d-cassi"), method="csc4d")  # compile the kernels

        def child(task):
            _, peak, printed = measure(sys.executable, __file__, "--child", task.__name__, folder)
            return *map(float, printed.split()), peak / 1e9

        header("Task", "SPORCO, s", "Ours, s", "Ratio", "SPORCO, GB", "Ours, GB")
        theirs, ours = child(sporco_learning), child(our_learning)
        unit = theirs[0]
        row("An iteration that learns atoms and codes", unit, f"{ours[0]:.3f}", unit / ours[0], theirs[1], ours[1])
        theirs, ours = child(sporco_coding), child(our_coding)
        row("An iteration with fixed atoms", theirs[0], f"{ours[0]:.3f}", theirs[0] / ours[0], theirs[1], ours[1])
        race = child(image_race)
        row("A 512 x 512 image, to within 1% of the best objective", *race[:2], race[0] / race[1], "", "")

        header("Whole command", "Seconds", "SPORCO iterations", "GB")
        for capture, effort in (("capture", "normal"), ("noisy", "normal"), ("capture", "preview")):
            words = "csc4d", "reconstruct", folder / f"{capture}.h5", "--effort", effort, "-o", folder / "out.npy"
            seconds, peak, _ = sorted(measure(*words) for _ in range(3))[1]
            row(
                f"`reconstruct --effort {effort}`{', 20 dB SNR' * (capture == 'noisy')}",
                seconds,
                seconds / unit,
                peak / 1e9,
            )

    header("Start-up", "Seconds", "Against `import numpy`")
    starts = {
        "import numpy": (sys.executable, "-c", "import numpy"),
        "import csc4d": (sys.executable, "-c", "import csc4d"),
    }
    times = {
        name: min(measure(*words)[0] for _ in range(7))
        for name, words in (starts | {"csc4d --help": ("csc4d", "--help")}).items()
    }
    for name, seconds in times.items():
        row(f"`{name}`", f"{seconds:.3f}", seconds / times["import numpy"])


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        print(globals()[sys.argv[2]](Path(sys.argv[3])))
    else:
        main()
