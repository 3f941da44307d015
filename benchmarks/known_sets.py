"""Scores of gene sets against known ones. Sets are boolean matrices [set, gene name]."""

from functools import cached_property
from itertools import permutations

import numpy as np
import pandas as pd
from scipy import sparse, stats

FEWEST_GENES, MOST_KNOWN_GENES = 5, 500
SHUFFLES = 5


def as_matrix(sets, genes):
    """From collections of names. `genes` holds every name of the table."""
    names = pd.Index(genes).unique()
    return large_enough(np.array([names.isin(each) for each in sets], bool).reshape(-1, len(names)))


def large_enough(sets):
    return sets[sets.sum(axis=1) >= FEWEST_GENES]


def read_sets(path):
    """From a GMT file, or a table with the columns `regulator` and `target`."""
    if path.suffix == ".gmt":
        return [line.split("\t")[2:] for line in path.read_text().splitlines()]
    return [targets for _, targets in pd.read_csv(path, sep="\t").groupby("regulator").target]


class KnownSets:
    """A file's distinct sets that have 5 to 500 of the table's genes."""

    def __init__(self, path, genes):
        sets = as_matrix(read_sets(path), genes)
        self.sets = np.unique(sets[sets.sum(axis=1) <= MOST_KNOWN_GENES], axis=0)
        self.is_known = self.sets.any(axis=0)

    @cached_property
    def chance(self):
        known, rng = self.sets[:, self.is_known], np.random.default_rng(0)
        shuffled = (rng.permutation(known, axis=1) for _ in range(SHUFFLES))
        return np.mean([four_scores(each, known) for each in shuffled], axis=0)

    def regulon_score(self, found):
        """F1rprr (Saelens, Cannoodt and Saeys 2018), as a multiple of chance."""
        found = large_enough(found[:, self.is_known])
        if not len(found):
            return 0.0
        return stats.hmean(four_scores(found, self.sets[:, self.is_known]) / self.chance)

    def terms_enriched(self, found):
        """The sets that some cluster is enriched for, at a Bonferroni 0.05 over all pairs."""
        both, total = overlaps(found, self.sets), found.shape[1]
        sizes, term_sizes = found.sum(axis=1), self.sets.sum(axis=1)
        row, term = np.nonzero((both >= 2) & (both * total > 1.2 * np.outer(sizes, term_sizes)))
        p_values = stats.hypergeom.sf(both[row, term] - 1, total, term_sizes[term], sizes[row])
        return len(np.unique(term[p_values * both.size < 0.05]))


def four_scores(found, known):
    """Recovery and relevance, which match whole sets; recall and precision, which match pairs."""
    similarity = jaccard(known, found)
    best = similarity.max(axis=1), similarity.max(axis=0)
    sides = [sparse.csr_array(each.astype(np.float32)) for each in (known, found)]
    together = [each.T @ each for each in sides]
    on_both = together[0].minimum(together[1])
    by_pairs = []
    for side, times, quality in zip(sides, together, best, strict=True):
        credit = (side.T @ (side * quality[:, None])) * on_both * times.power(-2)
        by_pairs.append(np.mean(credit.sum(axis=1) / np.maximum((times > 0).sum(axis=1), 1)))
    return np.array([best[0].mean(), best[1].mean(), *by_pairs])


def stability(runs):
    """Each set's best Jaccard index in each other run, averaged."""
    if not all(map(len, runs)):
        return 0.0
    return np.concatenate([jaccard(a, b).max(axis=1) for a, b in permutations(runs, 2)]).mean()


def overlaps(first, second):
    return first.astype(np.float32) @ second.astype(np.float32).T


def jaccard(first, second):
    both = overlaps(first, second)
    return both / (first.sum(axis=1)[:, None] + second.sum(axis=1) - both)
