"""Carrying on when a GPU runs out of memory, or fails."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from gpulag_backends.base import Backend
from gpulag_backends.choice import BackendError, in_brief, in_place_of_gpu
from gpulag_backends.numpy_backend import NumpyBackend

Outcome = TypeVar("Outcome")

_ATTEMPTS = 4
_SHRINK = 4
_NO_ROOM = "the data does not fit in the GPU's memory"


def with_fallback(
    backend: Backend, task: Callable[[Backend], Outcome], *, refusals: type[Exception]
) -> Outcome:
    """Run `task`, with smaller tiles each time that a GPU runs out, and on the CPU if it fails.

    A back end that was asked for by name does not fall back. Nor does a task that raises one of
    `refusals` or fills the host's memory, since it would do so anywhere.
    """
    if isinstance(backend, NumpyBackend):
        return task(backend)
    is_named, problem = backend.reason == Backend.reason, _NO_ROOM
    for _ in range(_ATTEMPTS):
        try:
            return task(backend)
        except refusals:
            raise
        except Exception as error:  # drivers, compilers and libraries each fail in their own way
            if not backend.is_own_memory_error(error):
                if is_named or isinstance(error, MemoryError):
                    raise
                problem = f"the GPU failed: {in_brief(error)}"
        with suppress(Exception):  # after some faults, CUDA refuses every call
            backend.release_memory()
        if problem != _NO_ROOM:
            break
        backend = replace(backend, tile_bytes=max(1, backend.tile_bytes // _SHRINK))
    if is_named:
        raise BackendError(f"{_NO_ROOM}: use `backend` numpy")
    return task(in_place_of_gpu(backend, problem))
