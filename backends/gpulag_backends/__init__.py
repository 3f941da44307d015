"""What differs between NumPy and CuPy: transfers, tile sizes, threads and missing operations."""

from gpulag_backends.base import Array, Backend
from gpulag_backends.choice import NAMES, BackendError, choose_backend, open_backend
from gpulag_backends.cupy_backend import to_numpy
from gpulag_backends.memory import within_memory
from gpulag_backends.numpy_backend import NumpyBackend

__all__ = [
    "NAMES",
    "Array",
    "Backend",
    "BackendError",
    "NumpyBackend",
    "choose_backend",
    "open_backend",
    "to_numpy",
    "within_memory",
]
