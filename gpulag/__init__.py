"""Find co-regulated genes, with time lags, in expression data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gpulag.errors import GpulagError, InputError, OutputError, ParameterError, SearchLimitError

if TYPE_CHECKING:
    from gpulag.cube import Cube
    from gpulag.lagminer.mine import mine
    from gpulag.reading.files import read_cube
    from gpulag.result import Result, load_result
    from gpulag.simulation import Simulation, simulate
    from gpulag_backends import BackendError

__version__ = "0.1.0"
__all__ = [
    "BackendError",
    "Cube",
    "GpulagError",
    "InputError",
    "OutputError",
    "ParameterError",
    "Result",
    "SearchLimitError",
    "Simulation",
    "load_result",
    "mine",
    "read_cube",
    "simulate",
]

# Loaded on first use, so that `gpulag --help` does not wait for NumPy and pandas.
_HOMES = {
    "BackendError": "gpulag_backends",
    "Cube": "gpulag.cube",
    "Result": "gpulag.result",
    "Simulation": "gpulag.simulation",
    "load_result": "gpulag.result",
    "mine": "gpulag.lagminer.mine",
    "read_cube": "gpulag.reading.files",
    "simulate": "gpulag.simulation",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gpulag' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
