"""Jobs that are too large, and a GPU that runs out of memory."""

import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

import gpulag
from gpulag import limits
from gpulag_backends import NumpyBackend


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
class Cramped(NumpyBackend):
    room: int = 1 << 18

    def to_device(self, array):
        if self.tile_bytes > self.room:
            raise OutOfMemoryError
        return array


@pytest.mark.parametrize(
    "analysis",
    [
        lambda cube, backend: gpulag.mine(cube, backend=backend).members.row,
        lambda cube, backend: gpulag.find_modules(cube, seeds=50, backend=backend).members.row,
        lambda cube, backend: gpulag.cluster(cube, 1, backend=backend).genes.cluster,
        lambda cube, backend: gpulag.ICORE(1, backend=backend).fit_predict(cube.columns),
    ],
)
def test_tiles_shrink_and_then_only_auto_falls_back(analysis):
    cube, cramped = gpulag.simulate(genes=200, clusters=1).cube, Cramped.open()
    expected = list(analysis(cube, "numpy"))
    assert list(analysis(cube, replace(cramped, tile_bytes=1 << 21))) == expected
    assert list(analysis(cube, replace(cramped, room=0, reason="a GPU works"))) == expected
    with pytest.raises(gpulag.BackendError, match="does not fit in the GPU"):
        analysis(cube, replace(cramped, room=0))
