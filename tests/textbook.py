"""Algorithm 1 of the compressive-sensing paper, transcribed plainly in float64, with its errata corrected."""

import numpy as np

AXES = (-4, -3, -2, -1)


def F(array):
    return np.fft.fftn(array, axes=AXES)


def inverse(array):
    return np.fft.ifftn(array, axes=AXES).real


def convolve(a, z):
    return inverse((F(a) * F(z)).sum(axis=0))


def solve(a, target, guess):
    """Eqs. 22 and 32: minimise ‖Σ a * z − target‖² + ‖z − guess‖² over z."""
    A = F(a)
    b = A.conj() * F(target) + F(guess)
    return inverse(b - A.conj() * (A * b).sum(axis=0) / (1 + (np.abs(A) ** 2).sum(axis=0)))


def algorithm1(H, y, atoms, start, sparsity, penalties):
    """Yield (v, q, u, p) after each iteration. `penalties` holds the (ρ, σ) of each one."""
    shape, support = start.shape, (slice(None), *map(slice, atoms.shape[1:]))

    def fit(guess, rho):  # Eqs. 18 and 28
        return np.linalg.solve(H.T @ H + rho * np.eye(guess.size), H.T @ y + rho * guess.ravel()).reshape(shape)

    v, g, t, q = np.zeros((4, len(atoms), *shape))
    q[support] = atoms
    u, p, f, r = start, start, 0 * start, 0 * start
    rho, sigma = penalties[0]
    for new_rho, new_sigma in penalties:
        f, g, r, t = f * rho / new_rho, g * rho / new_rho, r * sigma / new_sigma, t * sigma / new_sigma
        rho, sigma = new_rho, new_sigma

        x = solve(q, u - f, v - g)
        u = fit(convolve(q, x) + f, rho)
        v = np.sign(x + g) * np.maximum(np.abs(x + g) - sparsity / rho, 0)  # Eq. 24
        f, g = f + convolve(q, x) - u, g + x - v

        d = solve(v, p - r, q - t)
        p = fit(convolve(v, d) + r, sigma)
        q = np.zeros_like(q)
        q[support] = (d + t)[support]
        q /= np.sqrt((q**2).sum(axis=AXES, keepdims=True))  # Eq. 34
        r, t = r + convolve(v, d) - p, t + d - q
        yield v, q[support], u, p
