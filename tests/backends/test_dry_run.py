"""The dry run itself. These tests need `pytest --dry-run`, since it disables CuPy for good."""

import json

import numpy as np
import pytest

import gpulag
import launches
from gpu_jobs import JOBS
from support.fit_reference import planted

pytestmark = pytest.mark.dry_run


@pytest.fixture
def values(gpu):
    return gpu.to_device(np.arange(1000, dtype=np.float32))


def counts(ledger, task):
    ledger.clear()
    task()
    return [ledger.total()[each] for each in ("launches", "waits", "bytes_moved")]


def test_every_job_agrees_with_numpy_in_form_and_its_kernels_compile(capsys):
    launches.main(["--json", "--small"])
    jobs = json.loads(capsys.readouterr().out)
    assert list(jobs) == list(JOBS)
    for figures in jobs.values():
        assert figures["faults"] == []
        assert figures["launches"] > figures["kernels"] > 0
        assert min(figures[each] for each in ("waits", "bytes_moved", "compile_seconds")) > 0


def test_the_gap_statistic_keeps_to_its_budget(gpu, ledger):
    means, errors, _ = planted(3100, 4, 9, noise=0.1)
    launched, waits, _ = counts(
        ledger, lambda: gpulag.cluster(means, errors=errors, references=3, backend=gpu)
    )
    assert launched < 20_000
    assert waits < 100


def test_the_counts_are_true(gpu, ledger, values):
    def formula(xp, x):
        return xp.maximum(x * x, x)

    xp = gpu.xp
    matrix = xp.reshape(values, (10, -1))
    assert counts(ledger, lambda: formula(xp, values)) == [2, 0, 24_000]
    assert counts(ledger, lambda: gpu.fused(formula, values)) == [1, 0, 8000]
    assert counts(ledger, lambda: float(xp.sum(values))) == [1, 1, 4004]
    assert counts(ledger, lambda: matrix @ matrix.T) == [1, 0, 8400]
    assert counts(ledger, lambda: xp.nonzero(values > 9))[1] == 1
    assert gpu.to_host(gpu.fused(formula, values))[-1] == 999**2


def test_faults_are_found(gpu, ledger, values):
    from dry_run.compiling import compile_seconds
    from dry_run.driver import Kernel

    gpu.fuse(lambda x: x * 2 if isinstance(x, np.ndarray) else x > 2)(values)
    assert "NumPy gives float32 (1000,), and CuPy bool" in ledger.faults.pop()
    with pytest.raises(TypeError, match="Unsupported type"):
        values + np.ones(1000)
    with pytest.raises(TypeError, match="one plain kernel"):
        gpu.fuse(lambda x: x[:5])(values)
    with pytest.raises(Exception, match="error detected in the compilation"):
        compile_seconds([Kernel("broken", "int;;)", ())])
