"""The benchmarks' machinery on tiny inputs, above all the part that needs a GPU to run in full."""

import sys
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import gpu_jobs
import gpu_speed
import gpulag
from cases import Case, print_cases
from gpu_speed import Work
from gpulag_backends import NumpyBackend
from support.fit_reference import planted
from support.strict_backend import StrictBackend

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="peak memory needs `resource`")

TINY = Case("mine", {"genes": 200}, {"epsilon": 0.05})


@pytest.fixture
def run(tmp_path):
    return SimpleNamespace(backends=["numpy"], repeat=1, seed=0, data=None, scratch=tmp_path)


def rows(printed):
    return [line[2:-2].split(" | ") for line in printed.splitlines() if line.startswith("| ")][1:]


def test_cases_run_through_the_command_and_real_ones_are_skipped_without_data(run, capsys):
    cases = {
        "exact": TINY,
        "real": Case("modules", "stress", {}),
        "profiles": Case("cluster", {"genes": 100}, {"k": 2, "method": "core"}),
    }
    print_cases(cases, run, {"peer": lambda case, cube, result: result.run["command"]})
    assert [[*row[:4], row[-1]] for row in rows(capsys.readouterr().out)] == [
        ["exact", "200 × 8 × 12", "numpy", "3", "mine"],
        ["profiles", "100 × 8", "numpy", "2", "cluster"],
    ]


def test_the_gpu_table_compares_two_back_ends(capsys, monkeypatch):
    monkeypatch.setattr(gpu_speed, "DIVIDED_BYTES", 1)
    cube = gpulag.simulate(genes=300).cube
    stage = partial(gpu_speed.array_stage, cube.values)
    works = [
        Work("stage", stage, (0, 1e9), cells=1000),
        Work("whole", partial(gpu_jobs.whole_mine, cube), (1e9, 1e9)),
        Work("fit", partial(gpu_jobs.icore_labels, *planted(400, 12, 50)[:2]), (0, 0), False),
    ]
    assert gpu_speed.print_table(works, [NumpyBackend.open(), StrictBackend.open()], 1)
    printed = capsys.readouterr().out
    assert [(row[4].split(": ")[1], row[5]) for row in rows(printed)[1::2]] == [
        ("met", "identical"),
        ("missed", "identical"),
        ("missed", "ARI 1.000"),
    ]
    assert printed.count("triplet-cells a second") == 2


@pytest.mark.parametrize(
    "outcome",
    [
        lambda backend: [np.arange(9) // backend.threads],
        lambda _: [np.random.default_rng().random(9)],
    ],
    ids=["disagrees", "does not repeat"],
)
def test_the_gpu_table_fails_a_faulty_back_end(outcome):
    backends = [replace(NumpyBackend.open(), threads=count) for count in (1, 3)]
    assert not gpu_speed.print_table([Work("fault", outcome, (1, 1))], backends, 1)


def test_the_switch_over_table_says_what_auto_took(run, capsys):
    gpu_speed.print_switch([TINY], run)
    assert [row[4] for row in rows(capsys.readouterr().out)] == ["numpy"]
