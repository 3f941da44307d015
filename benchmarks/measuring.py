"""Timing a call, and timing and weighing a process. Runs on Linux and macOS."""

import subprocess
import sys
from pathlib import Path
from time import perf_counter

GPULAG = Path(sys.executable).with_name("gpulag")


def run_process(command):
    """Wall seconds and peak megabytes."""
    # A fresh parent, since a child starts with its parent's peak memory on record.
    measure = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    seconds, peak = subprocess.check_output([sys.executable, "-c", measure, *command]).split()
    return float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10)


def timed(task):
    start = perf_counter()
    task()
    return perf_counter() - start


def print_header(*names):
    print()
    print_row(*names)
    print("|---" * len(names) + "|")


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
