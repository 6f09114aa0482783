"""One iteration of Algorithm 1.

Its two halves have one form. Each holds A and solves for Z: the codes with the atoms held (CS Eqs. 17–21), then the
atoms with the codes held (Eqs. 27–31). The duals g and t are as large as the codes, and are never stored: each is
Z′ + A′* gap′ − Z, so its part in the next solve follows from sums over atoms. See docs/maths.md.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from csc4d.methods.csc.bank import Bank, Sums
from csc4d.numerics.arrays import Array, Shape, namespace, norm, zeros
from csc4d.numerics.fourier import signal, signal_norm, spectrum

Prox = Callable[[Array, float], Array]
"""The data term's ``prox(guess, rho)``."""

_IMBALANCE, _PENALTY_RANGE = 10, 1024


@dataclass(frozen=True, eq=False)
class Half:
    """The state of one half, in the letters of the codes' half. For the atoms' they are p, r, e and σ."""

    fitted: Array  # u
    dual: Array  # f
    gap: Array  # c, the spectrum of u − f − D x
    penalty: float  # ρ
    ratio: float = 1.0  # the penalty before its last change over the penalty now, which rescales the duals
    primal_residual: float = math.inf
    dual_residual: float = math.inf


@dataclass(frozen=True, eq=False)
class Iterate:
    """All that Algorithm 1 carries from one iteration to the next. Pairs are (current, previous)."""

    atoms: tuple[Array, Array]
    codes: tuple[Array, Array]
    sums: Sums  # for the next update of the codes
    coding: Half
    learning: Half | None  # None keeps the atoms as they are
    code_norm: float = 0.0


def normalise(atoms: Array) -> Array:
    """Give each atom unit norm (CS Eq. 34)."""
    xp = namespace(atoms)
    return atoms / xp.clip(xp.linalg.vector_norm(atoms, axis=(1, 2, 3, 4), keepdims=True), min=1e-30)


def begin(bank: Bank, atoms: Array, fitted: Array, *, rho: float = 1.0, sigma: float | None = 1.0) -> Iterate:
    """Start from zero codes and duals, and u = p = `fitted`. Without `sigma`, the atoms are not learned."""
    codes, pair = (bank.blank(atoms), bank.blank(atoms)), (atoms, atoms)
    sums = bank.sums(codes, pair)
    coding = Half(fitted, zeros(fitted.shape, fitted), sums.product, rho)
    return Iterate(pair, codes, sums, coding, None if sigma is None else replace(coding, penalty=sigma))


def advance(bank: Bank, now: Iterate, prox: Prox, sparsity: float, *, adapt: bool = True) -> Iterate:
    """Update the codes and then the atoms. The previous codes of `now` are overwritten."""
    shape, atoms, learning = tuple(now.coding.fitted.shape), now.atoms, now.learning
    coding, synthesis = _solve(now.coding, now.sums, prox)
    threshold = sparsity / coding.penalty
    code_norm, sums = bank.update_codes(now.codes, atoms, coding.gap, threshold, hold_codes=learning is not None)
    codes = now.codes[::-1]
    coding = _measure(now.coding, coding, synthesis, now.sums.product, sums.product, shape, adapt)
    if now.learning is not None:
        before = sums.product
        learning, synthesis = _solve(now.learning, sums, prox)
        atoms = normalise(atoms[0] + bank.correlate(codes[0], learning.gap, atoms[0])), atoms[0]
        del sums
        sums = bank.sums(codes, atoms)
        learning = _measure(now.learning, learning, synthesis, before, sums.product, shape, adapt)
    return Iterate(atoms, codes, sums, coding, learning, code_norm)


def _solve(half: Half, sums: Sums, prox: Prox) -> tuple[Half, Array]:
    """Take CS Eqs. 22, 23 and 20, or 32, 33 and 30. Also return the spectrum of D x."""
    shape, tau = tuple(half.fitted.shape), half.ratio
    dual = half.dual if tau == 1 else tau * half.dual
    target = half.fitted - dual
    synthesis = spectrum(target, shape)
    # gap = (F(u − f) − Σ A (Z − G)) / (1 + Σ|A|²), where Σ A G = τ (lagged + cross gap′ − product).
    gap = sums.cross * half.gap
    gap += sums.lagged
    gap -= sums.product
    gap *= tau
    gap -= sums.product
    gap += synthesis
    gap *= 1 / (1 + sums.power)
    synthesis -= gap
    guess = signal(synthesis, shape)
    guess += dual
    fitted = prox(guess, half.penalty)
    guess -= fitted
    return Half(fitted, guess, gap, half.penalty), synthesis


def _measure(old: Half, new: Half, synthesis: Array, before: Array, after: Array, shape: Shape, adapt: bool) -> Half:
    """Add the relative residuals and, to `adapt`, move the penalty towards their balance (Boyd et al., §3.4.1).

    The paper's residuals hold x − v, which is never formed here. Its image D (x − v) stands in for it.
    """
    size = max(norm(new.fitted), 1e-20)
    primal = math.hypot(norm(new.dual - old.ratio * old.dual), signal_norm(synthesis - after, shape)) / size
    dual = math.hypot(norm(new.fitted - old.fitted), signal_norm(after - before, shape)) / size
    penalty = new.penalty
    if adapt and primal > _IMBALANCE * penalty * dual:
        penalty = min(2 * penalty, _PENALTY_RANGE)
    elif adapt and penalty * dual > _IMBALANCE * primal:
        penalty = max(penalty / 2, 1 / _PENALTY_RANGE)
    return replace(new, penalty=penalty, ratio=new.penalty / penalty, primal_residual=primal, dual_residual=dual)
