"""The accuracy of `cluster`: the paper's Figure 4, the choice of k, and real data."""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

import gpulag
from cluster_data import average_linkage, planted, z_scores
from gpulag.preparation.choice import StepRequest, choose_steps
from gpulag.preparation.steps import apply_steps
from inputs import real
from measuring import print_header, print_row

METHODS = ("iCORE", "iCORE, paper's start", "CORE", "average linkage", "k-means")
ICORE_ALONE = {"keep_unchanged": True, "tight": False}


def papers_data(rng, uneven):
    """The paper's simulation, with B from 0 to 1 and errors small enough to leave a signal."""
    profiles = []
    while len(profiles) < 10:
        drawn = rng.random(4)
        if all(np.corrcoef(drawn, other)[0, 1] < 0.95 for other in profiles):
            profiles.append(drawn)
    labels = rng.integers(10, size=100)
    errors = 0.02 * np.sqrt(rng.chisquare(30, (100, 4)) / 30)
    errors *= rng.lognormal(0, 1, errors.shape) if uneven else 1
    means = rng.random((100, 1)) * np.array(profiles)[labels] + rng.uniform(-1, 1, (100, 1))
    return means + rng.normal(0, errors), errors, labels


def by_peers(means, k, seed):
    k_means = KMeans(k, n_init=10, random_state=seed).fit_predict(z_scores(means))
    return average_linkage(means, k), k_means


def figure_4(n_sets, uneven):
    print_header(f"k, {'uneven' if uneven else 'even'} errors", *METHODS)
    sets = [papers_data(np.random.default_rng(seed), uneven) for seed in range(n_sets)]
    for k in range(5, 21):
        models = gpulag.ICORE(k), gpulag.ICORE(k, init="random", n_init=1), gpulag.CORE(k)
        scores = []
        for seed, (means, errors, labels) in enumerate(sets):
            ours = (
                m.set_params(random_state=seed).fit_predict(means, errors=errors) for m in models
            )
            scores.append([ari(labels, found) for found in (*ours, *by_peers(means, k, seed))])
        print_row(k, *(f"{score:.2f}" for score in np.mean(scores, axis=0)))


def choice_of_k(n_sets):
    tally = Counter()
    for seed in range(n_sets):
        rng = np.random.default_rng([1, seed])
        genes, conditions = rng.integers(200, 1500), rng.choice([4, 6, 12, 24])
        k = int(rng.integers(2, 9 if conditions == 4 else 16))
        means, errors, _ = planted(genes, conditions, k, 0.05 * conditions**0.5, rng)
        found, in_noise = (
            gpulag.cluster(each, errors=errors, **ICORE_ALONE).run["choice_of_k"]
            for each in (means, rng.normal(0, errors))
        )
        tally.update(right=found["k"] == k, none=in_noise["verdict"] == "none")
    print(
        f"\nOf {n_sets}: the planted k in {tally['right']}, no clusters in noise in {tally['none']}"
    )


def ari(first, second):
    return gpulag.compare(first, second).ari


def on_replicates(cube, k, seed):
    """Labels from iCORE, from iCORE with equal weights, and from k-means on z-scores."""
    means = cube.values.reshape(len(cube.genes), -1)[:, np.unique(cube.slots)]
    ours = gpulag.cluster(cube, k, seed=seed, transform="none", **ICORE_ALONE).genes.cluster
    equal = gpulag.ICORE(k, random_state=seed).fit_predict(means)
    k_means = KMeans(k, n_init=10, random_state=seed).fit_predict(z_scores(means))
    return ours.fillna(0).to_numpy(int) - 1, equal, k_means


def read_logs(folder, name):
    """The expressed genes on a log scale, if two replicates of each condition are present."""
    cube = real(folder, name).read()
    prepared = apply_steps(cube, choose_steps(cube, StepRequest(), wants_logs=True)[0])
    present = pd.DataFrame(np.isfinite(cube.columns).T).groupby(cube.slots).sum()
    kept = prepared.expressed & (present >= 2).all().to_numpy()
    return replace(cube, columns=prepared.cube.columns[kept], genes=np.array(cube.genes)[kept])


def only(cube, columns):
    return cube.take(np.arange(len(cube.slots))[columns])


def held_out(cube, k, seed):
    """The share of a left-out replicate's variance, in z-scores, that the clusters explain."""
    groups = (np.flatnonzero(cube.slots == slot) for slot in np.unique(cube.slots))
    left_out = [group[seed % len(group)] for group in groups]
    scores = pd.DataFrame(z_scores(cube.columns[:, left_out]))
    rest = only(cube, np.setdiff1d(range(len(cube.slots)), left_out))
    fitted = (scores.groupby(each).transform("mean") for each in on_replicates(rest, k, seed))
    return [(each**2).sum().sum() / (scores**2).sum().sum() for each in fitted]


def real_data(folder):
    def show(name, scores):
        ranges = zip(np.mean(scores, 0), np.min(scores, 0), np.max(scores, 0), strict=True)
        print_row(name, *("{:.3f} ({:.3f} to {:.3f})".format(*each) for each in ranges))

    print_header("test", "iCORE", "iCORE, equal weights", "k-means")
    galactose = read_logs(folder, "galactose")
    classes = pd.read_csv(folder / "galactose" / "classes.tsv", sep="\t")["class"]
    show(
        "galactose",
        [[ari(classes, each) for each in on_replicates(galactose, 4, seed)] for seed in range(10)],
    )
    fission = read_logs(folder, "fission")
    strains = [only(fission, (fission.slots < 6) == first) for first in (True, False)]
    show(
        "fission, strains",
        [list(map(ari, *(on_replicates(each, 6, seed) for each in strains))) for seed in range(10)],
    )
    for name in ("fission", "potato", "maize"):
        cube = read_logs(folder, name)
        show(f"{name}, held out", [held_out(cube, 8, seed) for seed in range(3)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with the real data sets")
    parser.add_argument("--sets", type=int, default=100, help="simulated data sets")
    options = parser.parse_args()
    if options.data:
        real_data(options.data)
    for uneven in (False, True):
        figure_4(options.sets, uneven)
    choice_of_k(options.sets)


if __name__ == "__main__":
    main()
