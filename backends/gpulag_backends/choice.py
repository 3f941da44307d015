"""Choosing a back end, and saying why."""

from dataclasses import replace

from gpulag_backends.base import Backend
from gpulag_backends.cupy_backend import CupyBackend
from gpulag_backends.numpy_backend import NumpyBackend
from gpulag_backends.verdicts import PASSED, Check

NAMES = ("numpy", "cupy")

# About two seconds of NumPy on one core. A shorter job has little to gain, and CUDA must start.
_SMALLEST_GPU_JOB = 2e9
# Compiling one analysis's kernels takes one core up to about 25 seconds.
_WORK_OF_COMPILING = 25e9
# Threads share the GIL, so many are not counted on to be faster than a few.
_MOST_THREADS_COUNTED = 4
_COLD = (
    "compiling the GPU's kernels would take longer than this job; "
    "'gpulag backends --check' compiles them once"
)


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
        raise BackendError(f"CuPy cannot use a GPU here: {in_brief(error)}") from error


def choose_backend(
    request: str | Backend, *, work: float, threads: int | None = None, check: Check | None = None
) -> Backend:
    """Resolve a user's request for a job of `work` element-wise steps.

    Only `auto` falls back, and only it holds a GPU to `check`.
    """
    if isinstance(request, Backend):
        return request
    if request != "auto":
        return open_backend(request, threads)
    on_cpu = NumpyBackend.open(threads)
    work_of_thread = work / min(on_cpu.threads, _MOST_THREADS_COUNTED)
    if work_of_thread < _SMALLEST_GPU_JOB:
        return replace(on_cpu, reason="the job is too small to gain from a GPU")
    try:
        gpu = open_backend("cupy", threads)
    except BackendError as error:
        return replace(on_cpu, reason=str(error))
    if check is not None:
        is_worth_compiling = work_of_thread >= _SMALLEST_GPU_JOB + _WORK_OF_COMPILING
        if not (is_worth_compiling or check.is_warm(gpu)):
            return replace(on_cpu, reason=_COLD)
        if problem := _problem_of(gpu, check):
            return in_place_of_gpu(gpu, problem)
    return replace(gpu, reason="a GPU works and the job is large")


def _problem_of(gpu: Backend, check: Check) -> str | None:
    try:
        verdict = check.verdict(gpu)
    except Exception as error:  # on known data, any error is the device's
        return f"the GPU failed in its check: {in_brief(error)}"
    if verdict == PASSED:
        return None
    return f"the GPU failed its check: {verdict}. 'gpulag backends --check' tries it again"


def in_place_of_gpu(gpu: Backend, problem: str) -> Backend:
    note = f"The analysis ran on the CPU, because {problem}."
    return replace(NumpyBackend.open(gpu.cpu_threads), reason=problem, note=note)


def in_brief(error: Exception) -> str:
    return " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
