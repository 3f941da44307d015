"""The CPU back end."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from threading import Lock
from typing import Any, Self

import numpy as np

from gpulag_backends.base import Array, Backend
from gpulag_backends.heap import room_for_temporaries

# Smaller tiles would sit in the cache, but leave the threads queueing for the GIL. The size is
# the same on every machine, since it decides the order of sums.
_TILE_BYTES = 2 << 20


class NumpyBackend(Backend):
    @classmethod
    def open(cls, threads: int | None = None) -> Self:
        threads = threads or _usable_cores()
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

    def take(self, values: Array, positions: Array) -> Array:
        return values.take(positions, mode="wrap")  # the quickest mode

    def lowest_row(self, values: Array) -> Array:
        # NumPy's argmin would transpose the array, and then take one short row at a time.
        countdown = np.arange(len(values), 0, -1, dtype=np.min_scalar_type(len(values)))
        marks = (values == values.min(axis=0)) * countdown[:, None]
        return len(values) - marks.max(axis=0, initial=1).astype(np.int64)

    @contextmanager
    def own_threads_only(self) -> Iterator[None]:
        # All heavy work runs in here, so this is also where it gets its room.
        with _ONE_BLAS_THREAD, room_for_temporaries():
            yield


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


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
