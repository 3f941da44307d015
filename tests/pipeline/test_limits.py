"""Jobs that are too large, and a GPU that runs out of memory."""

import subprocess
import sys
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest

import gpulag
from gpulag import limits
from gpulag_backends.cupy_backend import CupyBackend


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (lambda: gpulag.mine(np.ones((10, 301, 4))), "301 samples, but mine takes 300"),
        (lambda: gpulag.find_modules(np.ones((10, 1, 501))), "501 time points"),
        (lambda: gpulag.read_cube(pd.DataFrame(np.ones((1, 20_001)))), "20,001 columns"),
        (lambda: gpulag.simulate(genes=10**9), "the limits are"),
    ],
)
def test_limits(job, message):
    with pytest.raises(gpulag.TooLargeError, match=message):
        job()


@pytest.mark.parametrize("analysis", [gpulag.mine, gpulag.find_modules, gpulag.cluster])
def test_a_job_that_cannot_fit_is_refused_with_the_estimate(analysis, monkeypatch):
    monkeypatch.setattr(limits, "free_memory", lambda: 10**7)
    with pytest.raises(gpulag.TooLargeError, match=r"about 0\.\d+ GB.* 0\.01 GB .* fewer genes"):
        analysis(np.zeros((20_000, 10, 20)))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
def test_a_limit_on_the_process_is_seen():
    code = (
        "import resource, psutil; from gpulag.limits import free_memory;"
        "resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 3 * 10**8, "
        "-1));"
        "print(free_memory())"
    )
    assert 5e7 < int(subprocess.check_output([sys.executable, "-c", code])) <= 1e8


class OutOfMemoryError(MemoryError):
    pass


@dataclass(frozen=True)
class Cramped(CupyBackend):
    """CuPy's back end around NumPy arrays, which fails unless its tiles are small."""

    room: int = 1 << 18
    failure: Exception = field(default_factory=OutOfMemoryError)
    released: list = field(default_factory=list)

    def to_device(self, array):
        if self.tile_bytes > self.room:
            raise self.failure
        return array

    def to_host(self, array):
        return array

    def fuse(self, formula):
        return formula

    def ahead(self, items):
        return items

    def release_memory(self):
        self.released.append(self.tile_bytes)


def cramped(**changes):
    return Cramped("cramped", np, "cpu", "a stand-in", tile_bytes=1 << 21, **changes)


def fitted(cube, backend):
    return gpulag.ICORE(2).fit(cube.columns).set_params(backend=backend)


@pytest.mark.parametrize(
    "analysis",
    [
        lambda cube, backend: gpulag.mine(cube, backend=backend).members.row,
        lambda cube, backend: gpulag.mine(cube, permutations=2, backend=backend).clusters.p_value,
        lambda cube, backend: gpulag.find_modules(cube, seeds=50, backend=backend).members.row,
        lambda cube, backend: gpulag.cluster(cube, 1, backend=backend).genes.cluster,
        lambda cube, backend: gpulag.cluster(cube, max_k=3, backend=backend).genes.cluster,
        lambda cube, backend: gpulag.ICORE(1, backend=backend).fit_predict(cube.columns),
        lambda cube, backend: fitted(cube, backend).predict(cube.columns),
        lambda cube, backend: fitted(cube, backend).transform(cube.columns).argmin(axis=1),
    ],
)
@pytest.mark.filterwarnings("ignore:The analysis ran on the CPU")
def test_tiles_shrink_and_then_only_auto_falls_back(analysis):
    cube = gpulag.simulate(genes=200, clusters=1).cube
    expected = list(analysis(cube, "numpy"))
    assert list(analysis(cube, cramped())) == expected
    assert list(analysis(cube, cramped(room=0, reason="a GPU works"))) == expected
    with pytest.raises(gpulag.BackendError, match="does not fit in the GPU"):
        analysis(cube, cramped(room=0))


@pytest.mark.parametrize(
    "failure",
    [
        OutOfMemoryError("Out of memory allocating 512 bytes"),
        MemoryError("std::bad_alloc"),
        RuntimeError("CUBLAS_STATUS_ALLOC_FAILED"),
        RuntimeError("CUDA_ERROR_OUT_OF_MEMORY: out of memory"),
        RuntimeError("cudaErrorMemoryAllocation: out of memory"),
    ],
)
def test_each_way_of_running_out_is_recognised_and_the_fallback_keeps_the_threads(failure):
    backend = cramped(room=0, failure=failure, reason="a GPU works", cpu_threads=3)
    run = gpulag.mine(gpulag.simulate(genes=200, clusters=1).cube, backend=backend).run
    assert (run["backend"], run["parameters"]["threads"]) == ("numpy", 3)
    assert backend.released == [1 << 21, 1 << 19, 1 << 17, 1 << 15]


def test_the_hosts_own_lack_of_memory_is_not_retried():
    backend = cramped(room=0, failure=MemoryError("Unable to allocate"), reason="a GPU works")
    with pytest.raises(MemoryError, match="Unable to allocate"):
        gpulag.mine(gpulag.simulate(genes=200, clusters=1).cube, backend=backend)
    assert not backend.released
