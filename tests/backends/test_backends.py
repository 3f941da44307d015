"""Choosing a back end, and CuPy against NumPy."""

import os
import platform
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

import gpulag
from gpulag_backends import BackendError, NumpyBackend, choose_backend
from gpulag_backends.cupy_backend import CupyBackend
from support.checks import assert_same_tables
from support.strict_backend import StrictBackend


@pytest.fixture
def no_driver(monkeypatch):
    """CuPy as it is on a laptop: it imports, and its first use fails."""

    def fail():
        raise RuntimeError("cudaErrorInsufficientDriver")

    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(cuda=SimpleNamespace(Device=fail)))


def test_auto_falls_back_and_says_why(no_driver):
    chosen = choose_backend("auto", work=1e12, threads=3)
    assert (chosen.name, chosen.threads) == ("numpy", 3)
    assert "cudaErrorInsufficientDriver" in chosen.reason


def test_asking_for_cupy_never_falls_back(no_driver):
    with pytest.raises(BackendError, match="cudaErrorInsufficientDriver"):
        choose_backend("cupy", work=1)


def test_missing_cupy_names_the_extras(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(BackendError, match="cuda12 or cuda13"):
        choose_backend("cupy", work=1)


def test_auto_takes_a_working_gpu_only_for_a_large_job(monkeypatch):
    monkeypatch.setattr(CupyBackend, "open", StrictBackend.open)
    assert choose_backend("auto", work=1e12).name == "strict"
    assert choose_backend("auto", work=1e6).name == "numpy"
    chosen = [choose_backend("auto", work=3e9, threads=count).name for count in (1, 2)]
    assert chosen == ["strict", "numpy"]


def test_auto_falls_back_without_cublas(monkeypatch):
    class WithoutProducts:
        def __matmul__(self, other):
            raise ImportError('Failure finding "libcublasLt.so"')

    cupy = SimpleNamespace(
        cuda=SimpleNamespace(Device=object), float32=None, ones=lambda *_, **__: WithoutProducts()
    )
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    assert "libcublasLt" in choose_backend("auto", work=1e12).reason


def test_unknown_name():
    with pytest.raises(BackendError, match="auto, numpy or cupy"):
        choose_backend("torch", work=1)


def test_map_keeps_order_and_runs_only_a_little_ahead():
    taken = []
    items = (taken.append(number) or number for number in range(100))
    squares = NumpyBackend.open(threads=2).map(lambda number: number**2, items)
    assert next(squares) == 0
    assert len(taken) <= 5
    assert list(squares) == [number**2 for number in range(1, 100)]


# With these settings, glibc maps each array of 2 MB afresh, and returns it at once.
THRIFTY = {"MALLOC_MMAP_THRESHOLD_": "131072", "MALLOC_TRIM_THRESHOLD_": "131072"}
COUNT_FAULTS = """
import resource, numpy as np, gpulag
from gpulag_backends import NumpyBackend

def reuses_memory(_=None):
    before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
    for _ in range(50):
        np.ones(1 << 17), np.ones(1 << 17)
    return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before < 2000
"""
glibc_only = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it tests glibc")


def printed_by(code):
    command = [sys.executable, "-c", COUNT_FAULTS + code]
    return subprocess.check_output(command, text=True, env=os.environ | THRIFTY).split()


@glibc_only
def test_memory_is_reused_during_work_and_the_hosts_settings_hold_after_it():
    code = """
backend = NumpyBackend.open(2)
with backend.own_threads_only():
    print(reuses_memory(), all(backend.map(reuses_memory, range(4))))
print(reuses_memory())
gpulag.mine(gpulag.simulate(genes=120).cube, permutations=2)
kept = [np.empty(1 << 17) for _ in range(64)]  # fills any gap that is left
print(reuses_memory())
"""
    assert printed_by(code) == ["True", "True", "False", "False"]


@glibc_only
def test_the_command_tunes_its_own_allocator():
    code = """
from gpulag_cli.main import app
print(reuses_memory())
app.command("probe")(lambda: print(reuses_memory()))
app(["probe"])
"""
    assert printed_by(code) == ["False", "True"]


@pytest.mark.gpu
def test_cupy_equals_numpy_on_a_large_cube(gpu):
    values = gpulag.simulate(genes=20_000, samples=16, clusters=10, noise=0.01).cube.values
    expected = gpulag.mine(values, epsilon=0.2, backend="numpy")
    assert_same_tables(gpulag.mine(gpu.to_device(values), epsilon=0.2, backend=gpu), expected)
    small_tiles = replace(gpu, tile_bytes=1 << 18)
    assert_same_tables(gpulag.mine(values, epsilon=0.2, backend=small_tiles), expected)
