"""Choosing a back end, and saying why."""

from dataclasses import replace

from gpulag_backends.base import Backend
from gpulag_backends.cupy_backend import CupyBackend
from gpulag_backends.numpy_backend import NumpyBackend

NAMES = ("numpy", "cupy")

# About two seconds of NumPy on one core. A shorter job has little to gain, and CUDA must start.
_SMALLEST_GPU_JOB = 2e9
# Threads share the GIL, so many are not counted on to be faster than a few.
_MOST_THREADS_COUNTED = 4


class BackendError(RuntimeError):
    """The requested back end does not exist, or cannot run here."""


def open_backend(name: str, threads: int | None = None) -> Backend:
    """Return the named back end, or raise `BackendError` with the reason it cannot run."""
    if name == "numpy":
        return NumpyBackend.open(threads)
    if name != "cupy":
        raise BackendError(f"there is no back end {name!r}; choose auto, numpy or cupy")
    try:
        return CupyBackend.open(threads)
    except Exception as error:  # a broken CUDA install fails in many ways
        if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
            raise BackendError("CuPy is not installed; add the cuda12 or cuda13 extra") from error
        detail = " ".join(str(error).split())[:200]
        raise BackendError(f"CuPy cannot use a GPU here: {detail}") from error


def choose_backend(request: str | Backend, *, work: float, threads: int | None = None) -> Backend:
    """Resolve a user's request for a job of `work` element-wise steps. Only `auto` falls back."""
    if isinstance(request, Backend):
        return request
    if request != "auto":
        return open_backend(request, threads)
    on_cpu, reason = NumpyBackend.open(threads), "the job is too small to gain from a GPU"
    if work >= _SMALLEST_GPU_JOB * min(on_cpu.threads, _MOST_THREADS_COUNTED):
        try:
            return replace(open_backend("cupy", threads), reason="a GPU works and the job is large")
        except BackendError as error:
            reason = str(error)
    return replace(on_cpu, reason=reason)
