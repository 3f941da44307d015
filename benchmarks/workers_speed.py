"""Permutations and gap references on one and two Dask workers, and on as many threads."""

import os
from unittest.mock import patch

from distributed import LocalCluster

import gpulag
from cases import Case
from measuring import print_header, print_row, run_process
from mine_speed import CASES as MINE
from mine_speed import planted

MANY = {"permutations": 100}
CASES = {
    "`mine --permutations 100`, loose": Case("mine", "elutriation", MINE["loose"].options | MANY),
    "`mine --permutations 100`, 8,000 × 16 × 14": Case(
        "mine", planted(8000, 16, 14, 5, 50, 6), {"min_samples": 4} | MANY
    ),
    "`cluster --references 50`, fission": Case("cluster", "fission", {"references": 50}),
}


def measure(case, files, run, **where):
    out = run.scratch / "out"
    seconds, _ = run_process(case.command(files, out, backend="numpy", no_report=True, **where))
    return seconds, gpulag.load_result(out).tables()


def on_workers(count, case, files, run):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    # Dask leaves its workers' settings in our environment, which later commands would inherit.
    with patch.dict(os.environ):
        cluster = LocalCluster(n_workers=count, threads_per_worker=1, **local)
    with cluster:
        return measure(case, files, run, scheduler=cluster.scheduler_address)


def workers(run):
    times = "1 worker, s", "2 workers, s", "gain", "1 thread, s", "2 threads, s", "gain"
    print_header("command", *times, "results")
    for name, case in CASES.items():
        if files := case.input(run):
            runs = [on_workers(count, case, files, run) for count in (1, 2)]
            runs += [measure(case, files, run, threads=count) for count in (1, 2)]
            (one, two, alone, both), (first, *others) = zip(*runs, strict=True)
            is_equal = all(each[table].equals(first[table]) for each in others for table in first)
            verdict = "equal" if is_equal else "DIFFERENT"
            print_row(name, one, two, one / two, alone, both, alone / both, verdict)
