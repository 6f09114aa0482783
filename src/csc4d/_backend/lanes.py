"""Sixteen complex numbers as one Numba value, so that a kernel written for one atom runs for sixteen.

A value is a pair (real, imaginary) of SIMD vectors. In memory, an array of them is ``(point, 2, LANES)`` float32.
The compiler cannot find this vectorisation itself, since it cannot prove that a butterfly's legs do not overlap.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from csc4d._backend.jit import inline, intrinsic

LANES = 16
Lanes: TypeAlias = tuple[Any, Any]

_IR = ir.VectorType(ir.FloatType(), LANES)
_FLAGS = ("contract", "nsz")


class _Vector(types.Type):
    """Sixteen float32 numbers."""


_VECTOR = _Vector("csc4d.vector")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _IR))


def _define(operation: Callable[..., Any], instruction: str) -> None:
    type_callable(operation)(lambda context: lambda a, b: _VECTOR if a == b == _VECTOR else None)
    lower_builtin(operation, _Vector, _Vector)(
        lambda context, builder, signature, values: getattr(builder, instruction)(*values, flags=_FLAGS)
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


def empty(*shape: int) -> np.ndarray:
    """Return zeros of that shape of points, aligned so that no vector straddles two cache lines."""
    size = int(np.prod(shape)) * 2 * LANES
    raw = np.zeros(size + LANES, np.float32)
    skip = -raw.ctypes.data % (4 * LANES) // 4
    return raw[skip : skip + size].reshape(*shape, 2, LANES)


def _halves(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """Return the addresses of the two vectors of point ``values[1]`` in the contiguous array ``values[0]``."""
    data = builder.bitcast(context.make_array(signature.args[0])(context, builder, values[0]).data, _IR.as_pointer())
    first = builder.gep(data, [builder.add(values[1], values[1])])
    return [first, builder.gep(first, [ir.Constant(ir.IntType(64), 1)])]


@intrinsic
def load(typing: Any, array: Any, point: Any) -> Any:
    """Return the value at a point, counted through the whole array."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = [builder.load(half, align=4) for half in _halves(context, builder, signature, values)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(_VECTOR, 2)(array, types.int64), build


@intrinsic
def store(typing: Any, array: Any, point: Any, value: Any) -> Any:
    """Write the value at a point."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for i, half in enumerate(_halves(context, builder, signature, values)):
            builder.store(builder.extract_value(values[2], i), half, align=4)

    return types.none(array, types.int64, value), build


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """Return a vector with `number` in every lane."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        one = builder.insert_element(ir.Constant(_IR, None), values[0], ir.Constant(ir.IntType(32), 0))
        return builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))

    return _VECTOR(types.float32), build


@intrinsic
def larger(typing: Any, a: Any, b: Any) -> Any:
    """Return the greater of two vectors, lane by lane."""
    return _VECTOR(a, b), lambda context, builder, signature, v: builder.select(builder.fcmp_ordered(">", *v), *v)


@intrinsic
def fetch(typing: Any, array: Any, point: Any) -> Any:
    """Ask for a point to be brought into the cache. It may lie beyond the array."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        byte, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for half in _halves(context, builder, signature, values):
            builder.call(prefetch, [builder.bitcast(half, byte), word(0), word(2), word(1)])

    return types.none(array, types.int64), build


@intrinsic
def store_totals(typing: Any, array: Any, row: Any, vectors: Any) -> Any:
    """Write the sums over lanes of eight vectors to a row of an ``(n, 8)`` float32 array.

    Folding them together takes a third of the instructions of eight separate sums.
    """

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def fold(a: Any, b: Any, count: int) -> Any:
            """Add neighbouring lanes: those of `a`, and then those of `b`."""
            picks = [ir.Constant(ir.VectorType(ir.IntType(32), count), list(range(i, 2 * count, 2))) for i in (0, 1)]
            return builder.fadd(*(builder.shuffle_vector(a, b, pick) for pick in picks))

        parts = cgutils.unpack_tuple(builder, values[2])
        while len(parts) > 1:
            parts = [fold(a, b, LANES) for a, b in zip(parts[::2], parts[1::2], strict=True)]
        totals = fold(parts[0], parts[0], 8)
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        builder.store(totals, builder.gep(builder.bitcast(data, totals.type.as_pointer()), [values[1]]), align=4)

    return types.none(array, types.int64, types.UniTuple(_VECTOR, 8)), build


@inline
def spread(number: complex) -> Lanes:
    """Return a complex number in every lane."""
    return splat(number.real), splat(number.imag)


@inline
def add(a: Lanes, b: Lanes) -> Lanes:
    """Return a + b."""
    return a[0] + b[0], a[1] + b[1]


@inline
def subtract(a: Lanes, b: Lanes) -> Lanes:
    """Return a − b."""
    return a[0] - b[0], a[1] - b[1]


@inline
def times(a: Lanes, b: Lanes) -> Lanes:
    """Return a b."""
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


@inline
def times_conjugate(a: Lanes, b: Lanes) -> Lanes:
    """Return a b*."""
    return a[0] * b[0] + a[1] * b[1], a[1] * b[0] - a[0] * b[1]
