"""How well one set of time-lagged clusters matches another."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gpulag.results.lagged import Result, split_samples
from gpulag.wording import counted
from gpulag_backends import Array

_PAIRS_AT_ONCE = 1_000_000


class Overlap(NamedTuple):
    """Recovery averages each true cluster's best F1 score, and relevance each found cluster's."""

    gene_recovery: float
    gene_relevance: float
    cell_recovery: float
    cell_relevance: float
    n_found: int
    n_true: int

    def summary(self) -> str:
        return (
            f"{counted(self.n_found, 'cluster')} against {self.n_true:,} taken as the truth.\n"
            f"Genes: recovery {self.gene_recovery:.4f}, relevance {self.gene_relevance:.4f}\n"
            f"Cells: recovery {self.cell_recovery:.4f}, relevance {self.cell_relevance:.4f}"
        )


def overlap(found: Result, truth: Result) -> Overlap:
    sides = found, truth
    names = [list(map(split_samples, each.clusters.samples)) for each in sides]
    known = sorted({name for side in names for samples in side for name in samples})
    has_sample = [np.array([np.isin(known, each) for each in side]) for side in names]
    ours, theirs = _members(found, truth)
    sizes = [each.clusters.n_genes.to_numpy() for each in sides]
    cells = [
        n * (each.clusters.n_samples * each.clusters.length).to_numpy()
        for n, each in zip(sizes, sides, strict=True)
    ]

    best = [np.zeros((2, len(each))) for each in sizes]
    load = ours.gene.map(theirs.gene.value_counts()).fillna(0).groupby(ours.position).sum().cumsum()
    for _, batch in ours.groupby(ours.position.map(load // _PAIRS_AT_ONCE)):
        pairs = batch.merge(theirs, on="gene")
        if pairs.empty:
            continue
        pairs["times"] = np.maximum(
            np.minimum(pairs.stop_x, pairs.stop_y) - np.maximum(pairs.start_x, pairs.start_y), 0
        )
        shared = pairs.groupby(["position_x", "position_y"]).times.agg(["size", "sum"])
        a, b = (shared.index.get_level_values(level).to_numpy() for level in (0, 1))
        n_samples = (has_sample[0][a] & has_sample[1][b]).sum(axis=1)
        by_gene = 2 * shared["size"].to_numpy() / (sizes[0][a] + sizes[1][b])
        by_cell = 2 * shared["sum"].to_numpy() * n_samples / (cells[0][a] + cells[1][b])
        for scores, positions in zip(best, (a, b), strict=True):
            np.maximum.at(scores[0], positions, by_gene)
            np.maximum.at(scores[1], positions, by_cell)
    # With nothing on one side, the other is matched only if it is empty too.
    both_empty = float(not len(sizes[0]) and not len(sizes[1]))
    relevance, recovery = (
        each.mean(axis=1).tolist() if each.size else [both_empty] * 2 for each in best
    )
    return Overlap(
        recovery[0], relevance[0], recovery[1], relevance[1], len(sizes[0]), len(sizes[1])
    )


def _members(*sides: Result) -> list[pd.DataFrame]:
    """Genes go by name, and also by row where a name stands for several."""
    rows = [each.members.groupby("gene").row.nunique() for each in sides]
    repeated = {gene for counts in rows for gene in counts.index[counts > 1]}
    tables = []
    for result in sides:
        members = result.members
        position: Array = pd.Index(result.clusters.cluster).get_indexer(pd.Index(members.cluster))
        gene = members.gene.where(
            ~members.gene.isin(repeated), members.gene + "\n" + members.row.astype(str)
        )
        stop = members.start + result.clusters.length.to_numpy()[position]
        tables.append(
            pd.DataFrame({"position": position, "gene": gene, "start": members.start, "stop": stop})
        )
    return tables
