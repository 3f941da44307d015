"""The work that a GPU is meant for, on each back end; and where `auto` should switch."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import gpulag
from cases import Case, time_command
from gpu_jobs import JOBS, LIMITS, mine_cube, whole_mine
from gpulag.lagminer.rules.thresholds import Thresholds
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.scan.triplets import ArrayStage
from gpulag.lagminer.search import triplet_cells
from gpulag_backends import open_backend
from measuring import GPULAG, median_time, print_header, print_row, sizes
from mine_speed import planted
from modules_accuracy import CASES as MODULES

DIVIDED_BYTES = 1 << 33
SWITCH = [
    *(Case("mine", planted(20_000, each, 24, 20, 60, 6), LIMITS) for each in (12, 24, 36, 48, 72)),
    *(Case("modules", MODULES["50% noise"] | {"genes": each}, {}) for each in (1000, 4000, 16_000)),
    *(Case("cluster", {"genes": each, "clusters": 9}, {}) for each in (1000, 5000, 20_000)),
    *(Case("cluster", {"genes": each, "samples": 16}, {"k": 50}) for each in (100_000, 500_000)),
]


class Work(NamedTuple):
    name: str
    run: Callable
    """From a back end to arrays on the host."""
    target: tuple[int, float] | None
    """On an H100: the gain over NumPy, and the seconds."""
    is_exact: bool = True
    """Whether back ends must be identical. If not, the first array holds labels to compare."""
    cells: int = 0


def array_stage(values, backend):
    stage = ArrayStage(Windows(backend, values, Thresholds(**LIMITS)))
    return [np.concatenate([level.window for level in stage])]


def works(seed):
    """Made one at a time, since each input is large."""
    cube = mine_cube(seed)
    stage = partial(array_stage, cube.values)
    yield Work(
        "`mine`'s array stage, 20,000 × 48 × 24", stage, (50, 0.15), cells=triplet_cells(cube.shape)
    )
    yield Work("`mine`, the same cube", partial(whole_mine, cube), (5, 1))
    yield Work("`modules`, 20,000 × 12 × 24", JOBS["modules"](seed), (10, 1.5), False)
    yield Work("`ICORE`, 1,000,000 × 48, k = 50", JOBS["icore"](seed), (10, 0.5), False)
    yield Work("tight clusters, 20,000 × 48", JOBS["tight"](seed), None, False)
    yield Work("gap, 55,000 × 4, k to 20, 50 references", JOBS["gap"](seed), (10, 2), False)
    yield Work("`timing`, 20,000 × 12 × 12, in triplicate", JOBS["timing"](seed), None, False)


def are_identical(first, second):
    return all(map(np.array_equal, first, second))


def divisions_per_second(backend, total_bytes):
    """The limit for unfused array code, which needs at least one division for each triplet-cell."""
    xp, count = backend.xp, backend.tile_bytes // 4
    values = xp.ones(count, dtype=xp.float32, device=backend.device)
    passes = max(1, total_bytes // backend.tile_bytes // backend.threads)

    def divide(_):
        for _ in range(passes):
            quotients = values / values
        backend.to_host(quotients[:1])

    seconds = median_time(lambda: list(backend.map(divide, range(backend.threads))), 3)
    return count * passes * backend.threads / seconds


def print_table(works, backends, repeat):
    """Whether every back end agrees with the first, and repeats itself."""
    print_header("work", "back end", "s", "gain", "target on an H100", "agreement", "repeats")
    rates, sound = [], True
    for work in works:
        reference = None
        for backend in backends:
            outcomes = [work.run(backend)]  # which also warms it up
            seconds = median_time(partial(keep, outcomes, work, backend), repeat)
            repeats = all(are_identical(outcomes[0], each) for each in outcomes[1:])
            gain, agreement, agrees = "", "", True
            verdict = "{}×, {} s".format(*work.target) if work.target else "none"
            if reference is None:
                reference = seconds, outcomes[0]
            else:
                gain = reference[0] / seconds
                if work.target:
                    is_met = gain >= work.target[0] and seconds <= work.target[1]
                    verdict += ": met" if is_met else ": missed"
                agreement, agrees = compared(work, reference[1], outcomes[0])
            sound &= agrees and repeats
            print_row(
                work.name,
                backend.name,
                seconds,
                gain,
                verdict,
                agreement,
                "yes" if repeats else "NO",
            )
            rates += [(backend, work.cells / seconds)] * bool(work.cells)
    for backend, rate in rates:
        limit = divisions_per_second(backend, DIVIDED_BYTES)
        print(
            f"\n{backend.name}: {rate / 1e9:.1f} billion triplet-cells a second, which is "
            f"{rate / limit:.0%} of its {limit / 1e9:.1f} billion float32 divisions a second."
        )
    return sound


def keep(outcomes, work, backend):
    outcomes.append(work.run(backend))


def compared(work, first, second):
    if work.is_exact:
        is_same = are_identical(first, second)
        return "identical" if is_same else "DIFFERENT", is_same
    score = gpulag.compare(first[0], second[0]).ari
    return f"ARI {score:.3f}", score >= 0.99


def print_switch(cases, run):
    """Whole commands, so that CUDA's start-up counts."""
    names = [*run.backends, "auto"]
    print_header(
        "analysis", "input", *(f"{name}, s" for name in names), "auto took", "over the best"
    )
    for case in cases:
        files = case.input(run)
        *named, auto = (time_command(case, files, run, name) for name in names)
        seconds = [each.seconds for each in named]
        choice = auto.record["backend"], auto.seconds / min(seconds)
        print_row(case.analysis, sizes(auto.record["shape"]), *seconds, auto.seconds, *choice)


def gpu(run):
    has_gpu, tests_pass = "cupy" in run.backends, True
    if has_gpu:
        tests = [sys.executable, "-m", "pytest", "-q", "-m", "gpu"]
        tests_pass = subprocess.run(tests, cwd=Path(__file__).parents[1]).returncode == 0
    else:
        print("\nWithout the cupy back end, this gives only NumPy's times.")
    backends = [open_backend(name) for name in ["numpy", "cupy"][: 1 + has_gpu]]
    is_sound = print_table(works(run.seed), backends, run.repeat)
    if not (tests_pass and is_sound):
        sys.exit("A GPU test failed, or a back end disagreed or did not repeat itself.")


def switch(run):
    if "cupy" not in run.backends:
        print("\nWithout the cupy back end, `auto` has nothing to choose.")
        return
    subprocess.run([GPULAG, "backends", "--check"], check=True)  # else the kernels count as cold
    print_switch(SWITCH, run)
