"""One analysis of one input, measured through the command and through Python."""

import json
from functools import partial
from typing import NamedTuple

import gpulag
import inputs
from measuring import GPULAG, median_time, print_header, print_row, repeated, run_process, sizes

FUNCTIONS = {"mine": "mine", "modules": "find_modules", "cluster": "cluster"}


class Case(NamedTuple):
    analysis: str
    source: str | dict
    """The name of a real set, or the sizes of a simulation."""
    options: dict

    def input(self, run):
        """None if it is real data that is not at hand."""
        if not isinstance(self.source, str):
            return inputs.simulated(self.analysis, self.source, run.seed, run.scratch / "input")
        return run.data and inputs.real(run.data, self.source)

    def command(self, files, out, **more):
        words = [GPULAG, self.analysis, files.data, "--out", out, "--force", "--quiet"]
        for name, given in (files.options | self.options | more).items():
            flag = "--clusters" if name == "k" else f"--{name.replace('_', '-')}"
            for value in given if isinstance(given, list) else [given]:
                words.append(flag if value is True else f"{flag}={value}")
        return words

    def call(self, cube, **more):
        return getattr(gpulag, FUNCTIONS[self.analysis])(cube, **self.options | more)


class Timing(NamedTuple):
    seconds: float
    peak: int
    record: dict
    """The run's run.json."""

    def stages(self):
        """Those that take a noticeable share. The rest is start-up and writing."""
        timings = self.record["timings"]
        timings = timings | {"rest": self.seconds - sum(timings.values())}
        return ", ".join(
            f"{name} {each:.2f}" for name, each in timings.items() if each > 0.03 * self.seconds
        )


def time_command(case, files, run, backend):
    """The run of median time, without the report. Its result is left in `run.scratch`."""
    out = run.scratch / "out"

    def once():
        seconds, peak = run_process(case.command(files, out, backend=backend, no_report=True))
        return Timing(seconds, round(peak), json.loads((out / "run.json").read_text()))

    timings = sorted(repeated(once, run.repeat), key=lambda each: each.seconds)
    return timings[len(timings) // 2]


def print_cases(cases, run, peers=None):
    """`peers` maps a column's name to a function of the case, its cube and its result."""
    peers = peers or {}
    names = "case", "input", "back end", "found", "command, s", "of which", "Python, s", "peak MB"
    print_header(*names, *peers)
    for name, case in cases.items():
        if not (files := case.input(run)):
            continue
        cube, beside = files.read(), None
        shape = (
            (len(cube.genes), len(cube.conditions)) if case.analysis == "cluster" else cube.shape
        )
        for backend in run.backends:
            command = time_command(case, files, run, backend)
            result = gpulag.load_result(run.scratch / "out")
            found = f"{len(result.clusters):,}" + " (greedy)" * (
                result.run.get("exhaustive") is False
            )
            in_python = median_time(partial(case.call, cube, backend=backend), run.repeat)
            beside = beside or [peer(case, cube, result) for peer in peers.values()]
            figures = command.seconds, command.stages(), in_python, command.peak
            print_row(name, sizes(shape), backend, found, *figures, *beside)
