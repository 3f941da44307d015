"""`cluster` and its peers on real data, against known regulons and GO terms."""

import argparse
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import gpulag
from cluster_peers import Peers, groups_of
from gpulag.icore.tight.find import find_tight_clusters
from gpulag.preparation.choice import StepRequest
from gpulag.preparation.prepare import Needs, prepare
from gpulag_backends import NumpyBackend
from inputs import real
from known_sets import KnownSets, as_matrix, stability
from measuring import print_header, print_row

YEAST = ["truth/yeast_macisaac.gmt", "truth/yeast_yeastract.gmt"], "yeast_go_slim.gmt"
# name: (the files of regulons, the file of GO terms)
TRUTHS = {
    "stress": YEAST,
    "cell_cycle": YEAST,
    "kelliher": YEAST,
    "staph": (["truth/staph_regprecise.gmt"], None),
    "fission": (["truth/pombe_go.gmt"], "truth/pombe_go.gmt"),
}
TIGHT, USUAL_K = "tight clusters", 30


class Scores(NamedTuple):
    """Means over the seeds."""

    regulons: float
    stability: float
    terms: float
    clusters: float


class DataSet:
    def __init__(self, folder, name, seeds):
        source, (regulons, terms) = real(folder, name), TRUTHS[name]
        self.cube, self.seeds = (
            gpulag.read_cube(source.data, **source.options, aligned=False),
            seeds,
        )
        prepared = prepare(self.cube, StepRequest(), Needs(logs=True, over_time=False))
        self.rows, self.conditions = prepared.rows, prepared.conditions
        self.names = np.array(self.cube.genes)[self.rows]
        self.regulons = [KnownSets(folder / each, self.cube.genes) for each in regulons]
        self.terms = terms and KnownSets(folder / terms, self.cube.genes)

    def score(self, method):
        """`method(seed)` gives groups of rows, among the expressed genes."""
        runs = [
            as_matrix([self.names[rows] for rows in method(seed)], self.cube.genes)
            for seed in self.seeds
        ]
        return Scores(
            np.mean([known.regulon_score(run) for known in self.regulons for run in runs]),
            stability(runs),
            np.mean([self.terms.terms_enriched(run) for run in runs]) if self.terms else np.nan,
            np.mean([len(run) for run in runs]),
        )

    def labels(self, result, column):
        return result.genes[column].fillna(0).to_numpy(int)[self.rows] - 1

    def ours(self):
        found = {seed: gpulag.cluster(self.cube, seed=seed) for seed in self.seeds}
        tight = {
            seed: groups_of(self.labels(each, "tight_cluster")) for seed, each in found.items()
        }

        def on_most_genes(seed):
            rows = self.rows[np.random.default_rng(seed).random(len(self.rows)) > 0.01]
            names = [self.cube.genes[row] for row in rows]
            result = gpulag.cluster(self.cube, 2, genes=names, seed=seed)
            return groups_of(self.labels(result, "tight_cluster"))

        return {
            TIGHT: self.score(tight.get),
            "the same, from 99% of the genes": self.score(on_most_genes),
            "the same, less the largest": self.score(lambda seed: tight[seed][1:]),
            "broad clusters": self.score(
                lambda seed: groups_of(self.labels(found[seed], "cluster"))
            ),
        }

    def peers(self, k):
        peers, methods = Peers(self.conditions.means), {}
        for name, method in {
            "k-means": peers.k_means,
            "fuzzy c-means": peers.fuzzy_c_means,
            "FastICA": peers.fast_ica,
        }.items():
            methods[f"{name}, {USUAL_K}"] = partial(method, USUAL_K)
            methods[f"{name}, our number"] = partial(method, k)
        methods |= {
            "Leiden, resolution 1": partial(peers.leiden, 1.0),
            "Leiden, resolution 3": partial(peers.leiden, 3.0),
            "Leiden, our number": partial(peers.leiden, peers.leiden_resolution(k)),
            "WGCNA-style": lambda _: peers.wgcna(),
            "WGCNA-style, our number": lambda _: peers.wgcna(k),
        }
        return {name: self.score(method) for name, method in methods.items()}

    def weights(self):
        """Both kinds of cluster, with and without the replicates' errors, on all genes."""
        means, errors = self.conditions.means, self.conditions.errors

        def broad(data, seed):
            found = gpulag.cluster(data, USUAL_K, keep_unchanged=True, tight=False, seed=seed)
            labels = found.genes.cluster.fillna(0).to_numpy(int) - 1
            return groups_of(labels[self.rows] if data is self.cube else labels)

        def tight(values, seed):
            found = find_tight_clusters(NumpyBackend.open(), values, seed, replicated=True)
            return groups_of(found.label)

        weighted = (means - np.nanmean(means, axis=1, keepdims=True)) / errors
        return {
            f"broad, {USUAL_K}, weighted": self.score(partial(broad, self.cube)),
            f"broad, {USUAL_K}, equal weights": self.score(partial(broad, means)),
            "tight, weighted": self.score(partial(tight, weighted)),
            "tight, equal weights": self.score(partial(tight, means)),
        }


def print_table(title, scores):
    """`scores[set][method]`"""
    print_header(title, *scores, "stability", "GO terms, in sum", "clusters")
    for method in next(iter(scores.values())):
        regulons, stable, terms, counts = np.array([each[method] for each in scores.values()]).T
        stable_cells = ", ".join(f"{each:.2f}" for each in stable)
        counted = f"{counts.min():.0f} to {counts.max():.0f}"
        print_row(method, *regulons, stable_cells, f"{np.nansum(terms):.0f}", counted)


def print_lead(ours, peers):
    best = {name: np.max(list(each.values()), axis=0) for name, each in peers.items()}
    ratios = [ours[name][TIGHT].regulons / Scores(*best[name]).regulons for name in best]
    terms = np.nansum([Scores(*each).terms for each in best.values()])
    print(
        f"\nOver the best peer: {', '.join(f'{each:.2f}' for each in ratios)}; "
        f"{np.mean(ratios):.2f} on average. The best peers' GO terms sum to {terms:.0f}."
    )


def main(arguments):
    parser = argparse.ArgumentParser("python benchmarks cluster-real", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, required=True, help="a folder with the real data sets")
    add("--sets", nargs="+", choices=TRUTHS, default=list(TRUTHS)[:4], help="by default, four")
    add("--seeds", nargs="+", type=int, default=[0, 1, 2], help="two or more")
    add("--no-peers", action="store_true", help="score only `cluster`")
    add(
        "--weights", action="store_true", help="instead, compare weights where there are replicates"
    )
    options = parser.parse_args(arguments)
    if len(options.seeds) < 2:
        parser.error("stability takes two or more --seeds")
    sets = {name: DataSet(options.data, name, options.seeds) for name in options.sets}
    if options.weights:
        scores = {
            name: each.weights() for name, each in sets.items() if each.conditions.are_estimated
        }
        if not scores:
            parser.error("none of the --sets has replicates")
        print_table("weights", scores)
        return
    ours = {name: each.ours() for name, each in sets.items()}
    print_table("`cluster`", ours)
    if not options.no_peers:
        peers = {name: each.peers(round(ours[name][TIGHT].clusters)) for name, each in sets.items()}
        print_table("peer", peers)
        print_lead(ours, peers)
