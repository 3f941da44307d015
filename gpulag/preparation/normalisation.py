"""Differences between whole columns: sequencing depth, and the offsets of arrays and channels."""

from typing import NamedTuple

import numpy as np

from gpulag.preparation import tuning
from gpulag.preparation.scale import evenly_spaced_genes
from gpulag.stats.means import mean_of_present
from gpulag_backends import Array

# For normal values: the standard deviation over the median deviation, and the standard error of
# a median over that of a mean.
_SD_PER_MAD, _MEDIAN_OVER_MEAN = 1.4826, 1.2533


class Levels(NamedTuple):
    """What the replicates show about the levels of whole columns."""

    replicate_offset: float = 0.0
    """The standard deviation of replicates' levels in log2 units, or 0 if noise explains it."""
    conditions_differ: bool = False
    """Whether the conditions' levels differ beyond their replicates'."""
    conditions_may_differ: bool = False
    """The same, on weaker evidence."""


def size_factors(linear: Array) -> tuple[Array, str]:
    """Each column's depth (Anders and Huber 2010), and the name of the method that was used."""
    counted_at_all = (linear > 0).any(axis=0)
    usable = linear[:, counted_at_all]
    detected = (usable > 0).any(axis=1)
    logs, method = np.log(usable[detected & ~(usable <= 0).any(axis=1)]), "the median of ratios"
    if (
        len(logs) <= tuning.LEAST_SHARE_WITHOUT_ZEROS * detected.sum()
        or np.isnan(logs).all(axis=0).any()
    ):
        logs = np.log(np.nansum(np.maximum(usable, 0), axis=0, keepdims=True))
        method = "column totals, since nearly every gene has a zero (is a library almost empty?)"
    factors = np.ones(linear.shape[1])
    if logs.size:
        factors[counted_at_all] = np.exp(column_offsets(logs))
    return factors, method


def least_levels(linear: Array) -> Array:
    """In log2 units. Depth moves both the typical gene and the total, and biology may move one."""
    linear = linear[:, (linear > 0).any(axis=0)]
    return min(np.log2(size_factors(linear)[0]), np.log2(np.nansum(linear, axis=0)), key=np.std)


def column_offsets(logs: Array) -> Array:
    """The median distance of each column from the genes' own means. An empty column has 0."""
    return _column_medians(logs - mean_of_present(logs, axis=1, keepdims=True))


def compare_levels(columns: Array, condition: Array, *, is_linear: bool) -> Levels:
    n_replicates = np.bincount(condition)
    if n_replicates.max() == 1:
        return Levels()
    logs = evenly_spaced_genes(columns)
    if is_linear:
        logs = np.log2(logs[~(logs <= 0).any(axis=1)])
    filled = ~np.isnan(logs).all(axis=0)
    logs, group = logs[:, filled], np.unique(condition[filled], return_inverse=True)[1]
    sizes = np.bincount(group)
    if not (df := len(group) - len(sizes)):
        return Levels()

    means = np.stack([mean_of_present(logs[:, group == at], 1) for at in range(len(sizes))], 1)
    residuals = (logs - means[:, group])[:, sizes[group] > 1]
    shifts = _column_medians(residuals)
    noise = _SD_PER_MAD * np.median(_column_medians(np.abs(residuals - shifts)))
    error = _MEDIAN_OVER_MEAN / np.sqrt(np.count_nonzero(~np.isnan(logs)) / len(group))
    least = noise * max(tuning.ERRORS_FOR_AN_OFFSET * error, tuning.LEAST_OFFSET)

    offsets = column_offsets(logs)
    levels = np.bincount(group, offsets) / sizes
    within = np.sum(shifts**2) / df
    between = sizes @ (levels - offsets.mean()) ** 2 / max(len(sizes) - 1, 1)
    is_offset = np.sqrt(np.mean(shifts**2)) > least
    p = _p_value(between, within, len(sizes) - 1, df)
    differ, may_differ = (p < limit for limit in tuning.P_FOR_BIOLOGY)
    if len(columns) >= tuning.FEWEST_GENES_IN_A_GENOME:
        differ &= bool(levels.var() > tuning.BIOLOGY_IN_A_GENOME**2 * within)
    return Levels(float(np.sqrt(within) * is_offset), differ, may_differ)


def _p_value(between: float, within: float, df_between: int, df_within: int) -> float:
    if between <= within or not df_between:
        return 1
    from scipy.special import fdtrc

    return float(fdtrc(df_between, df_within, between / within)) if within else 0


def _column_medians(values: Array) -> Array:
    columns = (column[~np.isnan(column)] for column in np.ascontiguousarray(values.T))
    return np.array([np.median(column) if len(column) else 0.0 for column in columns])
