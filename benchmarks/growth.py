"""How each analysis's time and memory grow with genes, samples and times."""

from itertools import product

from cases import Case, time_command
from measuring import print_header, print_row, sizes

AXES = "genes", "samples", "times"
FACTORS = 1, 2, 4
CASES = [
    Case("mine", {"genes": 15_000, "samples": 14, "times": 16}, {"min_samples": 4}),
    Case(
        "modules", {"genes": 5000, "samples": 6, "times": 9, "noise": 0.3, "pattern": "random"}, {}
    ),
    Case("cluster", {"genes": 50_000, "samples": 7, "clusters": 12}, {"k": 12}),
]


def growth(run):
    analysed = (f"× {factor}" for factor in FACTORS)
    print("\nSeconds of analysis, without start-up and files; in brackets, the command's peak MB.")
    print_header("analysis", "from", "growing", "back end", *analysed)
    for case, backend in product(CASES, run.backends):
        axes = [axis for axis in AXES if axis in case.source]
        start = measure(case, run, backend)
        for axis in axes:
            grown = [case.source | {axis: case.source[axis] * factor} for factor in FACTORS[1:]]
            later = [measure(case._replace(source=each), run, backend) for each in grown]
            shape = sizes(case.source[each] for each in axes)
            print_row(case.analysis, shape, axis, backend, start, *later)


def measure(case, run, backend):
    command = time_command(case, case.input(run), run, backend)
    seconds = sum(each for name, each in command.record["timings"].items() if name != "read")
    return f"{seconds:.2f} ({command.peak:,})"
