"""Count what each job of the GPU table asks of a GPU, in a dry run that needs none."""

import argparse
import json
import sys
from importlib.util import find_spec
from time import process_time

from threadpoolctl import threadpool_limits

from gpu_jobs import JOBS
from gpulag_backends import NumpyBackend
from measuring import print_header, print_row

COUNTS = (
    "launches",
    "waits",
    "uploads",
    "fusions",
    "bytes_moved",
    "bytes_to_device",
    "bytes_to_host",
)
BUSIEST_LINES = 12


def parse(arguments):
    parser = argparse.ArgumentParser("python benchmarks launches", description=__doc__)
    add = parser.add_argument
    add("jobs", nargs="*", help=f"of {', '.join(JOBS)}; by default all")
    add("--json", action="store_true", help="print JSON instead of a table")
    add("--small", action="store_true", help="use small inputs")
    add("--counts-only", action="store_true", help="neither compile the kernels nor time NumPy")
    add("--lines", action="store_true", help="add the source lines that cost the most")
    add("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.jobs if name not in JOBS]:
        parser.error(f"there is no job {unknown[0]}; choose from {', '.join(JOBS)}")
    if find_spec("cupy") is None:
        parser.error("this needs CuPy: pip install '.[dry-run]'")
    return options


def cpu_seconds(job, backend):
    start = process_time()
    job(backend)
    return process_time() - start


def measure(name, options):
    from dry_run.backend import DryBackend
    from dry_run.compiling import compile_seconds
    from dry_run.driver import CARD
    from dry_run.ledger import LEDGER

    on_cpu = NumpyBackend.open(threads=1)
    JOBS[name](options.seed, small=True)(on_cpu)  # so that imports are not timed
    job, backend = JOBS[name](options.seed, options.small), DryBackend.open(cpu_threads=1)
    for record in (LEDGER, CARD.launched, CARD.bad_launches):
        record.clear()
    host_seconds = cpu_seconds(job, backend) - LEDGER.seconds

    total = LEDGER.total()
    figures = {count: total[count] for count in COUNTS}
    figures |= {"kernels": len(CARD.launched), "host_seconds": round(host_seconds, 3)}
    if not options.counts_only:
        figures["numpy_seconds"] = round(cpu_seconds(job, on_cpu), 3)
        figures["compile_seconds"] = round(compile_seconds(CARD.launched), 1)
    refused = (f"{each}: CUDA would refuse this launch" for each in CARD.bad_launches)
    figures["faults"] = sorted([*LEDGER.faults, *refused])
    if options.lines:
        shown = "launches", "waits", "bytes_moved"
        figures["lines"] = {count: busiest(LEDGER.by_line, count) for count in shown}
    return figures


def busiest(by_line, count):
    lines = sorted(by_line, key=lambda line: -by_line[line][count])[:BUSIEST_LINES]
    return {line: by_line[line][count] for line in lines if by_line[line][count]}


def print_figures(jobs):
    rows = [name for name in next(iter(jobs.values())) if name not in ("faults", "lines")]
    print_header("", *jobs)
    for row in rows:
        cells = (figures[row] for figures in jobs.values())
        print_row(row.replace("_", " "), *(f"{each:,}" for each in cells))
    for name, figures in jobs.items():
        for count, lines in figures.get("lines", {}).items():
            print(f"\n{name}, {count}:", *(f"{n:>16,} {at}" for at, n in lines.items()), sep="\n")


def main(arguments):
    options = parse(arguments)
    with threadpool_limits(1):
        jobs = {name: measure(name, options) for name in options.jobs or JOBS}
    if options.json:
        print(json.dumps(jobs, indent=2))
    else:
        print_figures(jobs)
    if faults := [fault for figures in jobs.values() for fault in figures["faults"]]:
        sys.exit("\n".join(faults))
