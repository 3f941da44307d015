"""The CPU back end."""

import os
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from gpulag_backends.base import Array, Backend

_CACHE_SIZE_FILE = Path("/sys/devices/system/cpu/cpu0/cache/index2/size")
_USUAL_CACHE_BYTES = 1 << 20


class NumpyBackend(Backend):
    @classmethod
    def open(cls, threads: int | None = None) -> Self:
        threads = threads or _usable_cores()
        # Once glibc has freed a block this large, it reuses memory for smaller ones. Until then
        # it maps fresh pages for every temporary, which costs more than the arithmetic.
        np.empty(30 << 20, dtype=np.uint8)
        return cls(
            name="numpy",
            # NumPy 2 follows the standard itself, and its compat wrapper is slow to import.
            xp=np,
            device="cpu",
            hardware=f"CPU, {threads} thread{'s' * (threads > 1)}",
            # Smaller tiles would sit in the cache, but leave the threads queueing for the GIL.
            tile_bytes=2 * _cache_bytes(),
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
        limit: AbstractContextManager[object] = _thread_pools().limit(limits=1, user_api="blas")
        return limit


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _cache_bytes() -> int:
    """The level 2 cache of one core. Only Linux publishes it."""
    try:
        return int(_CACHE_SIZE_FILE.read_text().strip().removesuffix("K")) << 10
    except (OSError, ValueError):
        return _USUAL_CACHE_BYTES
