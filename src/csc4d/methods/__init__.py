"""The ways to recover a video. To add one, write its `Entry` in a file of its own, and name it here."""

from pkgutil import resolve_name

from csc4d.errors import InputError
from csc4d.methods.protocol import Entry

DEFAULT = "tight"
# Each is imported on demand, so that a run loads only its own kernels.
METHODS = {
    "tight": "csc4d.methods.tight:TIGHT",
    "csc4d": "csc4d.methods.csc.method:CSC4D",
    "ssr": "csc4d.methods.ssr:SSR",
    "ssr-flow": "csc4d.methods.ssr:SSR_FLOW",
    "tv": "csc4d.methods.tv:TV",
    "bicubic": "csc4d.methods.bicubic:BICUBIC",
}


def method_named(name: str) -> Entry:
    """Return the method that ``--method`` calls `name`."""
    if name not in METHODS:
        raise InputError(f"Unknown method {name!r}: choose one of {', '.join(METHODS)}.")
    return resolve_name(METHODS[name])
