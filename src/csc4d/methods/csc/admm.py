"""One iteration of Algorithm 1.

Its two halves have one form. Each holds A and solves for Z: the codes with the atoms held (CS Eqs. 17–21), then the
atoms with the codes held (Eqs. 27–31). The duals g and t are as large as the codes, and are never stored: each is
Z′ + A′* gap′ − Z, so its part in the next solve follows from sums over atoms. See docs/maths.md.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from csc4d._backend.arrays import Array, namespace, norm, zeros
from csc4d._backend.fourier import signal, signal_norm, spectrum
from csc4d._backend.threads import by_pieces
from csc4d.methods.csc.bank import Bank, Sums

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


@dataclass(eq=False)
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


def advance(bank: Bank, now: Iterate, prox: Prox, sparsity: float, *, adapt: bool = True) -> None:
    """Update the codes and then the atoms. It works in place, so that each array is freed as soon as it is spent."""

    def update(old: Half, refresh: Callable[[Half], Sums]) -> Half:
        new, synthesis = _solve(old, now.sums, prox)
        before = now.sums.product
        del now.sums
        now.sums = refresh(new)
        return _measure(old, new, synthesis, before, now.sums.product, adapt)

    def shrink_codes(half: Half) -> Sums:
        learns = now.learning is not None
        now.code_norm, sums = bank.update_codes(
            now.codes, now.atoms, half.gap, sparsity / half.penalty, hold_codes=learns
        )
        now.codes = now.codes[1], now.codes[0]
        return sums

    def project_atoms(half: Half) -> Sums:
        now.atoms = normalise(now.atoms[0] + bank.correlate(now.codes[0], half.gap, now.atoms[0])), now.atoms[0]
        return bank.sums(now.codes, now.atoms)

    now.coding = update(now.coding, shrink_codes)
    if now.learning is not None:
        now.learning = update(now.learning, project_atoms)


def _solve(half: Half, sums: Sums, prox: Prox) -> tuple[Half, Array]:
    """Take CS Eqs. 22, 23 and 20, or 32, 33 and 30. Also return the spectrum of D x."""
    shape, tau = tuple(half.fitted.shape), half.ratio
    dual = half.dual if tau == 1 else tau * half.dual
    target = half.fitted - dual
    synthesis = spectrum(target, shape)
    gap = namespace(synthesis).empty_like(synthesis)

    def solve(part: slice) -> None:
        # Σ A (Z − G), with the dual G = τ (Z′ + A′* gap′ − Z)
        prior = sums.product[part] - tau * (sums.lagged[part] + sums.cross[part] * half.gap[part] - sums.product[part])
        gap[part] = (synthesis[part] - prior) * (1 / (1 + sums.power[part]))
        synthesis[part] -= gap[part]

    by_pieces(solve, gap)
    guess = signal(synthesis, shape)
    guess += dual
    fitted = prox(guess, half.penalty)
    guess -= fitted
    return Half(fitted, guess, gap, half.penalty), synthesis


def _measure(old: Half, new: Half, synthesis: Array, before: Array, after: Array, adapt: bool) -> Half:
    """Add the relative residuals and, to `adapt`, move the penalty towards their balance (Boyd et al., §3.4.1).

    The paper's residuals hold x − v, which is never formed here. Its image D (x − v) stands in for it.
    """
    shape = tuple(new.fitted.shape)

    def norms(part: slice) -> list[float]:
        return [
            norm(new.fitted[part]),
            norm(new.dual[part] - old.ratio * old.dual[part]),  # D x − u
            signal_norm(synthesis[part] - after[part], shape),
            norm(new.fitted[part] - old.fitted[part]),
            signal_norm(after[part] - before[part], shape),
        ]

    size, *gaps = (math.hypot(*parts) for parts in zip(*by_pieces(norms, after), strict=True))
    primal, dual = math.hypot(*gaps[:2]) / max(size, 1e-20), math.hypot(*gaps[2:]) / max(size, 1e-20)
    penalty = new.penalty
    if adapt and primal > _IMBALANCE * penalty * dual:
        penalty = min(2 * penalty, _PENALTY_RANGE)
    elif adapt and penalty * dual > _IMBALANCE * primal:
        penalty = max(penalty / 2, 1 / _PENALTY_RANGE)
    return replace(new, penalty=penalty, ratio=new.penalty / penalty, primal_residual=primal, dual_residual=dual)
