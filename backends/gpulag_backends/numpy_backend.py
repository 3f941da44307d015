"""The CPU back end."""

import ctypes
import os
import sys
from contextlib import AbstractContextManager, ExitStack
from functools import cache, cached_property
from threading import Lock
from typing import Any, Self

import numpy as np

from gpulag_backends.base import Array, Backend

# Smaller tiles would sit in the cache, but leave the threads queueing for the GIL. The size is
# the same on every machine, since it decides the order of sums.
_TILE_BYTES = 2 << 20
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class NumpyBackend(Backend):
    @classmethod
    def open(cls, threads: int | None = None) -> Self:
        threads = threads or _usable_cores()
        _reuse_freed_memory()
        return cls(
            name="numpy",
            # NumPy 2 follows the standard itself, and its compat wrapper is slow to import.
            xp=np,
            device="cpu",
            hardware=f"CPU, {threads} thread{'s' * (threads > 1)}",
            tile_bytes=_TILE_BYTES,
            threads=threads,
            steps_between_waits=1,
        )

    def to_host(self, array: Array) -> Array:
        return array

    def lowest_row(self, values: Array) -> Array:
        # NumPy's argmin would transpose the array, and then take one short row at a time.
        countdown = np.arange(len(values), 0, -1, dtype=np.min_scalar_type(len(values)))
        marks = (values == values.min(axis=0)) * countdown[:, None]
        return len(values) - marks.max(axis=0, initial=1).astype(np.int64)

    def own_threads_only(self) -> AbstractContextManager[object]:
        return _ONE_BLAS_THREAD


class _OneBlasThread:
    """The limit is the whole process's, so it lasts until the last thread that needs it leaves."""

    def __init__(self) -> None:
        self._lock, self._holders, self._limit = Lock(), 0, ExitStack()

    @cached_property
    def _pools(self) -> Any:
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController()

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._limit.enter_context(self._pools.limit(limits=1, user_api="blas"))
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._limit.close()


_ONE_BLAS_THREAD = _OneBlasThread()


@cache
def _reuse_freed_memory() -> None:
    """Else glibc maps fresh pages for every temporary, which costs more than the arithmetic.

    It can reach these settings by itself, but not in a Dask worker, which starts with others.
    """
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
