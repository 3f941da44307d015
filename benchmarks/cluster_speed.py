"""Time ICORE beside scikit-learn's KMeans, and `gpulag cluster` on whole files."""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import sleep

import numpy as np
from sklearn.cluster import KMeans

import gpulag
from cluster_data import REAL, planted, real_files, z_scores
from measuring import GPULAG, print_header, print_row, run_process, timed

# genes, conditions, k, noise
CASES = [
    (55_000, 4, 9, 0.1),
    (55_000, 4, 9, 0.4),
    (20_000, 24, 20, 0.5),
    (20_000, 24, 20, 1.5),
    (200_000, 48, 50, 0.7),
    (200_000, 48, 50, 2.0),
    (500, 10, 5, 0.7),
    (8000, 200, 12, 3.0),
]
MILLION = """
import sys; sys.path.insert(0, {folder!r})
import numpy, gpulag, cluster_data
means, errors, _ = cluster_data.planted(1_000_000, 48, 50, 0.7, numpy.random.default_rng(0))
if {fit}: gpulag.ICORE(50, backend={backend!r}).fit(means, errors=errors)
"""


def beside_k_means(genes, conditions, k, noise, options):
    rng = np.random.default_rng(options.seed)
    means, errors, labels = planted(genes, conditions, k, noise, rng)
    scores = z_scores(means)
    ours, peer = gpulag.ICORE(k, backend=options.backend), KMeans(k, n_init=10, random_state=0)
    times = []
    for _ in range(options.repeat):
        sleep(0.2)  # until the other library's threads have stopped spinning
        seconds = timed(lambda: ours.fit(means, errors=errors))
        times.append((seconds, timed(lambda: peer.fit(scores))))
    seconds, peer_seconds = map(median, zip(*times, strict=True))
    accuracy = (f"{gpulag.compare(labels, each.labels_).ari:.3f}" for each in (ours, peer))
    speed = f"{seconds:.3f}", f"{peer_seconds:.3f}", f"{seconds / peer_seconds:.2f}"
    print_row(f"{genes:,} × {conditions}", k, noise, *speed, *accuracy)


def whole_file(name, options):
    files, (_, columns, factors) = real_files(options.data, name), REAL[name]
    flags = [f"--{key}={value}" for key, value in columns.items()]
    flags += [f"--adjust={factor}" for factor in factors]
    flags += [f"--design={files[1]}", f"--backend={options.backend}", "--no-report", "--quiet"]
    with tempfile.TemporaryDirectory() as scratch:
        command = [GPULAG, "cluster", files[0], "--out", f"{scratch}/out", "--force", *flags]
        runs = [run_process(command) for _ in range(options.repeat)]
        choice = gpulag.load_result(f"{scratch}/out").run["choice_of_k"]
        given = median(run_process([*command, f"-k{choice['k']}"])[0] for _ in runs)
    seconds, peak = map(median, zip(*runs, strict=True))
    cube = gpulag.read_cube(*files, **columns)
    in_python = timed(lambda: gpulag.cluster(cube, adjust=factors, backend=options.backend))
    size, chosen = (
        f"{len(cube.genes):,} × {len(cube.conditions)}",
        "{k} ({verdict})".format(**choice),
    )
    print_row(
        name, size, chosen, f"{seconds:.1f}", f"{in_python:.1f}", f"{given:.1f}", f"{peak:.0f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with the real data sets")
    parser.add_argument("--backend", default="numpy")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    print_header("data", "k", "noise", "ICORE, s", "KMeans, s", "ratio", "ICORE ARI", "KMeans ARI")
    for case in CASES:
        beside_k_means(*case, options)
    where = {"folder": str(Path(__file__).parent), "backend": options.backend}
    (before, _), (after, peak) = (
        run_process([sys.executable, "-c", MILLION.format(fit=fit, **where)]) for fit in (0, 1)
    )
    print(f"\n1,000,000 × 48, k = 50: {after - before:.1f} s, {peak:.0f} MB with its input")
    if options.data:
        print_header("data", "size", "k", "command, s", "Python, s", "with -k, s", "peak MB")
        for name in REAL:
            whole_file(name, options)


if __name__ == "__main__":
    main()
