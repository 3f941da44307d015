"""Each gene's row in genes.tsv: its fit, how firmly it belongs, or why it was set aside."""

import numpy as np
import pandas as pd

from gpulag.icore.assignment import Assignment
from gpulag.icore.partition import Partition
from gpulag.preparation.genes import CONSTANT, TOO_FEW
from gpulag.preparation.prepare import Prepared
from gpulag.results.clustering import Clustering, cluster_numbers, tabulate_partition
from gpulag.stats.fit import FEWEST_CONDITIONS
from gpulag_backends import Array

# Distances are not known more closely than this share of a gene's variation.
_ROUNDING = 1e-12


def describe(prepared: Prepared, found: Partition) -> Clustering:
    cube, rows, conditions, fit = prepared.cube, prepared.rows, prepared.conditions, found.genes

    def for_all_genes(values: Array, otherwise: float = np.nan) -> Array:
        column = np.full(len(cube.genes), otherwise, dtype=values.dtype)
        column[rows] = values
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
    labels, profiles = for_all_genes(fit.label, -1), found.profiles[: found.n_filled]
    return tabulate_partition(cube.genes, conditions.names, labels, profiles, columns)


def _margins(fit: Assignment, n_clusters: int, is_calibrated: bool) -> Array:
    """How much worse the next best profile or a flat line fits, over the residual variance.

    That variance is the mean of the gene's own and the typical gene's. So a gene that fits nothing
    well has a small margin, and so has one that fits by luck.
    """
    variances = fit.distance / np.maximum(fit.observed - 2, 1)
    variances = (variances + np.nanmedian(variances)) / 2 + _ROUNDING * fit.flat_distance
    if is_calibrated:
        variances = np.maximum(variances, 1)
    # A flat gene has every profile to choose from, and the best of them fits a little by chance.
    over_flat = (fit.flat_distance - fit.distance) / variances - 2 * np.log(n_clusters)
    return np.maximum(np.minimum((fit.next_distance - fit.distance) / variances, over_flat), 0)
