"""Differences between whole columns: sequencing depth, and the offsets of array channels."""

import numpy as np

from gpulag.errors import InputError
from gpulag_backends import Array

_LEAST_SHARE_WITHOUT_ZEROS = 0.05
# As a standard deviation of natural logs. Replicates of normalised data differ by less.
_UNEQUAL_DEPTH = 0.15
_FEWEST_DF = 3
_FAR_BEYOND_REPLICATES = 5


def size_factors(counts: Array) -> tuple[Array, str]:
    """Each column's sequencing depth, and the name of the method that was used."""
    if (counts < 0).any():
        raise InputError("`transform` is counts, but the data has negative values")
    counted_at_all = (counts > 0).any(axis=0)
    usable = counts[:, counted_at_all]
    detected = (usable > 0).any(axis=1)
    logs, method = np.log(usable[detected & ~(usable == 0).any(axis=1)]), "the median of ratios"
    # One failed library leaves few genes without a zero, and their median means nothing.
    if len(logs) <= _LEAST_SHARE_WITHOUT_ZEROS * detected.sum() or np.isnan(logs).all(axis=0).any():
        logs = np.log(np.nansum(usable, axis=0, keepdims=True))
        method = "column totals, since nearly every gene has a zero (is a library almost empty?)"
    factors = np.ones(counts.shape[1])
    if logs.size:
        ratios = logs - np.nanmean(logs, axis=1, keepdims=True)
        factors[counted_at_all] = np.exp(np.nanmedian(ratios, axis=0))
    return factors, method


def replicates_differ_in_depth(abundances: Array, condition: Array) -> bool:
    """Whether values that are not whole numbers are, all the same, counts as sequenced."""
    if len(condition) - condition.max() - 1 < _FEWEST_DF:
        return False
    return _spreads(np.log(size_factors(abundances)[0]), condition)[1] > _UNEQUAL_DEPTH


def median_offsets(columns: Array, condition: Array) -> tuple[Array, bool]:
    """What to subtract from each column, and whether the conditions keep their own medians.

    They do if they differ far more than their replicates, as in a list of selected genes.
    """
    filled = ~np.isnan(columns).all(axis=0)
    medians = np.nanmedian(columns[:, filled], axis=0)
    group = np.unique(condition[filled], return_inverse=True)[1]
    between, within = _spreads(medians, group)
    is_biology = (
        len(group) - group.max() - 1 >= _FEWEST_DF and between > _FAR_BEYOND_REPLICATES * within
    )
    offsets = np.zeros(columns.shape[1])
    offsets[filled] = medians - (
        _means(medians, group)[group] if is_biology else np.median(medians)
    )
    return offsets, bool(is_biology)


def _means(values: Array, group: Array) -> Array:
    return np.bincount(group, values) / np.bincount(group)


def _spreads(values: Array, group: Array) -> tuple[float, float]:
    """Standard deviations between the groups, and within them."""
    means = _means(values, group)
    squares = np.sum((values - means[group]) ** 2)
    return float(means.std()), float(np.sqrt(squares / max(len(values) - len(means), 1)))
