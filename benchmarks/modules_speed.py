"""Time `modules` through the command line and through Python, and what the report adds."""

import argparse
import tempfile
from pathlib import Path
from statistics import median

import numpy as np

import gpulag
from cluster_data import real_files
from measuring import GPULAG, print_header, print_row, run_process, timed
from modules_accuracy import CASES

FIRST = CASES["50% noise"]
PLANTED = {
    "small": FIRST | {"genes": 1000, "clusters": 3},
    "50% noise": FIRST,
    "4 times the genes": FIRST | {"genes": 16_000},
    "8 times the genes": FIRST | {"genes": 32_000},
    "one sample": CASES["one sample"],
    "20,000 genes": CASES["20,000 genes"],
}
BASELINE_SEEDS = 100


def plain_scan(values, seeds_per_start):
    """Seconds to compare that many seeds with all windows in plain NumPy, scaled from a few."""
    windows = np.lib.stride_tricks.sliding_window_view(np.nan_to_num(values), 5, axis=2)
    windows = windows - windows.mean(axis=3, keepdims=True)
    windows /= np.linalg.norm(windows, axis=3, keepdims=True) + 1e-12
    rows = windows.transpose(1, 0, 2, 3).reshape(values.shape[1], -1, 5).astype(np.float32)

    def scan():
        total = 0
        for sample in rows:
            r = sample[:BASELINE_SEEDS] @ sample.T
            total = total + r * (r * r) ** 2
        np.argpartition(np.abs(total), -15, axis=1)

    return timed(scan) * min(seeds_per_start, len(values)) * windows.shape[2] / BASELINE_SEEDS


def command(analysis, files, scratch, *flags):
    design = [f"--design={each}" for each in files[1:]]
    return [
        GPULAG,
        analysis,
        files[0],
        *design,
        "--out",
        scratch / "out",
        "--force",
        "--quiet",
        *flags,
    ]


def measure(name, files, sign, options, scratch):
    flags = f"--sign={sign}", f"--backend={options.backend}", "--no-report"
    runs = [run_process(command("modules", files, scratch, *flags)) for _ in range(options.repeat)]
    seconds, peak = map(median, zip(*runs, strict=True))
    cube, result = gpulag.read_cube(*files), gpulag.load_result(scratch / "out")
    in_python = timed(lambda: gpulag.find_modules(cube, sign=sign, backend=options.backend))
    baseline = plain_scan(cube.values, result.run["parameters"]["seeds"])
    times = (f"{each:.1f}" for each in (seconds, in_python, baseline))
    print_row(
        name, "{:,} × {} × {}".format(*cube.shape), len(result.clusters), *times, f"{peak:.0f}"
    )


def reports(folder, options, scratch):
    print_header("report of", "clusters", "adds, s", "MB")
    for analysis, files, flags in (
        ("cluster", real_files(folder, "maize"), ["--by=tissue", "-k24"]),
        (
            "mine",
            [folder / "elutriation" / each for each in ("expression.tsv.gz", "design.tsv")],
            [],
        ),
    ):
        run = command(analysis, files, scratch, *flags)
        added = median(
            -run_process([*run, "--no-report"])[0] + run_process(run)[0]
            for _ in range(options.repeat)
        )
        size, count = (
            (scratch / "out" / "report.html").stat().st_size,
            len(gpulag.load_result(scratch / "out").clusters),
        )
        print_row(
            f"`{analysis}` on {files[0].parent.name}", count, f"{added:.1f}", f"{size / 1e6:.1f}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with the real data sets")
    parser.add_argument("--backend", default="numpy")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print_header("case", "cube", "modules", "command, s", "Python, s", "plain scan, s", "peak MB")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for case, sizes in PLANTED.items():
            gpulag.simulate(**sizes, seed=options.seed).save(scratch / "input", force=True)
            files = [scratch / "input" / each for each in ("expression.tsv", "design.tsv")]
            measure(case, files, "both", options, scratch)
        for case, sign in (("stress", "both"), ("cell_cycle", "positive")) if options.data else ():
            files = [options.data / case / each for each in ("expression.tsv.gz", "design.tsv")]
            measure(case, files, sign, options, scratch)
        if options.data:
            reports(options.data, options, scratch)


if __name__ == "__main__":
    main()
