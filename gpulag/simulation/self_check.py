"""Trying a back end beside NumPy, on data whose answer is known."""

from typing import Any

import numpy as np
import pandas as pd

from gpulag.cube import Cube
from gpulag.icore.cluster import cluster
from gpulag.lagminer.mine import mine
from gpulag.modules.find import find_modules
from gpulag.parameters import one_of
from gpulag.results.comparison import compare
from gpulag.results.overlap import overlap
from gpulag.simulation.lagged import simulate
from gpulag.simulation.profiles import simulate_profiles
from gpulag.timing.time_genes import time_genes
from gpulag_backends import Backend, NumpyBackend, open_backend

_LEAST_AGREEMENT = 0.99
_LEAST_OVERLAP = 0.9
# Rounding can steer a search to another optimum, which moves a gap by about a fifth of this.
_GAP_TOLERANCE = 0.1
_TIME_TOLERANCE = 1e-3
# Float32 keeps 7 digits, and the shortened products of TF32 keep 3.
_PRODUCT_TOLERANCE = 2e-5


def check_backend(backend: str | Backend, analysis: str | None = None) -> str | None:
    """Run small analyses on a back end and on NumPy, and say what the back end gets wrong.

    Args:
        backend: "numpy" or "cupy".
        analysis: "mine", "cluster", "modules" or "timing". By default, all four.

    Returns:
        The first problem, or None.

    Raises:
        BackendError: The back end cannot run here.
    """
    names = TRIALS if analysis is None else [one_of("analysis", analysis, tuple(TRIALS))]
    device = open_backend(backend) if isinstance(backend, str) else backend
    trials = [_try_products, *(TRIALS[name] for name in names)]
    return next(filter(None, (trial(device, NumpyBackend.open(1)) for trial in trials)), None)


def _try_products(device: Backend, host: Backend) -> str | None:
    left, right = np.random.default_rng(0).normal(size=(2, 256, 256)).astype(np.float32)
    found = device.to_host(device.to_device(left) @ device.to_device(right))
    expected = left.astype(np.float64) @ right
    if not np.linalg.norm(found - expected) < _PRODUCT_TOLERANCE * np.linalg.norm(expected):
        return "its matrix products lose digits, as they do if CUPY_TF32 is set"
    return None


def _try_mine(device: Backend, host: Backend) -> str | None:
    planted, noisy = simulate(), simulate(noise=0.02, seed=1)
    found = mine(planted.cube, epsilon=0.01, backend=device).members
    if sorted(zip(found.row, found.start, strict=True)) != sorted(
        zip(planted.truth.members.row, planted.truth.members.start, strict=True)
    ):
        return "it does not recover the planted clusters"
    # With many samples the scan takes another path, which is the one for large jobs.
    many = simulate(genes=300, samples=24, cluster_samples=6, noise=0.005, seed=2)
    for cube, least in ((noisy.cube, 2), (many.cube, 5)):
        ours, expected = (mine(cube, min_samples=least, backend=each) for each in (device, host))
        if not (ours.clusters.equals(expected.clusters) and ours.members.equals(expected.members)):
            return "its clusters in noisy data differ from NumPy's"
    return None


def _try_cluster(device: Backend, host: Backend) -> str | None:
    # Enough genes that the search samples them, as it does in a large job.
    planted = simulate_profiles(genes=4000, clusters=5, noise=0.3)
    ours, expected = (
        cluster(planted.cube, max_k=8, references=3, backend=each) for each in (device, host)
    )
    if compare(ours, planted.truth)[0] < _LEAST_AGREEMENT:
        return "it does not recover the planted profiles"
    for kind in ("cluster", "tight_cluster"):
        labels = (each.genes[kind].to_numpy(int, na_value=-1) for each in (ours, expected))
        if compare(*labels)[0] < _LEAST_AGREEMENT:
            return f"its {kind.replace('_', ' ')}s differ from NumPy's"
    if not np.allclose(np.asarray(ours.gap), np.asarray(expected.gap), rtol=0, atol=_GAP_TOLERANCE):
        return "its gap curve differs from NumPy's"
    return None


def _try_modules(device: Backend, host: Backend) -> str | None:
    sizes: dict[str, Any] = {"genes": 500, "samples": 3, "cluster_samples": 3, "cluster_times": 7}
    planted = simulate(**sizes, clusters=2, noise=0.3, pattern="random")
    ours, expected = (
        find_modules(planted.cube, seeds=200, backend=each) for each in (device, host)
    )
    if min(overlap(ours, planted.truth)[:4]) < _LEAST_OVERLAP:
        return "it does not recover the planted modules"
    if min(overlap(ours, expected)[:4]) < _LEAST_OVERLAP:
        return "its modules differ from NumPy's"
    return None


def _try_timing(device: Backend, host: Backend) -> str | None:
    rng, time = np.random.default_rng(0), np.tile(np.arange(8).repeat(2), 2)
    starts, subjects = rng.integers(1, 7, 100), pd.DataFrame({"subject": ["a", "b"] * 16})
    columns = rng.normal(0, 0.1, (300, 32)) + rng.normal(8, 2, (300, 1))
    columns[:100] += 3 * (time >= starts[:, None])
    columns[::7, 9] = np.nan
    labels = [tuple(map(str, range(count))) for count in (300, 2, 8)]
    replicated = Cube(columns, np.arange(32) // 2, labels[0], labels[1], labels[2], sheet=subjects)
    for cube in (replicated, replicated.take(np.arange(0, 32, 2))):
        ours, expected = (time_genes(cube, backend=each).timing for each in (device, host))
        if not np.mean(np.ceil(ours.half_time.to_numpy()[:200:2]) == starts) > _LEAST_OVERLAP:
            return "it does not recover the planted half-times"
        ours, expected = (each.select_dtypes("number").fillna(0) for each in (ours, expected))
        if np.mean(np.abs(ours - expected) < _TIME_TOLERANCE) < _LEAST_AGREEMENT:
            return "its times differ from NumPy's"
    return None


TRIALS = {
    "mine": _try_mine,
    "cluster": _try_cluster,
    "modules": _try_modules,
    "timing": _try_timing,
}
