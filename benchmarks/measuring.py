"""Timing a call, timing and weighing a process, and printing tables. Runs on Linux and macOS."""

import subprocess
import sys
from pathlib import Path
from statistics import median
from time import perf_counter

GPULAG = Path(sys.executable).with_name("gpulag")
ENOUGH_SECONDS = 20


def run_process(command):
    """Wall seconds and peak megabytes."""
    # A fresh parent, since a child starts with its parent's peak memory on record.
    measure = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = subprocess.run([sys.executable, "-c", measure, *command], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    seconds, peak = done.stdout.split()
    return float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10)


def timed(task):
    start = perf_counter()
    task()
    return perf_counter() - start


def repeated(measure, repeat):
    """The outcomes of `repeat` runs, or of fewer once they have taken long enough."""
    start, outcomes = perf_counter(), [measure()]
    while len(outcomes) < repeat and perf_counter() - start < ENOUGH_SECONDS:
        outcomes.append(measure())
    return outcomes


def medians(measure, repeat):
    """For a `measure` that returns several figures."""
    return [median(each) for each in zip(*repeated(measure, repeat), strict=True)]


def median_time(task, repeat):
    return median(repeated(lambda: timed(task), repeat))


def sizes(shape):
    return " × ".join(f"{each:,}" for each in shape)


def print_header(*names):
    print()
    print_row(*names)
    print("|---" * len(names) + "|")


def print_row(*cells):
    shown = (
        f"{each:.{3 if abs(each) < 0.1 else 2 if each < 10 else 1}f}"
        if isinstance(each, float)
        else str(each)
        for each in cells
    )
    print("|", " | ".join(shown), "|", flush=True)
