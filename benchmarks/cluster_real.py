"""`cluster` and its peers on real data, against known regulons and functional terms."""

import argparse
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import gpulag
from cluster_peers import Peers, groups_of
from gpulag.icore.tight.find import find_tight_clusters
from gpulag.preparation.choice import StepRequest
from gpulag.preparation.prepare import NEEDS, prepare
from gpulag.preparation.roles import RoleRequest
from gpulag_backends import NumpyBackend
from inputs import real
from known_sets import KnownSets, as_matrix, stability
from measuring import print_header, print_row

YEAST = ["truth/yeast_macisaac.gmt", "truth/yeast_yeastract.gmt"], "yeast_go_slim.gmt"
HUMAN = ["truth/human_collectri.gmt"], "truth/human_hallmark.gmt"
MOUSE = ["truth/mouse_collectri.gmt"], "truth/mouse_hallmark.gmt"
# name: (the files of regulons, the file of functional terms)
TRUTHS = {
    "stress": YEAST,
    "cell_cycle": YEAST,
    "kelliher": YEAST,
    "fission": (["truth/pombe_go.gmt"], None),
    "staph": (["truth/staph_regprecise.gmt"], None),
    "sporulation": (["truth/bsub_subtiwiki.tsv.gz"], None),
    "ecoli": (["truth/ecoli_regulondb.tsv.gz"], None),
    "dex": HUMAN,
    "dex_counts": HUMAN,
    "tcells": HUMAN,
    "lps": MOUSE,
    "liver": MOUSE,
}
CONTROLS = {"tcells": "ctr"}
TIGHT, USUAL_K = "tight clusters", 30
# The WGCNA-style peer holds several matrices of genes by genes.
MOST_GENES_FOR_WGCNA = 10_000


class Scores(NamedTuple):
    """Over the seeds: the highest `largest`, and the means of the others."""

    regulons: float
    enriched: float
    terms: float
    stability: float
    clusters: float
    largest: float


TITLES = (
    "regulon score",
    "enriched regulons",
    "enriched terms",
    "stability",
    "clusters",
    "share in the largest",
)


class DataSet:
    def __init__(self, folder, name, seeds):
        source, (regulons, terms) = real(folder, name), TRUTHS[name]
        self.cube, self.seeds = (
            gpulag.read_cube(source.data, **source.options, aligned=False),
            seeds,
        )
        control = CONTROLS.get(name)
        self.cluster = partial(gpulag.cluster, control=control)
        prepared = prepare(
            self.cube, StepRequest(), NEEDS["cluster"], roles=RoleRequest.of(control)
        )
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
            np.mean([sum(known.terms_enriched(run) for known in self.regulons) for run in runs]),
            np.mean([self.terms.terms_enriched(run) for run in runs]) if self.terms else np.nan,
            stability(runs),
            np.mean([len(run) for run in runs]),
            max(run.sum(axis=1).max(initial=0) / max(run.sum(), 1) for run in runs),
        )

    def labels(self, result, column):
        return result.genes[column].fillna(0).to_numpy(int)[self.rows] - 1

    def ours(self):
        found = {seed: self.cluster(self.cube, seed=seed) for seed in self.seeds}
        tight = {
            seed: groups_of(self.labels(each, "tight_cluster")) for seed, each in found.items()
        }

        def on_most_genes(seed):
            rows = self.rows[np.random.default_rng(seed).random(len(self.rows)) > 0.01]
            names = [self.cube.genes[row] for row in rows]
            result = self.cluster(self.cube, 2, genes=names, seed=seed)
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
        }
        if len(self.rows) <= MOST_GENES_FOR_WGCNA:
            methods["WGCNA-style"] = lambda _: peers.wgcna()
            methods["WGCNA-style, our number"] = lambda _: peers.wgcna(k)
        return {name: self.score(method) for name, method in methods.items()}

    def weights(self):
        """Both kinds of cluster, with and without the replicates' errors, on all genes."""
        means, errors = self.conditions.means, self.conditions.errors

        def broad(data, seed):
            cluster = self.cluster if data is self.cube else gpulag.cluster
            found = cluster(data, USUAL_K, keep_unchanged=True, tight=False, seed=seed)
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


def print_table(name, scores):
    print_header(name, *TITLES)
    for method, each in scores.items():
        print_row(method, *("" if np.isnan(figure) else float(figure) for figure in each))


def print_leads(scores):
    """`scores[set]` holds ours and the peers'. The best peer is chosen for each measure."""
    print_header(
        "set",
        "regulon score: tight, k-means, best peer",
        "enriched regulons: the same",
        "enriched terms: the same",
    )
    for name, (ours, peers) in scores.items():
        k_means = [each for method, each in peers.items() if method.startswith("k-means")]
        rows = ours[TIGHT], np.max(k_means, axis=0), np.max(list(peers.values()), axis=0)
        cells = (
            "" if np.isnan(figures).any() else ", ".join(f"{each:.{digits}f}" for each in figures)
            for figures, digits in zip(np.transpose(rows)[:3], (2, 1, 1), strict=True)
        )
        print_row(name, *cells)


def main(arguments):
    parser = argparse.ArgumentParser("python benchmarks cluster-real", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, required=True, help="a folder with the real data sets")
    add("--sets", nargs="+", choices=TRUTHS, default=list(TRUTHS), help="by default, all")
    add("--seeds", nargs="+", type=int, default=[0, 1, 2], help="two or more")
    add("--no-peers", action="store_true", help="score only `cluster`")
    add(
        "--weights", action="store_true", help="instead, compare weights where there are replicates"
    )
    options = parser.parse_args(arguments)
    if len(options.seeds) < 2:
        parser.error("stability takes two or more --seeds")
    scores = {}
    for name in options.sets:
        data = DataSet(options.data, name, options.seeds)
        if not options.weights:
            ours = data.ours()
            peers = {} if options.no_peers else data.peers(round(ours[TIGHT].clusters))
            print_table(name, ours | peers)
            scores[name] = ours, peers
        elif data.conditions.are_estimated:
            print_table(name, data.weights())
        else:
            print(f"\n{name} has no replicates to give weights.")
    if scores and not options.no_peers:
        print_leads(scores)
