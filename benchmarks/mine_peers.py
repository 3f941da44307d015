"""What `mine` is timed beside: a plain NumPy scan, and a TRICLUSTER binary."""

import subprocess
from itertools import combinations

import numpy as np

from measuring import timed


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


def time_tricluster(values, limits, run):
    """Seconds, or why there are none."""
    n_genes, n_samples, n_times = values.shape
    with (run.scratch / "cube.tab").open("w") as file:
        file.write(
            f"Total Times:\t{n_times}\nTotal Samples:\t{n_samples}\nTotal Genes:\t{n_genes}\n"
        )
        for time in range(n_times):
            names = "\t".join(f"s{sample}" for sample in range(n_samples))
            file.write(f"Time\t{time}\nID\tNAME\t{names}\n")
            for gene, row in enumerate(np.nan_to_num(values[:, :, time]).tolist()):
                file.write("\t".join(map(str, [gene, f"g{gene}", *row])) + "\n")
    minimums = "-s[{min_times},{min_samples},{min_genes}]".format(**limits)
    # It reads -w only after -s.
    command = [run.tricluster.resolve(), "-fcube.tab", minimums, f"-w{limits['epsilon']}", "-b"]
    options = {"stdout": subprocess.DEVNULL, "cwd": run.scratch, "timeout": run.peer_timeout}
    try:
        return timed(lambda: subprocess.run(command, check=True, **options))
    except subprocess.TimeoutExpired:
        return f"over {run.peer_timeout}"
    except subprocess.CalledProcessError:
        return "failed"
