"""Time `mine` through the command line and through Python, beside a baseline and a peer.

Runs on Linux and macOS. docs/benchmarks.md explains the columns.
"""

import argparse
import json
import os
import subprocess
import tempfile
from itertools import combinations
from pathlib import Path
from statistics import median

import numpy as np

import gpulag
from measuring import GPULAG, print_row, run_process, timed

PEER_TIMEOUT = 120


def planted(genes, samples, times, clusters, members, width, **more):
    sizes = {"genes": genes, "samples": samples, "times": times, "clusters": clusters}
    return sizes | {"cluster_genes": members, "cluster_samples": width} | more


# name: (a real data set or a simulation; min_genes, min_samples, min_times, epsilon)
CASES = {
    "paper": ("elutriation", (80, 5, 4, 0.01)),
    "loose": ("elutriation", (20, 5, 4, 0.3)),
    "narrow": ("elutriation", (20, 4, 4, 0.2)),
    "large": (planted(20_000, 30, 24, 20, 60, 6), (20, 5, 4, 0.05)),
    "wide": (planted(2000, 20, 14, 1, 500, 18), (20, 5, 4, 0.01)),
    "crowded": (planted(4000, 10, 14, 1, 1000, 8, noise=0.02), (20, 5, 4, 0.12)),
    "defaults": ("elutriation", (10, 3, 4, 0.1)),
    "small": (planted(1000, 8, 12, 3, 40, 5), (10, 3, 4, 0.1)),
    "cell-cycle": ("cell_cycle", (10, 3, 4, 0.5)),
    "wide-noisy": (planted(2000, 20, 14, 1, 500, 18, noise=0.004), (20, 5, 4, 0.1)),
    "genome": (planted(60_000, 12, 48, 40, 100, 6, noise=0.005), (20, 4, 4, 0.1)),
}


def input_files(source, options, scratch):
    if isinstance(source, str):
        return [options.data / source / name for name in ("expression.tsv.gz", "design.tsv")]
    gpulag.simulate(**source, seed=options.seed).save(scratch / "input", npz=True)
    return [scratch / "input" / "cube.npz"]


def plain_scan(values, length, epsilon, gamma=0.1):
    """The paper's first step alone, in plain NumPy: count the coherent windows of each triplet."""
    count = 0
    series = np.ascontiguousarray(values.transpose(1, 2, 0))
    for a, b, c in combinations(series, 3):
        regulated = np.ones(a.shape, dtype=bool)
        for x, y in ((a, b), (a, c), (b, c)):
            regulated &= (x != y) & (abs(x - y) >= gamma * np.minimum(abs(x), abs(y)))
        a_middle, b_middle = (b < a) == (a < c), (a < b) == (b < c)
        with np.errstate(all="ignore"):
            others = np.where(b_middle, 2 + (b - a) / (c - a), 4 + (c - a) / (b - a))
            ratio = np.where(regulated, np.where(a_middle, (a - b) / (c - b), others), np.nan)
        windows = np.lib.stride_tricks.sliding_window_view(ratio, length, axis=0)
        count += np.count_nonzero(np.ptp(windows, axis=-1) <= epsilon)
    return count


def run_tricluster(binary, values, limits, scratch):
    n_genes, n_samples, n_times = values.shape
    with (scratch / "cube.tab").open("w") as file:
        file.write(
            f"Total Times:\t{n_times}\nTotal Samples:\t{n_samples}\nTotal Genes:\t{n_genes}\n"
        )
        for time in range(n_times):
            names = "\t".join(f"s{sample}" for sample in range(n_samples))
            file.write(f"Time\t{time}\nID\tNAME\t{names}\n")
            for gene, row in enumerate(np.nan_to_num(values[:, :, time]).tolist()):
                file.write("\t".join(map(str, [gene, f"g{gene}", *row])) + "\n")
    genes, samples, times, epsilon = limits
    # It reads -w only after -s.
    command = [binary, "-fcube.tab", f"-s[{times},{samples},{genes}]", f"-w{epsilon}", "-b"]
    quiet = {"stdout": subprocess.DEVNULL, "cwd": scratch, "timeout": PEER_TIMEOUT, "check": True}
    try:
        return f"{timed(lambda: subprocess.run(command, **quiet)):.1f}"
    except subprocess.TimeoutExpired:
        return f"over {PEER_TIMEOUT}"
    except subprocess.CalledProcessError:
        return "failed"


def measure(name, options, scratch):
    source, limits = CASES[name]
    files = input_files(source, options, scratch)
    thresholds = dict(
        zip(("min_genes", "min_samples", "min_times", "epsilon"), limits, strict=True)
    )
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in thresholds.items()]
    flags += [f"--design={sheet}" for sheet in files[1:]]
    flags += [f"--backend={options.backend}", "--no-report", "--force", "--quiet"]
    runs = []
    for _ in range(options.repeat):
        seconds, peak = run_process([GPULAG, "mine", files[0], "--out", scratch / "out", *flags])
        timings = json.loads((scratch / "out" / "run.json").read_text())["timings"]
        runs.append((seconds, timings.get("diagnosis", 0), peak))
    seconds, helping, peak = map(median, zip(*runs, strict=True))

    cube, result = gpulag.read_cube(*files), gpulag.load_result(scratch / "out")
    in_python = median(
        timed(lambda: gpulag.mine(cube, backend=options.backend, **thresholds))
        for _ in range(options.repeat)
    )
    row = [name, "{} × {} × {}".format(*cube.shape), "{} / {} / {}, {}".format(*limits)]
    row.append(f"{len(result.clusters)}{'' if result.run['exhaustive'] else ' (greedy)'}")
    row.append(f"{seconds - helping:.2f}" + (f" + {helping:.2f} help" if helping else ""))
    row += [f"{in_python:.2f}", f"{peak:.0f}"]
    row.append(
        f"{timed(lambda: plain_scan(cube.values, *limits[2:])):.2f}" if options.baseline else ""
    )
    peer = options.tricluster and source == "elutriation"
    row.append(
        run_tricluster(options.tricluster.resolve(), cube.values, limits, scratch) if peer else ""
    )
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--data", type=Path, help="a folder with the real data sets")
    parser.add_argument("--tricluster", type=Path, help="a TRICLUSTER binary")
    parser.add_argument("--baseline", action="store_true", help="also time the plain scan")
    parser.add_argument("--backend", default="numpy")
    parser.add_argument("--repeat", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    startup = median(run_process([GPULAG, "--help"])[0] for _ in range(options.repeat))
    print(f"{os.cpu_count()} cores, NumPy {np.__version__}, gpulag --help in {startup:.2f} s\n")
    print("| case | cube | thresholds | clusters | command, s | Python, s | peak MB ", end="")
    print("| plain scan, s | TRICLUSTER, s |\n" + "|---" * 9 + "|")
    for name in options.cases:
        if options.data or not isinstance(CASES[name][0], str):
            with tempfile.TemporaryDirectory() as scratch:
                print_row(*measure(name, options, Path(scratch)))


if __name__ == "__main__":
    main()
