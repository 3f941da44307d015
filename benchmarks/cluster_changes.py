"""How well `cluster` tells changing genes from flat ones, and counts planted tight clusters."""

import argparse
from pathlib import Path

import numpy as np

import gpulag
from gpulag.simulation.profiles import distinct_profiles
from inputs import real
from measuring import print_header, print_row

CLUSTERS, MEMBERS, FLAT = 5, 120, 5400


def experiment(n_changing, conditions, replicates, noise, rng):
    """The changing genes come first. `noise` is a mean's typical error, and varies by gene."""
    means = np.zeros((n_changing + FLAT, conditions))
    profiles = distinct_profiles(rng, CLUSTERS, conditions) * conditions**0.5
    scales = 2 ** rng.uniform(-1, 1, (n_changing, 1))
    means[:n_changing] = scales * profiles[np.arange(n_changing) % CLUSTERS]
    slots = np.arange(conditions * replicates) // replicates
    deviations = noise * replicates**0.5 * rng.lognormal(0, 0.25, (len(means), 1))
    columns = rng.normal(means[:, slots] + rng.normal(size=deviations.shape), deviations)
    genes, samples = (tuple(map(str, range(count))) for count in means.shape)
    return gpulag.Cube(columns, slots, genes, samples, ("0",))


def simulated(n_sets):
    print_header(
        *("conditions", "replicates", "noise", "true genes kept", "flat genes kept"),
        *("five tight clusters", "none in noise"),
    )
    n_changing = CLUSTERS * MEMBERS
    for design in [
        (c, r, n) for r in (3, 1) for c, n in ((4, 0.15), (4, 0.3), (8, 0.3), (24, 0.3))
    ]:
        kept, five, none = [], 0, 0
        for seed in range(n_sets):
            rng = np.random.default_rng(seed)
            found = gpulag.cluster(experiment(n_changing, *design, rng), CLUSTERS)
            is_kept = found.genes.cluster.notna()
            kept.append([is_kept[:n_changing].mean(), is_kept[n_changing:].mean()])
            five += len(found.tight_clusters) == CLUSTERS
            noise = gpulag.cluster(experiment(0, *design, rng), CLUSTERS, keep_unchanged=True)
            none += noise.tight_clusters.empty
        shares = (f"{each:.1%}" for each in np.mean(kept, axis=0))
        print_row(*design, *shares, f"{five} of {n_sets}", f"{none} of {n_sets}")


def e_coli(folder):
    genes = gpulag.cluster(real(folder, "ecoli").read(), 2, tight=False).genes
    published = (folder / "truth" / "ecoli_rpos_genes.txt").read_text().split()
    found = genes.gene[genes.q_differs < 0.05]
    shared = np.isin(published, found).sum()
    print(f"\nE. coli: {len(found)} genes differ, with {shared} of the published {len(published)}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with the real data sets")
    parser.add_argument("--sets", type=int, default=10, help="simulated data sets for each row")
    options = parser.parse_args()
    simulated(options.sets)
    if options.data:
        e_coli(options.data)


if __name__ == "__main__":
    main()
