"""Find co-regulated genes, with time lags, in expression data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gpulag.errors import (
    GpulagError,
    InputError,
    OutputError,
    ParameterError,
    SchedulerError,
    SearchLimitError,
    TooLargeError,
)

if TYPE_CHECKING:
    from gpulag.clustering import Clustering
    from gpulag.comparison import Agreement, compare
    from gpulag.cube import Cube
    from gpulag.icore.cluster import cluster
    from gpulag.icore.estimators import CORE, ICORE
    from gpulag.lagminer.mine import mine
    from gpulag.loading import load_result
    from gpulag.modules.find import find_modules
    from gpulag.overlap import Overlap
    from gpulag.reading.files import read_cube
    from gpulag.result import Result
    from gpulag.simulation.files import Simulation
    from gpulag.simulation.lagged import simulate
    from gpulag.simulation.profiles import simulate_profiles
    from gpulag_backends import BackendError

__version__ = "0.3.0"
__all__ = [
    "CORE",
    "ICORE",
    "Agreement",
    "BackendError",
    "Clustering",
    "Cube",
    "GpulagError",
    "InputError",
    "OutputError",
    "Overlap",
    "ParameterError",
    "Result",
    "SchedulerError",
    "SearchLimitError",
    "Simulation",
    "TooLargeError",
    "cluster",
    "compare",
    "find_modules",
    "load_result",
    "mine",
    "read_cube",
    "simulate",
    "simulate_profiles",
]

# Loaded on first use, so that `gpulag --help` does not wait for NumPy and pandas.
_HOMES = {
    "Agreement": "gpulag.comparison",
    "BackendError": "gpulag_backends",
    "CORE": "gpulag.icore.estimators",
    "Clustering": "gpulag.clustering",
    "Cube": "gpulag.cube",
    "ICORE": "gpulag.icore.estimators",
    "Overlap": "gpulag.overlap",
    "Result": "gpulag.result",
    "Simulation": "gpulag.simulation.files",
    "cluster": "gpulag.icore.cluster",
    "compare": "gpulag.comparison",
    "find_modules": "gpulag.modules.find",
    "load_result": "gpulag.loading",
    "mine": "gpulag.lagminer.mine",
    "read_cube": "gpulag.reading.files",
    "simulate": "gpulag.simulation.lagged",
    "simulate_profiles": "gpulag.simulation.profiles",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gpulag' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
