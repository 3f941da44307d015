"""Real CuPy with no GPU. Each test has a process of its own, since a dry run disables CuPy."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from textwrap import dedent

import pytest

from gpu_jobs import JOBS

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"

pytestmark = [
    pytest.mark.dry_run,
    pytest.mark.skipif(find_spec("cupy") is None, reason="needs the dry-run extra"),
]


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_job_agrees_with_numpy_in_form_and_every_kernel_compiles():
    jobs = json.loads(python(BENCHMARKS, "launches", "--json", "--small"))
    assert list(jobs) == list(JOBS)
    for figures in jobs.values():
        assert figures["faults"] == []
        assert figures["launches"] > figures["kernels"] > 0
        assert min(figures[each] for each in ("waits", "bytes_moved", "compile_seconds")) > 0


def test_the_dry_run_counts_truly_and_finds_faults():
    script = f"""
        import sys; sys.path.insert(0, {str(BENCHMARKS)!r})
        import numpy as np, pytest
        from dry_run.backend import DryBackend
        from dry_run.compiling import compile_seconds
        from dry_run.driver import Kernel
        from dry_run.ledger import LEDGER

        backend = DryBackend.open()
        xp, values = backend.xp, backend.to_device(np.arange(1000, dtype=np.float32))

        def counts(task):
            LEDGER.clear()
            task()
            return [LEDGER.total()[each] for each in ("launches", "waits", "bytes_moved")]

        def formula(x):
            return xp.maximum(x * x, x)

        assert counts(lambda: formula(values)) == [2, 0, 24_000]
        assert counts(lambda: backend.fuse(formula)(values)) == [1, 0, 8000]
        assert counts(lambda: float(xp.sum(values))) == [1, 1, 4004]
        assert counts(lambda: xp.reshape(values, (10, -1)) @ xp.reshape(values, (-1, 10)))[0] == 1
        assert counts(lambda: xp.nonzero(values > 9))[1] == 1
        assert backend.to_host(backend.fuse(formula)(values))[-1] == 999**2
        assert not LEDGER.faults

        backend.fuse(lambda x: x * 2 if isinstance(x, np.ndarray) else x > 2)(values)
        assert "NumPy gives float32 (1000,), and CuPy bool" in LEDGER.faults.pop()
        with pytest.raises(TypeError):
            values + np.ones(1000)
        with pytest.raises(TypeError):
            backend.fuse(lambda x: abs(x))(values)
        with pytest.raises(Exception, match="error"):
            compile_seconds([Kernel("broken", "no C++", ())])
    """
    python("-c", dedent(script))
