"""`pytest --dry-run`, which puts the dry run in the place of a GPU for every test."""

import pytest
from cupy.cuda import compiler

from dry_run.backend import DryBackend
from dry_run.compiling import compile_seconds
from dry_run.driver import CARD
from dry_run.ledger import LEDGER
from dry_run.twins import Twin
from gpulag_backends import choice, cupy_backend, verdicts


@pytest.fixture(autouse=True)
def ledger(monkeypatch, tmp_path):
    monkeypatch.setattr(choice, "CupyBackend", DryBackend)
    monkeypatch.setattr(cupy_backend, "is_cupy_array", lambda array: isinstance(array, Twin))
    # No verdict on this card may outlast the test.
    monkeypatch.setattr(verdicts, "cache_folder", lambda: tmp_path)
    monkeypatch.setenv("CUPY_CACHE_DIR", str(tmp_path))
    LEDGER.clear()
    yield LEDGER
    assert not LEDGER.faults
    assert not CARD.bad_launches


@pytest.fixture(autouse=True, scope="session")
def every_kernel_compiles():
    compiler._use_pch = True  # which halves the time, by parsing CuPy's headers only once
    yield
    compile_seconds(CARD.kernels)
