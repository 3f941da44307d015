"""Time every feature, and print Markdown tables. docs/benchmarks.md explains them."""

import argparse
import platform
import secrets
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import cluster_real
import launches
from cluster_speed import cluster, icore
from gpu_speed import gpu, switch
from gpulag_backends import NAMES, BackendError, open_backend
from growth import growth
from mine_speed import mine, sweep
from modules_speed import modules
from output_speed import commands, output
from reading_speed import reading
from timing_accuracy import timing_accuracy
from timing_peers import timing_peers
from workers_speed import workers

SECTIONS = {
    each.__name__: each
    for each in (
        commands,
        mine,
        sweep,
        modules,
        timing_accuracy,
        timing_peers,
        icore,
        cluster,
        growth,
        reading,
        output,
        workers,
        gpu,
        switch,
    )
}


def parse():
    epilog = (
        "`python benchmarks launches` counts a GPU's work in a dry run, and `python benchmarks "
        "cluster-real` scores `cluster` beside its peers; see their --help."
    )
    parser = argparse.ArgumentParser("python benchmarks", description=__doc__, epilog=epilog)
    add = parser.add_argument
    add("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; by default all")
    add("--data", type=Path, help="a folder with the real data sets")
    add("--tricluster", type=Path, help="a TRICLUSTER binary")
    add("--peers", type=Path, help="a folder with the R sources of ImpulseDE2 and MetaCycle")
    add("--peer-timeout", type=int, default=60, help="seconds until TRICLUSTER is stopped")
    add("--backend", action="append", choices=NAMES, help="repeatable; by default all that work")
    add("--repeat", type=int, default=3, help="runs for each median")
    add("--seed", type=int, default=secrets.randbelow(10**6), help="by default a new one")
    run = parser.parse_args()
    if unknown := [name for name in run.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]}; choose from {', '.join(SECTIONS)}")
    for path in (run.data, run.tricluster, run.peers):
        if path and not path.exists():
            parser.error(f"{path} does not exist")
    return run


def working_backends(wanted):
    names = []
    for name in (each for each in NAMES if each in (wanted or NAMES)):
        try:
            print(f"- {name}: {open_backend(name).hardware}")
            names.append(name)
        except BackendError as error:
            if wanted:
                raise SystemExit(f"{name}: {error}") from error
            print(f"- {name}: {error}")
    return names


def main():
    run = parse()
    packages = ("gpulag", "numpy", "pandas", "scipy", "scikit-learn", "distributed")
    print("-", ", ".join(f"{name} {version(name)}" for name in packages))
    print(f"- Python {platform.python_version()} on {platform.machine()}, seed {run.seed}")
    run.backends = working_backends(run.backend)
    for name in run.sections or SECTIONS:
        print(f"\n## {name}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            run.scratch = Path(scratch)
            SECTIONS[name](run)


if __name__ == "__main__":
    if sys.argv[1:2] == ["launches"]:
        launches.main(sys.argv[2:])
    elif sys.argv[1:2] == ["cluster-real"]:
        cluster_real.main(sys.argv[2:])
    else:
        main()
