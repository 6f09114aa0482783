"""The papers' baseline: sparsity in 2D wavelet ⊗ DCT over bands ⊗ DCT or wavelet over frames (CS Eq. 2)."""

from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import ClassVar

import numpy as np

from csc4d._backend.arrays import Region, Shape, namespace, norm, soft_threshold
from csc4d._backend.separable import dct_matrix, transform
from csc4d.methods.protocol import Cost, DataTerm, Effort, Entry, Statistics, StepParameters, TimeBasis
from csc4d.priors.flow import flow_features, flow_penalty_gradient, optical_flow

_WAVELET, _LEVELS = "sym8", 3


@cache
def _wavelet_level(size: int, name: str) -> np.ndarray:
    """Return one orthonormal level as a matrix, approximations first. An odd last sample stays as it is, among them."""
    import pywt

    even = size - size % 2
    low, high = pywt.dwt(np.eye(even, size), name, mode="periodization", axis=0)
    return np.concatenate([low, np.eye(size)[even:], high])


@dataclass(frozen=True)
class KroneckerBasis:
    """The orthonormal basis Ψ for videos of one shape."""

    shape: Shape
    time_basis: TimeBasis = "dct"

    def _stages(self) -> list[tuple[Region, list[np.ndarray | None]]]:
        """Return each block that is transformed in turn, with its matrix for each axis."""
        frames, bands, rows, cols = self.shape
        temporal = dct_matrix(frames)
        if self.time_basis == "wavelet":
            temporal, size = np.eye(frames), frames
            while size > 1:
                temporal[:size] = _wavelet_level(size, "haar") @ temporal[:size]
                size = -(-size // 2)
        stages: list[tuple[Region, list[np.ndarray | None]]] = []
        for level in range(_LEVELS):
            spatial = [_wavelet_level(size, _WAVELET) if size > 1 else None for size in (rows, cols)]
            leading = [None, None] if level else [temporal, dct_matrix(bands)]
            stages.append(((slice(None), slice(None), slice(rows), slice(cols)), [*leading, *spatial]))
            rows, cols = -(-rows // 2), -(-cols // 2)
        return stages

    @property
    def coarsest(self) -> Region:
        """Where the approximation coefficients lie."""
        return slice(None), slice(None), *(slice(-(-size // 2**_LEVELS)) for size in self.shape[2:])

    def analyse(self, video: np.ndarray) -> np.ndarray:
        """Return Ψᵀ video."""
        coefficients = namespace(video).asarray(video, copy=True)
        for block, matrices in self._stages():
            coefficients[block] = transform(coefficients[block], matrices)
        return coefficients

    def synthesise(self, coefficients: np.ndarray) -> np.ndarray:
        """Return Ψ coefficients."""
        video = namespace(coefficients).asarray(coefficients, copy=True)
        for block, matrices in reversed(self._stages()):
            video[block] = transform(video[block], [None if matrix is None else matrix.T for matrix in matrices])
        return video


@dataclass(frozen=True, eq=False)
class SsrState:
    """The estimate, and the Douglas–Rachford variable."""

    video: np.ndarray
    point: np.ndarray
    threshold: float
    flows: np.ndarray | None = None
    figures: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class SparseRepresentation:
    """Minimise ½‖H u − y‖² + strength ‖Ψᵀ u‖₁ by Douglas–Rachford splitting.

    To `follow_flow`, it also penalises the difference between flow-aligned neighbouring frames (CS Eq. 3).
    """

    statistics: Statistics
    effort: Effort = "normal"
    time_basis: TimeBasis = "dct"
    follow_flow: bool = False
    tolerance: ClassVar[float] = 1e-4

    @property
    def iterations(self) -> int:
        """The default length of a run."""
        return {"preview": 30, "normal": 80, "best": 300}[self.effort] * (3 if self.statistics.shared_code else 1)

    def search(self) -> tuple[float, float]:
        """Return the strengths between which the search falls."""
        return 3 * self.statistics.misfit, 0.003 * self.statistics.detail

    def refine(self, noise: float) -> tuple[float, float]:
        """Return the strengths between which the best lies, under noise of that deviation."""
        return 1.5 * noise, 0.3 * noise

    def start(self, fit: DataTerm, guess: np.ndarray) -> SsrState:
        """Start from `guess`."""
        return SsrState(guess, guess, self.statistics.detail)

    def step(self, state: SsrState, fit: DataTerm, parameters: StepParameters) -> SsrState:
        """Shrink the coefficients, then move the point towards the measurements."""
        basis = KroneckerBasis(state.video.shape, self.time_basis)
        coefficients = basis.analyse(state.point)
        shrunk = soft_threshold(coefficients, state.threshold)
        shrunk[basis.coarsest][0, 0] = coefficients[basis.coarsest][0, 0]  # the scene's mean picture is not sparse
        video = basis.synthesise(shrunk)
        threshold = max(self.statistics.detail, 5 * parameters.strength)
        dual = (state.point - video) * (threshold / state.threshold)
        guess, flows = video - dual, state.flows
        if self.follow_flow:
            if flows is None or parameters.iteration == 20:
                grey = flow_features(video)
                flows = np.array([optical_flow(later, now) for now, later in pairwise(grey)])
            # A gradient step joins the splitting (Davis and Yin). Its length makes the weight β of Eq. 3 0.15 ρ.
            guess -= 0.3 * flow_penalty_gradient(video, flows)
        change = fit.prox(guess, parameters.strength / threshold) - video
        figures = {"change_residual": norm(change) / max(norm(video), 1e-20)}
        return SsrState(video, video + dual + (1.3 if self.follow_flow else 1.6) * change, threshold, flows, figures)

    def atoms(self, state: SsrState) -> None:
        """Return None: nothing is learned."""


SSR = Entry(lambda job, asked: SparseRepresentation(job, asked.effort, asked.time_basis), lambda _: Cost(64, 2.0))
SSR_FLOW = Entry(
    lambda job, asked: SparseRepresentation(job, asked.effort, asked.time_basis, True), lambda _: Cost(90, 5.0)
)
