"""The memory that this process may still take."""

from pathlib import Path

from csc4d.errors import InputError

_CONTAINER_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")


def free_memory() -> int:
    """Return the free bytes, within any container's limit."""
    import psutil

    limits = (path.read_text().strip() for path in _CONTAINER_LIMITS if path.exists())
    return min([psutil.virtual_memory().available, *(int(limit) for limit in limits if limit.isdecimal())])


def check_memory(name: object, size: int) -> None:
    """Refuse to load whole what cannot fit in memory."""
    if size > 2**28 and size > (free := free_memory()):
        raise InputError(
            f"{name} needs {size / 1e9:,.1f} GB of memory at once, but {free / 1e9:,.1f} GB is free. "
            "Work from file to file, in a format that is read in pieces, such as .h5 or .npy."
        )
