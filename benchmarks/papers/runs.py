"""The papers' experiments, as jobs that each give a few numbers."""

from itertools import product

import numpy as np
from common import psnr

import csc4d
from csc4d.methods.csc.start import smooth_part
from csc4d.methods.csc.synthesis import fullest_map
from csc4d.methods.ssr import KroneckerBasis
from csc4d.solver.solve import Problem, solve

EXPERIMENTS = ["sensing", "noise", "sparsity", "upscaling", "starts"]
PROTOCOLS = ["papers", "real"]
NOISES = [f"gaussian:{snr}" for snr in (10, 20, 30)] + [f"poisson:{snr}" for snr in (18, 23, 28)]


def _grid(experiment, **choices):
    return [
        {"experiment": experiment, **dict(zip(choices, values, strict=True))} for values in product(*choices.values())
    ]


def jobs(videos, with_large, repeats, starts):
    """Return every job. Those on noise come last, since they take the longest."""
    camera = {"protocol": PROTOCOLS, "sensor": ["3d-cassi", "c-cassi"], "shots": [3, 4], "method": ["csc4d", "ssr"]}
    fixed = {"sensor": ["3d-cassi"], "shots": [4], "noise": ["gaussian:20"], "method": ["csc4d"]}
    return [
        *_grid("sensing", repeat=range(repeats), video=videos, noise=[None], **camera),
        *_grid("sparsity", video=videos, protocol=PROTOCOLS, penalty=[0.1, 0.03, 0.01, 0.003]),
        *_grid("upscaling", video=with_large, method=["csc4d", "ssr", "bicubic", "tight"]),
        *_grid("starts", start=range(starts), video=videos[:1], protocol=PROTOCOLS, **fixed),
        *_grid("noise", repeat=range(repeats), video=videos, noise=NOISES, **camera),
    ]


def run(truth, /, experiment, video, digest, **job):
    return {"sparsity": represent, "upscaling": upscale}.get(experiment, sense)(truth, **job)


def _scores(truth, estimate):
    return {"psnr": psnr(estimate, truth), "ssim": csc4d.compare(truth, estimate, peak=1).ssim}


def sense(truth, protocol, sensor, shots, method, noise, iterations, repeat=0, start=None):
    """CS Tables 3–8 and, from a random `start`, Figs. 18 and 19."""
    capture = csc4d.simulate(truth, sensor, shots=shots, noise=noise, seed=repeat)
    operator, y, low, extras = capture.rig.operator(), capture.measurements, 0, {}
    if protocol == "papers":
        # A high-passed scene has no photons to count, so the noise of the whole scene is kept, at the same SNR.
        low, clean = smooth_part(truth), operator.forward(truth)
        detail = operator.forward(truth - low)
        y = detail + (y - clean) * (np.linalg.norm(detail) / np.linalg.norm(clean))
        extras = {"smooth": 0.0} | ({"side": truth.mean(axis=1, keepdims=True)} if sensor == "c-cassi" else {})
    random = {} if start is None else {"dictionary": "random", "seed": start, "tolerance": 0}
    solution = solve(Problem(operator, y, extras=extras), csc4d.Settings(method, max_iterations=iterations, **random))
    curve = {} if start is None else {"cost": [figures["cost"] for figures in solution.history]}
    return _scores(truth, solution.video + low) | curve


def represent(truth, protocol, penalty, iterations):
    """SR Fig. 3. Each basis keeps its largest coefficients: as many as the fullest map has, and as all maps have."""
    if protocol == "papers":
        signal = truth - smooth_part(truth)
        coded = csc4d.sparse_code(signal, penalty, smooth=False, max_iterations=iterations or 80)
        quality, sparsity, count, beside = psnr(coded.estimate, signal), fullest_map(coded.codes), coded.codes.nnz, 0
    else:
        signal, encoded = truth, csc4d.encode(truth, penalty=penalty, max_iterations=iterations)
        quality, sparsity, count, beside = encoded.psnr, encoded.sparsity, encoded.nonzeros, encoded.coded.cosines.size
    result = {"psnr": quality, "sparsity": sparsity, "total": (count + beside) / truth.size}
    for name in ("dct", "wavelet"):
        squares = np.sort(KroneckerBasis(truth.shape, name).analyse(signal).ravel().astype(float) ** 2)[::-1]
        for measure in ("sparsity", "total"):
            lost = squares[round(result[measure] * truth.size) :].sum() / truth.size
            result[f"{name} at {measure}"] = float(-10 * np.log10(max(lost, 1e-12)))
    return result


def upscale(truth, method, iterations):
    """SR §3.4."""
    truth = truth[..., : truth.shape[2] // 2 * 2, : truth.shape[3] // 2 * 2]
    low = truth.reshape(*truth.shape[:2], -1, 2, truth.shape[3] // 2, 2).mean(axis=(3, 5))
    return _scores(truth, csc4d.upscale(low, 2, method=method, max_iterations=iterations).video) | {
        "size": truth.shape[2]
    }
