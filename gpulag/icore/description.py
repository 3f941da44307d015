"""Each gene's row in genes.tsv: its fit, how firmly it belongs, or why it was set aside."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gpulag.icore.assignment import Assignment
from gpulag.icore.changing import Q_COLUMNS
from gpulag.icore.partition import Partition
from gpulag.icore.tight.coherence import TightClusters
from gpulag.preparation.genes import CONSTANT, TOO_FEW
from gpulag.preparation.prepare import Prepared
from gpulag.results.clustering import Clustering, cluster_numbers, tabulate_partition
from gpulag.stats.fit import FEWEST_CONDITIONS
from gpulag_backends import Array

# Distances are not known more closely than this share of a gene's variation.
_ROUNDING = 1e-12


def describe(
    prepared: Prepared, found: Partition | None, tight: TightClusters | None
) -> Clustering:
    """`found` is None if no gene is left to cluster. `tight` is of the genes that it placed."""
    cube, rows, conditions = prepared.cube, prepared.rows, prepared.conditions
    if found is None:
        no_labels, no_figures = np.empty(0, dtype=np.int64), np.empty(0)
        nothing = Assignment(no_labels, no_labels, *[no_figures] * 7)
        found = Partition(np.empty((0, len(conditions.names))), nothing, 0, 0, True)
    fit = found.genes

    def for_all_genes(values: Array, otherwise: float = np.nan, at: Array = rows) -> Array:
        column = np.full(len(cube.genes), otherwise, dtype=values.dtype)
        column[at] = values
        return column

    notes = prepared.reasons.copy()
    lost = fit.label < 0
    notes[rows[lost]] = np.where(fit.observed[lost] < FEWEST_CONDITIONS, TOO_FEW, CONSTANT)
    next_label = np.where(fit.next_label < found.n_filled, fit.next_label, -1)
    columns = {
        "scale": for_all_genes(fit.scale),
        "shift": for_all_genes(fit.shift),
        "distance": for_all_genes(fit.distance),
        "note": pd.Series(notes, dtype=str),
        "correlation": for_all_genes(fit.correlation),
        "next_cluster": cluster_numbers(for_all_genes(next_label, -1)),
        "margin": for_all_genes(_margins(fit, found.n_filled, conditions.are_estimated)),
    }
    columns |= {name: prepared.q_values.get(name, np.nan) for name in Q_COLUMNS}
    in_tight = tight or TightClusters.none(int(np.sum(~lost)))
    columns["tight_cluster"] = cluster_numbers(for_all_genes(in_tight.label, -1, rows[~lost]))
    columns["stability"] = for_all_genes(in_tight.gene_stability, np.nan, rows[~lost])
    labels, profiles = for_all_genes(fit.label, -1), found.profiles[: found.n_filled]
    result = tabulate_partition(cube.genes, conditions.names, labels, profiles, columns)
    if tight is None:
        return result
    return replace(result, tight_clusters=_tight_table(tight, fit.label[~lost], found.n_filled))


def _tight_table(tight: TightClusters, broad: Array, n_broad: int) -> pd.DataFrame:
    shared = np.zeros((len(tight.stability), max(n_broad, 1)), dtype=np.int64)
    placed = tight.label >= 0
    np.add.at(shared, (tight.label[placed], broad[placed]), 1)
    return pd.DataFrame(
        {
            "tight_cluster": np.arange(1, len(shared) + 1),
            "n_genes": shared.sum(axis=1),
            "stability": tight.stability,
            "cluster": shared.argmax(axis=1) + 1,
            "correlation": tight.correlation,
        }
    )


def _margins(fit: Assignment, n_clusters: int, is_calibrated: bool) -> Array:
    """How much worse the next best profile or a flat line fits, over the residual variance.

    That variance is the mean of the gene's own and the typical gene's. So a gene that fits nothing
    well has a small margin, and so has one that fits by luck.
    """
    if not n_clusters:
        return fit.distance
    variances = fit.distance / np.maximum(fit.observed - 2, 1)
    variances = (variances + np.nanmedian(variances)) / 2 + _ROUNDING * fit.flat_distance
    if is_calibrated:
        variances = np.maximum(variances, 1)
    # A flat gene has every profile to choose from, and the best of them fits a little by chance.
    over_flat = (fit.flat_distance - fit.distance) / variances - 2 * np.log(n_clusters)
    return np.maximum(np.minimum((fit.next_distance - fit.distance) / variances, over_flat), 0)
