"""Compare the default list with the exact one, where it is greedy and yet `--all` finishes."""

import argparse

import numpy as np

import gpulag
from gpulag.lagminer.rules.thresholds import MAX_CLUSTERS, Thresholds
from gpulag.lagminer.search import Search
from gpulag.lagminer.select.distinct import without_near_copies
from gpulag.lagminer.work_limits import WorkLimits
from gpulag_backends import NumpyBackend


def noisy_cube(rng):
    width = int(rng.integers(5, 9))
    cube = gpulag.simulate(
        genes=800,
        samples=9,
        clusters=1,
        cluster_genes=int(rng.choice([100, 200, 300, 500])),
        cluster_samples=width,
        cluster_times=int(rng.integers(4, 7)),
        noise=rng.uniform(0.08, 0.2) / width,
        seed=int(rng.integers(1 << 30)),
    ).cube
    return cube.values


def genes_of(clusters, n_times):
    return {gene for cluster in clusters for gene in (cluster.windows // n_times).tolist()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cubes", type=int, default=150)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, backend = np.random.default_rng(options.seed), NumpyBackend.open()
    exhaustive, unlistable, scores = 0, 0, []
    for _ in range(options.cubes):
        values = noisy_cube(rng)
        limits = Thresholds(min_genes=20, min_samples=int(rng.integers(4, 6)), epsilon=0.12)
        search = Search(backend, values, limits, WorkLimits.for_default_list())
        found = search.default_list()
        if search.work_limits.exhaustive:
            exhaustive += 1
            continue
        try:
            complete = Search(backend, values, limits, WorkLimits.for_all(MAX_CLUSTERS))
            exact = without_near_copies(search.data, complete.all_optimal(MAX_CLUSTERS))
        except gpulag.SearchLimitError:
            unlistable += 1
            continue
        ours, theirs = (genes_of(each, search.data.n_times) for each in (found, exact))
        scores.append((found[0].size / exact[0].size, len(ours & theirs) / len(theirs)))

    print(f"{exhaustive} exhaustive, {unlistable} beyond --all, {len(scores)} compared")
    if scores:
        sizes, shares = np.transpose(scores)
        print(f"largest entry, over the exact one: {sizes.min():.3f} to {sizes.max():.3f}")
        print(f"genes covered: at least {shares.min():.3f}; under 0.9 in {(shares < 0.9).sum()}")


if __name__ == "__main__":
    main()
