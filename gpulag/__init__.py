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
    UnclearDesignError,
)

if TYPE_CHECKING:
    from gpulag.cube import Cube
    from gpulag.icore.cluster import cluster
    from gpulag.icore.estimators import CORE, ICORE
    from gpulag.lagminer.mine import mine
    from gpulag.modules.find import find_modules
    from gpulag.pipeline.apply import apply
    from gpulag.pipeline.inspection import Inspection, inspect
    from gpulag.reading.files import read_cube
    from gpulag.results.activity import Activity
    from gpulag.results.clustering import Clustering
    from gpulag.results.comparison import Agreement, compare
    from gpulag.results.exact import ExactClusters
    from gpulag.results.export import export
    from gpulag.results.lagged import Result
    from gpulag.results.loading import load_result
    from gpulag.results.modules import Modules
    from gpulag.results.overlap import Overlap
    from gpulag.results.timing import Timing
    from gpulag.simulation.experiment import simulate_experiment
    from gpulag.simulation.files import Simulation
    from gpulag.simulation.lagged import simulate
    from gpulag.simulation.profiles import simulate_profiles
    from gpulag.simulation.self_check import check_backend
    from gpulag.timing.time_genes import time_genes
    from gpulag_backends import BackendError

__version__ = "0.5.0"
__all__ = [
    "CORE",
    "ICORE",
    "Activity",
    "Agreement",
    "BackendError",
    "Clustering",
    "Cube",
    "ExactClusters",
    "GpulagError",
    "InputError",
    "Inspection",
    "Modules",
    "OutputError",
    "Overlap",
    "ParameterError",
    "Result",
    "SchedulerError",
    "SearchLimitError",
    "Simulation",
    "Timing",
    "TooLargeError",
    "UnclearDesignError",
    "apply",
    "check_backend",
    "cluster",
    "compare",
    "export",
    "find_modules",
    "inspect",
    "load_result",
    "mine",
    "read_cube",
    "simulate",
    "simulate_experiment",
    "simulate_profiles",
    "time_genes",
]

# Loaded on first use, so that `gpulag --help` does not wait for NumPy and pandas.
_HOMES = {
    "Activity": "gpulag.results.activity",
    "Agreement": "gpulag.results.comparison",
    "BackendError": "gpulag_backends",
    "CORE": "gpulag.icore.estimators",
    "Clustering": "gpulag.results.clustering",
    "Cube": "gpulag.cube",
    "ExactClusters": "gpulag.results.exact",
    "Inspection": "gpulag.pipeline.inspection",
    "Modules": "gpulag.results.modules",
    "ICORE": "gpulag.icore.estimators",
    "Overlap": "gpulag.results.overlap",
    "Result": "gpulag.results.lagged",
    "Simulation": "gpulag.simulation.files",
    "Timing": "gpulag.results.timing",
    "apply": "gpulag.pipeline.apply",
    "check_backend": "gpulag.simulation.self_check",
    "cluster": "gpulag.icore.cluster",
    "compare": "gpulag.results.comparison",
    "export": "gpulag.results.export",
    "find_modules": "gpulag.modules.find",
    "inspect": "gpulag.pipeline.inspection",
    "load_result": "gpulag.results.loading",
    "mine": "gpulag.lagminer.mine",
    "read_cube": "gpulag.reading.files",
    "simulate": "gpulag.simulation.lagged",
    "simulate_experiment": "gpulag.simulation.experiment",
    "simulate_profiles": "gpulag.simulation.profiles",
    "time_genes": "gpulag.timing.time_genes",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gpulag' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
