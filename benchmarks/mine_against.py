"""Time `mine` beside another checkout of gpulag, and check that both find the same clusters."""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter, process_time

import numpy as np

import gpulag

HERE = Path(__file__).resolve()


def cases():
    from cases import Case
    from mine_speed import CASES, PAPER, case, planted

    return {
        "48-samples": case(planted(20_000, 48, 24, 20, 60, 6), 20, 5, 0.05),
        "64-samples": case(planted(5000, 64, 12, 8, 50, 7), 10, 5, 0.1),
        "80-samples": CASES["many samples"],
        "noisy-25-of-30": case(planted(2000, 30, 14, 1, 500, 25, noise=0.004), 20, 5, 0.1),
        "one-time": Case("mine", "elutriation", {"min_times": 1}),
        "two-genes": Case("mine", "elutriation", {"min_genes": 2}),
        "empty-epsilon": Case("mine", "elutriation", PAPER | {"epsilon": 0.005}),
        "empty-7-samples": Case("mine", "elutriation", PAPER | {"min_samples": 7}),
    } | {name: CASES[name] for name in ("loose", "defaults", "genome", "crowded")}


def time_once(file, options):
    """In a process of its own, which imports either checkout."""
    values, mine = np.load(file), gpulag.mine
    wall, cpu = perf_counter(), process_time()
    result = mine(values, backend="numpy", **json.loads(options))
    wall, cpu = perf_counter() - wall, process_time() - cpu
    found = result.members[["cluster", "row", "start"]], result.clusters[["samples", "length"]]
    digest = hashlib.sha256("".join(each.to_csv() for each in found).encode()).hexdigest()
    print(json.dumps({"wall": wall, "cpu": cpu, "clusters": digest}))


def measure(checkout, file, options):
    paths = os.pathsep.join(str(checkout / each) for each in (".", "backends"))
    command = [sys.executable, HERE, "--once", file, json.dumps(options)]
    environment = os.environ | {"PYTHONPATH": paths}
    return json.loads(subprocess.check_output(command, env=environment))


def main():
    from measuring import print_header, print_row, sizes

    known = cases()
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("other", type=Path, help="the root of the other checkout")
    add("cases", nargs="*", help=f"of {', '.join(known)}; by default all")
    add("--data", type=Path, help="a folder with the real data sets")
    add("--threads", type=int, help="by default all cores")
    add("--clock", choices=("wall", "cpu"), default="wall", help="cpu suits a busy machine")
    add("--repeat", type=int, default=3, help="runs of each, in turns; the quickest counts")
    add("--seed", type=int, default=1)
    run = parser.parse_args()
    if unknown := set(run.cases) - set(known):
        parser.error(f"there is no case {min(unknown)}")

    print_header("case", "input", "other, s", "this, s", "gain", "clusters")
    all_equal, checkouts = True, (run.other.resolve(), HERE.parents[1])
    with tempfile.TemporaryDirectory() as scratch:
        run.scratch, file = Path(scratch), Path(scratch) / "values.npy"
        for name in run.cases or known:
            if not (files := known[name].input(run)):
                continue
            np.save(file, values := files.read().values)
            options = known[name].options | {"threads": run.threads}
            runs = [measure(each, file, options) for each in checkouts * run.repeat]
            other, this = (min(each[run.clock] for each in runs[at::2]) for at in (0, 1))
            is_equal = len({each["clusters"] for each in runs}) == 1
            verdict = "equal" if is_equal else "DIFFERENT"
            print_row(name, sizes(values.shape), other, this, other / this, verdict)
            all_equal &= is_equal
    sys.exit(not all_equal)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--once"]:
        time_once(*sys.argv[2:])
    else:
        main()
