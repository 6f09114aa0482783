"""Which axis of a stored array is which. A shape may rule a reading out, but never picks among several."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from csc4d._backend.arrays import Source
from csc4d._backend.pieces import arranged
from csc4d.errors import InputError
from csc4d.io.stored import WAVELENGTH_NAMES, Stored

MEASUREMENT_AXES = ("frame", "shot", "row", "col")
Axes: TypeAlias = str | Sequence[str] | None
"""Names of axes, as a sequence or as text such as ``"row,col,band,frame"``."""

_SPELLINGS = {
    "frame": ("frame", "time", "t", "snapshot"),
    "shot": ("shot",),
    "band": ("band", "channel", "c", "spectral", *WAVELENGTH_NAMES),
    "row": ("row", "y", "line", "height", "lat", "latitude"),
    "col": ("col", "x", "column", "sample", "width", "lon", "longitude"),
}


class Reading(NamedTuple):
    """One way to read a stored array."""

    data: Source  # in the order that was asked for
    axes: tuple[str | None, ...]  # in the stored order; None is an axis of size one that is dropped
    usual: bool  # whether the format's own convention says so

    def __str__(self) -> str:
        return ",".join(name or "_" for name in self.axes)


def axis_name(word: str) -> str | None:
    """Return our name for an axis that others call `word`."""
    word = word.strip().lower()
    return next((name for name, words in _SPELLINGS.items() if word in words or word.removesuffix("s") in words), None)


def readings(stored: Stored, want: Sequence[str], axes: Axes = None, option: str = "--axes") -> list[Reading]:
    """Return every distinct way to read `stored` as an array with the axes `want`, which end in row and col."""
    shape = tuple(stored.data.shape)
    labels = _given(stored, want, axes, option) if axes is not None else _declared(stored, want)
    slots = [axis for axis, name in enumerate(labels) if name is None]
    free = [name for name in want if name not in labels]
    if len(slots) > len(free):
        slots = [axis for axis in slots if shape[axis] > 1]
    if len(slots) > len(free):
        raise InputError(
            f"{stored.name} has shape {shape}, which is more axes than ({', '.join(want)}). "
            f"Check the file, or name its axes with {option}."
        )
    if stored.layout == "matlab":
        slots.reverse()
    found: dict[tuple[str | None, ...], Reading] = {}
    # The innermost names come first: MATLAB leaves the outer axes off, and the pages of an image are its bands.
    for rank, names in enumerate(reversed(list(itertools.combinations(free, len(slots))))):
        chosen = dict(zip(slots, names, strict=True))
        named = tuple(chosen.get(axis, name) for axis, name in enumerate(labels))
        usual = rank == 0 and (stored.layout == "matlab" or (stored.layout == "pages" and "shot" not in want))
        key = tuple(name if size > 1 else None for name, size in zip(named, shape, strict=True))
        found.setdefault(key, Reading(arranged(stored.data, named, want), named, usual))
    return list(found.values())


def _given(stored: Stored, want: Sequence[str], axes: str | Sequence[str], option: str) -> list[str | None]:
    words = axes.replace(",", " ").split() if isinstance(axes, str) else list(axes)
    names, shape = [axis_name(word) for word in words], tuple(stored.data.shape)
    if stored.layout == "matlab" and len(names) > len(shape):
        names = names[: len(shape)]  # MATLAB leaves off trailing axes of size one
    if len(names) != len(shape):
        raise InputError(f"{option} names {len(names)} axes, but {stored.name} has {len(shape)}: its shape is {shape}.")
    kept = [name for name, size in zip(names, shape, strict=True) if size > 1 or name in want]
    if not {"row", "col"} <= set(kept) <= set(want) or len(set(kept)) < len(kept):
        raise InputError(
            f"{option} {','.join(words)} must name row and col, and may name only {', '.join(want)}, each once."
        )
    return [name if name in want else None for name in names]


def _declared(stored: Stored, want: Sequence[str]) -> list[str | None]:
    rank = len(stored.data.shape)
    usual: list[str | None] = [*[None] * (rank - 2), "row", "col"]
    if stored.axes is None:
        return ["row", "col", *usual[:-2]] if stored.layout == "matlab" else usual
    labels = [name if name in want else None for name in stored.axes]
    if labels[-2:] == [None, None] and not {"row", "col"} & set(labels):
        labels[-2:] = usual[-2:]
    known = [name for name in labels if name]
    if not {"row", "col"} <= set(known) or len(set(known)) < len(known):
        raise InputError(
            f"The dimension names of {stored.name} do not say which axis is which. Name its {rank} axes, "
            f"in their stored order, with --axes: choose from {', '.join(want)}."
        )
    return labels
