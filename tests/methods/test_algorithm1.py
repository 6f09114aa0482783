from dataclasses import replace

import numpy as np
import pytest
import textbook
from cases import as_matrix, psnr, scene
from numpy.testing import assert_allclose

import csc4d
from csc4d._backend.fourier import signal_norm, spectrum
from csc4d.methods.csc import admm
from csc4d.methods.csc.bank import PlainBank
from csc4d.methods.csc.lane_bank import LaneBank
from csc4d.methods.csc.synthesis import synthesise

SHAPE = (3, 4, 6, 5)


def dense_codes(bank, iterate):
    indices, values = bank.nonzeros(iterate.codes, iterate.atoms[0])
    codes = np.zeros((len(iterate.atoms[0]), *bank.shape))
    codes.flat[indices] = values
    return codes


@pytest.mark.parametrize(("kind", "dtype", "error"), [(PlainBank, np.float64, 2e-5), (LaneBank, np.float32, 5e-4)])
@pytest.mark.parametrize("change", ["never", "by rule", "by force"])
def test_the_fast_solver_gives_the_textbooks_iterates(kind, dtype, error, change, rng):
    rig = csc4d.Rig("c-cassi", rng.random((3, 2, *SHAPE[1:])), (0, 1, 2, 3))
    sensor, H = rig.operator(np.zeros(0, dtype)), as_matrix(rig.operator(np.zeros(0)).forward, SHAPE)
    y = sensor.forward(rng.normal(size=SHAPE).astype(dtype))
    atoms, start = admm.normalise(rng.normal(size=(5, 2, 2, 3, 3))), rng.normal(size=SHAPE)
    first = (0.02, 300.0) if change == "by rule" else (1.0, 1.0)

    bank, seen, penalties = kind(SHAPE), [], []
    now = admm.begin(bank, atoms.astype(dtype), start.astype(dtype), rho=first[0], sigma=first[1])
    for _ in range(12):
        penalties.append((now.coding.penalty, now.learning.penalty))
        admm.advance(bank, now, lambda z, rho: sensor.prox(y, z, rho), 0.01, adapt=change == "by rule")
        seen.append((dense_codes(bank, now), now.atoms[0], now.coding.fitted, now.learning.fitted))
        if change == "by force":
            halves = zip((now.coding, now.learning), rng.choice([0.5, 1, 3], 2).tolist(), strict=True)
            now.coding, now.learning = (
                replace(half, penalty=half.penalty / ratio, ratio=ratio) for half, ratio in halves
            )

    assert all(len(set(values)) > 1 for values in zip(*penalties, strict=True)) == (change != "never")
    assert seen[-1][0].any()
    for ours, theirs in zip(seen, textbook.algorithm1(H, y.ravel(), atoms, start, 0.01, penalties), strict=True):
        assert_allclose(ours[0], theirs[0], atol=error)  # codes are read back with their rounding error dropped
        for a, b in zip(ours[1:], theirs[1:], strict=True):
            assert_allclose(a, b, atol=1e-9 if dtype == np.float64 else error)


@pytest.mark.parametrize("seed", range(8))
def test_the_lane_kernels_agree_with_scipy_on_any_shape(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(int(rng.choice(sizes)) for sizes in ([1, 2, 3, 8], [1, 5, 6], [1, 7, 16, 18], [1, 4, 11, 30]))
    count, extent = rng.choice([1, 17, 35]), [rng.integers(1, min(size, 4) + 1) for size in shape]
    atoms = tuple(rng.normal(size=(2, count, *extent)).astype(np.float32))
    gap, results = spectrum(rng.normal(size=shape).astype(np.float32), shape), []
    for bank in (PlainBank(shape), LaneBank(shape)):
        codes = bank.blank(atoms[0]), bank.blank(atoms[0])
        bank.update_codes(codes, atoms, gap, 0.3, hold_codes=False)
        size, sums = bank.update_codes(codes[::-1], atoms[::-1], gap, 0.3, hold_codes=True)
        others = vars(bank.sums(codes, atoms)).values()
        results.append([size, *vars(sums).values(), *others, bank.correlate(codes[0], gap, atoms[0])])
    for plain, lanes in zip(*results, strict=True):
        assert_allclose(lanes, plain, atol=1e-5 * np.abs(plain).max() + 1e-6)


@pytest.mark.parametrize("shape", [(2, 3, 4, 5), (1, 2, 3, 6), (2, 2, 2, 1)])
def test_parseval(shape, rng):
    video = rng.normal(size=shape)
    assert signal_norm(spectrum(video, shape), shape) == pytest.approx(np.linalg.norm(video))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_fixed_dictionary_reaches_sporcos_objective(dtype, rng):
    from sporco.admm.cbpdn import ConvBPDN

    video = np.diff(scene(4, 6, 12, 11), axis=3).astype(np.float64)
    atoms = admm.normalise(rng.normal(size=(6, 2, 3, 3, 3)))
    options = ConvBPDN.Options({"MaxMainIter": 800, "RelStopTol": 1e-6, "AuxVarObj": True})
    peer = ConvBPDN(np.moveaxis(atoms, 0, -1), video, 0.02, options, dimK=0, dimN=4)
    peer.solve()
    ours = csc4d.sparse_code(
        video.astype(dtype), 0.02, atoms=atoms, freeze=True, smooth=False, max_iterations=800, tolerance=1e-5
    )
    assert ours.cost[-1] == pytest.approx(peer.getitstat().ObjFun[-1], rel=1e-3)
    assert ours.estimate.dtype == dtype


def test_the_joint_penalty_reaches_sporcos_objective(rng):
    from sporco.admm.cbpdn import ConvBPDNJoint

    image, atoms = rng.normal(size=(10, 9, 3)), admm.normalise(rng.normal(size=(4, 1, 1, 3, 3)))[:, 0, 0]
    options = ConvBPDNJoint.Options({"MaxMainIter": 800, "RelStopTol": 1e-6, "AuxVarObj": True})
    peer = ConvBPDNJoint(np.moveaxis(atoms, 0, -1), image, 0.1, 0.3, options, dimK=0)
    peer.solve()
    settings = {"freeze": True, "smooth": False, "max_iterations": 800, "tolerance": 1e-5}
    ours = csc4d.sparse_code(image, 0.1, atoms=atoms, channel_axis=2, joint_penalty=0.3, **settings)
    assert ours.cost[-1] == pytest.approx(peer.getitstat().ObjFun[-1], rel=1e-3)
    assert (ours.codes.shape, ours.atoms.shape, ours.estimate.shape) == ((4, 3, 10, 9), (4, 3, 3), image.shape)


@pytest.mark.parametrize("shape", [(58,), (12, 15), (4, 9, 10), (3, 4, 8, 7)])
def test_codes_and_atoms_rebuild_the_estimate_by_direct_convolution(shape, rng):
    coded = csc4d.sparse_code(rng.normal(size=shape).astype(np.float32), 0.3, atom_count=3, max_iterations=20)
    total = coded.smooth.astype(float)
    for atom, codes in zip(coded.atoms, coded.codes.toarray(), strict=True):
        total += sum(atom[tap] * np.roll(codes, tap, range(len(shape))) for tap in np.ndindex(atom.shape))
    assert 0 < coded.codes.nnz < 3 * total.size
    assert_allclose(coded.estimate, total, atol=1e-4)


def test_sparse_coding_denoises_and_inpaints(rng):
    image = scene(1, 1, 64, 64)[0, 0]
    noisy = image + rng.normal(0, 0.08, image.shape).astype(np.float32)
    assert psnr(csc4d.sparse_code(noisy, 0.15, max_iterations=60).estimate, image) > psnr(noisy, image) + 2
    known = rng.random(image.shape) > 0.4
    filled = csc4d.sparse_code(np.where(known, image, 9), 0.01, known=known, max_iterations=60).estimate
    assert psnr(filled, image) > psnr(np.where(known, image, image.mean()), image) + 6


def test_the_result_holds_a_model_of_its_video():
    truth = scene()
    result = csc4d.reconstruct(csc4d.simulate(truth, "3d-cassi"), method="csc4d", max_iterations=30)
    model = (result.smooth + synthesise(result.atoms, result.codes))[tuple(map(slice, truth.shape))]
    assert result.atoms.shape == (30, 2, 4, 8, 8)
    assert_allclose(np.linalg.norm(result.atoms.reshape(30, -1), axis=1), 1, 1e-5)
    assert psnr(model, result.video) > psnr(result.video, truth)
    assert result.history["cost"][-1] < result.history["cost"][2]
    assert result.stopped == "out of iterations"
