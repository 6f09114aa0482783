"""What differs between NumPy and PyTorch arrays."""

import math
from typing import Any, Protocol, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""A NumPy array or a PyTorch tensor."""

Shape: TypeAlias = tuple[int, ...]
Region: TypeAlias = tuple[slice, ...]


class Source(Protocol):
    """An array that may still be on disk. Indexing with slices reads that piece as a NumPy array."""

    @property
    def shape(self) -> Shape: ...

    @property
    def dtype(self) -> Any: ...

    def __getitem__(self, region: Any) -> Any: ...


def namespace(array: Array) -> Any:
    """Return the array API namespace that `array` belongs to."""
    if isinstance(array, np.ndarray | np.generic):
        return np
    from array_api_compat import array_namespace

    return array_namespace(array)


def to_numpy(array: Array) -> np.ndarray:
    """Return `array` in main memory."""
    return np.asarray(array.detach().cpu() if hasattr(array, "detach") else array)


def like(values: Any, other: Array) -> Array:
    """Return real `values` in the library, device and precision of `other`."""
    xp = namespace(other)
    return xp.asarray(values, dtype=other.dtype, device=other.device)


def beside(values: Any, other: Array) -> Array:
    """Return `values`, of their own type, in the library and on the device of `other`."""
    if isinstance(values, int | float) or (xp := namespace(other)) is namespace(values):
        return values
    return to_numpy(values) if xp is np else xp.asarray(np.array(values), device=other.device)


def floats(array: Array) -> Array:
    """Return the array as float32, unless it is float64."""
    xp = namespace(array)
    return array if array.dtype in (xp.float32, xp.float64) else xp.astype(array, xp.float32)


def single(values: Any) -> np.ndarray:
    """Return values in main memory as float32."""
    return np.asarray(values, np.float32)


def zeros(shape: Shape, other: Array) -> Array:
    """Return zeros in the library, device and precision of `other`."""
    return namespace(other).zeros(shape, dtype=other.dtype, device=other.device)


def multiply(a: Array, b: Array, out: Array) -> None:
    """Set `out` to the matrix product."""
    if isinstance(out, np.ndarray):
        np.matmul(a, b, out=out)
    else:
        out[...] = a @ b


def compiled(array: Array) -> bool:
    """Say whether the Numba kernels serve `array`. Every other array takes their plain forms."""
    return isinstance(array, np.ndarray) and array.dtype == np.float32


def inner(a: Array, b: Array) -> float:
    """Return the inner product of two real arrays."""
    xp = namespace(a)
    # BLAS would split the sum among its threads, and the result would depend on how many there are.
    return float(np.einsum("i,i", a.ravel(), b.ravel()) if xp is np else xp.sum(a * b))


def norm(array: Array) -> float:
    """Return the Euclidean norm over all axes."""
    return math.sqrt(inner(array, array))


def rms(array: Array) -> float:
    """Return the root mean square."""
    return norm(array) / math.sqrt(max(math.prod(array.shape), 1))


def pick(array: Array, indices: np.ndarray) -> np.ndarray:
    """Return the values at those flat indices, in main memory and double precision."""
    xp = namespace(array)
    return to_numpy(xp.take(xp.reshape(array, (-1,)), xp.asarray(indices, device=array.device))).astype(np.float64)


def along(axis: int, index: slice | int) -> tuple[slice | int, ...]:
    """Return the subscript that applies `index` to one axis, counted from the front."""
    return (*[slice(None)] * axis, index)


def soft_threshold(array: Array, threshold: Array | float) -> Array:
    """Move every value towards zero by `threshold`, and stop at zero (CS Eq. 24)."""
    return array - namespace(array).clip(array, -threshold, threshold)
