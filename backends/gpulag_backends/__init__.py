"""What differs between NumPy and CuPy: transfers, tile sizes, threads and missing operations."""

from gpulag_backends.base import Array, Backend
from gpulag_backends.choice import NAMES, BackendError, choose_backend, in_brief, open_backend
from gpulag_backends.cupy_backend import to_numpy
from gpulag_backends.fallback import with_fallback
from gpulag_backends.numpy_backend import NumpyBackend
from gpulag_backends.verdicts import PASSED, Check

__all__ = [
    "NAMES",
    "PASSED",
    "Array",
    "Backend",
    "BackendError",
    "Check",
    "NumpyBackend",
    "choose_backend",
    "in_brief",
    "open_backend",
    "to_numpy",
    "with_fallback",
]
