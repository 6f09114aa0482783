"""H Hᵀ for sensors whose detector pixels share voxels only with the same pixel of other shots."""

from dataclasses import dataclass

from csc4d._backend.arrays import Array, beside, namespace


@dataclass(frozen=True, eq=False)
class Gram:
    """One shots x shots block of H Hᵀ for each detector pixel.

    Attributes
    ----------
    diagonal
        Broadcasts to ``(frame, shot, row, col)``.
    blocks
        ``(frame or 1, shot, shot, row, col)``, or None when no two shots share a voxel.
    exact
        False when H Hᵀ also couples different pixels. The blocks then only precondition conjugate gradients.
    """

    diagonal: Array
    blocks: Array | None = None
    exact: bool = True

    def weighted(self, weights: Array) -> "Gram":
        """Return W H Hᵀ W for `weights` shaped like the measurements."""
        blocks = None if self.blocks is None else self.blocks * weights[:, None] * weights[:, :, None]
        return Gram(self.diagonal * weights * weights, blocks, self.exact)

    def solve(self, residual: Array, rho: float) -> Array:
        """Return (blocks + rho)⁻¹ residual, for all pixels at once."""
        diagonal = beside(self.diagonal, residual)
        if self.blocks is None:
            return residual / (diagonal + rho)
        xp, shots = namespace(residual), residual.shape[1]
        blocks, x = xp.asarray(beside(self.blocks, residual), copy=True), xp.asarray(residual, copy=True)
        # Some blocks are singular, so a pivot is trusted only above the rounding error of its elimination.
        floor = 8 * float(xp.finfo(x.dtype).eps) * diagonal
        for i in range(shots):  # L D Lᵀ, with Lᵀ kept above the diagonal
            pivot = blocks[:, i, i] + rho
            pivot = xp.where(pivot > floor[:, i], pivot, xp.inf)
            factors = blocks[:, i, i + 1 :] / pivot[:, None]
            blocks[:, i + 1 :, i + 1 :] -= factors[:, :, None] * blocks[:, i, None, i + 1 :]
            blocks[:, i, i + 1 :] = factors
            x[:, i + 1 :] -= factors * x[:, i, None]
            x[:, i] /= pivot
        for i in reversed(range(shots - 1)):
            x[:, i] -= xp.sum(blocks[:, i, i + 1 :] * x[:, i + 1 :], axis=1)
        return x
