"""The last check: a tight cluster has a profile of its own, and its members resemble it."""

from typing import NamedTuple

import numpy as np

from gpulag.icore.tight import tuning
from gpulag.stats.shared_shapes import unit
from gpulag_backends import Array


class TightClusters(NamedTuple):
    """On the host. The largest comes first."""

    label: Array
    """[gene]: its tight cluster, or -1."""
    gene_stability: Array
    """[gene]: the share of that cluster's runs in which it is a member, or NaN."""
    stability: Array
    """[cluster]: its mean Jaccard index with its match in each run."""
    correlation: Array
    """[cluster]: its members' median correlation with their mean profile."""

    @classmethod
    def none(cls, n_genes: int) -> "TightClusters":
        return cls(np.full(n_genes, -1), np.full(n_genes, np.nan), np.empty(0), np.empty(0))


def coherent(shapes: Array, label: Array, gene_stability: Array, stability: Array) -> TightClusters:
    """Weak genes gather in the graph whatever their shapes. Such groups are left out here."""
    groups = [np.flatnonzero(label == at) for at in range(len(stability))]
    sums = np.array([shapes[rows].sum(axis=0, dtype=np.float64) for rows in groups])
    members, correlations = [], []
    for at, rows in enumerate(groups):
        own = shapes[rows].astype(np.float64)
        r = np.vecdot(own, unit(sums[at] - own))
        elsewhere = (own @ unit(np.delete(sums, at, axis=0)).T).max(axis=1, initial=-1)
        is_like = r >= tuning.LEAST_CORRELATION
        is_kept = (
            is_like.sum() >= tuning.FEWEST_GENES
            and np.median(r) >= tuning.LEAST_MEDIAN_CORRELATION
            and np.mean(r >= elsewhere) >= tuning.LEAST_AT_HOME
        )
        members.append(rows[is_like & is_kept])
        correlations.append(min(np.median(r[is_like]), 1) if is_kept else 0)
    sizes = np.array([len(each) for each in members])
    kept = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    label = np.full(len(label), -1)
    for number, at in enumerate(kept):
        label[members[at]] = number
    gene_stability = np.where(label >= 0, gene_stability, np.nan)
    return TightClusters(label, gene_stability, stability[kept], np.array(correlations)[kept])
