"""One pool of threads for the kernels that release the GIL.

Giving each thread whole pieces of work beats letting Numba, the FFT and BLAS each thread every small call.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
R = TypeVar("R")

_PIECE = 150_000

_limit: ContextVar[int | None] = ContextVar("threads", default=None)


@cache
def granted_cores() -> int:
    """Return the cores that affinity, container quotas and ``OMP_NUM_THREADS`` leave to this process."""
    from loky import cpu_count

    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(cpu_count(), int(asked)) if asked.isdecimal() and int(asked) else int(cpu_count())


def thread_count() -> int:
    """Return how many threads the current job may use."""
    return _limit.get() or granted_cores()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class _SingleThreadedBlas:
    """Holds BLAS at one thread from the first job that enters until the last one leaves."""

    def __init__(self) -> None:
        self._lock, self._jobs, self._limit = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._jobs:
                self._limit.enter_context(_blas().limit(limits=1, user_api="blas"))
            self._jobs += 1

    def __exit__(self, *failure: object) -> None:
        with self._lock:
            self._jobs -= 1
            if not self._jobs:
                self._limit.close()


_single_threaded_blas = _SingleThreadedBlas()


@contextmanager
def use_threads(count: int | None = None) -> Iterator[None]:
    """Run the block on `count` threads of our own pool (default: as before), with BLAS on one thread."""
    token = _limit.set(count or _limit.get())
    try:
        with _single_threaded_blas:
            yield
    finally:
        _limit.reset(token)


@cache
def _pool(count: int, process: int) -> ThreadPoolExecutor:
    """Return the pool of one process: threads do not survive a fork."""
    return ThreadPoolExecutor(count, thread_name_prefix="csc4d", initializer=_limit.set, initargs=(1,))


def parallel(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map `function` over `items` on the job's threads, keeping the order."""
    items, count = list(items), thread_count()
    if count == 1 or len(items) == 1:
        return [function(item) for item in items]
    return list(_pool(count, os.getpid()).map(function, items))


def in_shares(kernel: Callable[..., object], total: int, *arguments: object) -> None:
    """Call ``kernel(first, last, *arguments)`` on one share of ``range(total)`` per thread."""
    count = min(thread_count(), total)
    parallel(lambda i: kernel(total * i // count, total * (i + 1) // count, *arguments), range(count))


def by_pixels(work: Callable[[int | slice, slice], object], array: Any, frames: int, pixels: int) -> None:
    """Call ``work(frame, pixels)`` on runs of each frame that fit a core's cache. PyTorch gets all frames whole."""
    if not isinstance(array, np.ndarray):
        work(slice(None), slice(None))
        return
    step = max(1024, 2 * _PIECE * frames * pixels // array.size)
    runs = [(frame, slice(start, start + step)) for frame in range(frames) for start in range(0, pixels, step)]
    parallel(lambda run: work(*run), runs)


def by_pieces(work: Callable[[slice], R], array: Any) -> list[R]:
    """Call `work` on runs of the array's first axis that fit a core's cache. PyTorch gets it whole."""
    count = array.shape[0]
    step = max(1, count * _PIECE // array.size) if isinstance(array, np.ndarray) else count
    return parallel(work, [slice(start, start + step) for start in range(0, count, step)])
