"""`tv` and `ssr` reach the minimum of the cost that they state."""

import numpy as np
import pytest
from cases import as_matrix
from numpy.testing import assert_allclose

from csc4d import CodedAperture
from csc4d.methods.protocol import DataTerm
from csc4d.methods.smooth import statistics_of
from csc4d.methods.ssr import KroneckerBasis, SparseRepresentation
from csc4d.methods.tv import TotalVariation
from csc4d.solver.loop import Run, Steady, iterate

SHAPE, STRENGTH = (2, 3, 5, 4), 0.05


def solved(kind, seed):
    rng = np.random.default_rng(seed)
    sensor = CodedAperture(rng.random((2, 2, *SHAPE[1:])), [(0, 0), (0, 1), (0, 2)])
    fit, guess = DataTerm(sensor, sensor.forward(rng.random(SHAPE))), rng.random(SHAPE)
    method = kind(statistics_of(fit, guess, 0.0))
    run = Run(method.start(fit, guess))
    iterate(method, Steady(fit, STRENGTH), run, iterations=1500, tolerance=1e-8)
    return run.state, as_matrix(sensor.forward, SHAPE), fit.measurements.ravel()


@pytest.mark.parametrize("seed", range(2))
def test_ssr_meets_the_optimality_conditions_of_the_lasso(seed):
    state, h, y = solved(SparseRepresentation, seed)
    basis = KroneckerBasis(SHAPE)
    psi = as_matrix(basis.analyse, SHAPE)
    assert_allclose(psi @ psi.T, np.eye(len(psi)), atol=1e-9)
    weights = np.full(SHAPE, STRENGTH)
    weights[basis.coarsest][0, 0] = 0
    u, weights = state.video.ravel(), weights.ravel()
    coefficients, pull = psi @ u, psi @ h.T @ (y - h @ u)
    active = np.abs(coefficients) > 1e-6
    assert 0.1 < active.mean() < 0.9
    assert_allclose(pull[active], (weights * np.sign(coefficients))[active], atol=1e-4)
    assert (np.abs(pull) <= weights + 1e-4).all()


@pytest.mark.parametrize("seed", range(2))
def test_tv_meets_its_optimality_conditions(seed):
    state, h, y = solved(TotalVariation, seed)
    u, duals, bounds = state.video.ravel(), state.duals.reshape(4, -1), state.weights[:, None]
    d = np.array([as_matrix(lambda v: np.diff(v, axis=a, append=v.take([-1], a)), SHAPE) for a in range(4)])  # noqa: B023

    def sizes(g):
        return np.array([np.abs(g[0]), np.abs(g[1]), np.hypot(g[2], g[3])])

    # The duals are feasible, balance the data's pull, and attain the total variation.
    assert (sizes(duals) <= bounds[:3] + 1e-4).all()
    assert_allclose(STRENGTH * np.einsum("aij,ai->j", d, duals), h.T @ (y - h @ u), atol=1e-4)
    assert np.sum(duals * (d @ u)) == pytest.approx(np.sum(bounds[:3] * sizes(d @ u)), rel=1e-3)
