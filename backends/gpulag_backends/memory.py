"""Carrying on when the GPU runs out of memory."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from gpulag_backends.base import Backend
from gpulag_backends.choice import BackendError
from gpulag_backends.numpy_backend import NumpyBackend

Outcome = TypeVar("Outcome")

_ATTEMPTS = 4
_SHRINK = 4


def within_memory(backend: Backend, task: Callable[[Backend], Outcome]) -> Outcome:
    """Run `task`, with smaller tiles each time that the device runs out, and then on the CPU.

    A back end that was asked for by name does not fall back.
    """
    for _ in range(_ATTEMPTS):
        try:
            return task(backend)
        except (MemoryError, RuntimeError) as error:
            if not backend.is_own_memory_error(error):
                raise
        backend.release_memory()
        backend = replace(backend, tile_bytes=max(1, backend.tile_bytes // _SHRINK))
    if backend.reason == Backend.reason:
        raise BackendError("the data does not fit in the GPU's memory: use `backend` numpy")
    on_cpu = NumpyBackend.open(backend.cpu_threads)
    return task(replace(on_cpu, reason="the data does not fit in the GPU's memory"))
