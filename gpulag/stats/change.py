"""Whether a gene changes, by moderated F-tests between nested linear models (Smyth 2004)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gpulag.stats.moderation import fit_prior, moderate
from gpulag.stats.shared_shapes import centre, relative_weights
from gpulag_backends import Array

# Designs hold small whole numbers, so anything less is rounding error.
_ZERO = 1e-9
_VALUES_AT_ONCE = 500_000
_WEIGHT_ROUNDS = 3
_GENES_FOR_WEIGHTS = 4000


class ChangeTests(NamedTuple):
    """A p-value for each gene: NaN where the design, or the gene's gaps, leave nothing to test."""

    overall: Array
    """Any difference between conditions."""
    change: Array
    """Over time in some sample or, with one time, between the samples."""
    differs: Array
    """Between samples, in level or course."""
    interaction: Array
    """Between samples, in course alone."""


class _Fit(NamedTuple):
    squares: Array
    """[gene]: the weighted sum of squared residuals."""
    df: Array


def f_tests(
    columns: Array,
    sample: Array,
    time: Array,
    factors: Mapping[str, Sequence[str]] | None = None,
    *,
    weights: Array | None = None,
) -> ChangeTests | None:
    """Test `columns[gene, column]`, with NaN for gaps. None if no replicates differ.

    `sample` and `time` number each column, and `factors` give each column's level of an effect to
    allow for, such as its batch. Variances are shrunk towards their trend with the gene's mean.
    By default the columns' `weights` follow how noisy each condition is over all genes.
    """
    from scipy.special import fdtrc

    samples, times = _indicators(sample), _indicators(time)
    conditions = _indicators(sample * (time.max() + 1) + time)
    if conditions.shape[1] == len(sample):
        return None
    nuisance = np.hstack([samples[:, :0], *map(_indicators, (factors or {}).values())])
    present = ~np.isnan(columns)
    level = np.where(present, columns, 0).sum(axis=1) / np.maximum(present.sum(axis=1), 1)
    values = np.where(present, columns - level[:, None], 0)
    if weights is None:
        some = slice(None, None, -(-len(values) // _GENES_FOR_WEIGHTS))
        weights = _condition_weights(values[some], present[some], level[some], conditions, nuisance)

    def fit(groups: Array, *more: Array) -> _Fit:
        return _fit(values, present, weights, groups, np.hstack([nuisance, *more]))

    full = fit(conditions)
    if not ((full.df > 0) & (full.squares > 0)).any():
        return None
    variances = full.squares / np.maximum(full.df, 1)
    prior = fit_prior(variances, full.df, level)
    share = full.df / (full.df + prior.df)
    variances = share * variances + (1 - share) * prior.variance
    total_df = np.minimum(full.df + prior.df, full.df.sum())

    def against(reduced: _Fit) -> Array:
        df = reduced.df - full.df
        ratio = np.maximum(reduced.squares - full.squares, 0) / np.maximum(df, 1) / variances
        return np.where(df > 0, fdtrc(np.maximum(df, 1), total_df, ratio), np.nan)

    overall, untested = against(fit(np.ones((len(sample), 1)))), np.full(len(values), np.nan)
    if samples.shape[1] == 1:
        return ChangeTests(overall, overall, untested, untested)
    if times.shape[1] == 1:
        return ChangeTests(overall, overall, overall, untested)
    fewer, more = sorted([samples, times], key=lambda each: each.shape[1])
    return ChangeTests(overall, *map(against, (fit(samples), fit(times), fit(more, fewer))))


def chi_squared_test(means: Array, errors: Array) -> Array:
    """The p-value of a flat line through `means[gene, condition]`, whose errors are known."""
    from scipy.special import chdtrc

    smallest = np.nanmin(np.where(np.isfinite(means), errors, np.inf), axis=1)
    weights = relative_weights(means, errors, smallest[:, None])
    with np.errstate(over="ignore"):
        squares = np.vecdot(weights, (centre(means, weights) / smallest[:, None]) ** 2)
    return chdtrc(np.maximum(np.count_nonzero(weights, axis=1) - 1, 1), squares)


def _indicators(labels: Sequence[str] | Array) -> Array:
    """[column, level]"""
    return (np.asarray(labels)[:, None] == np.unique(labels)).astype(float)


def _condition_weights(
    values: Array, present: Array, level: Array, conditions: Array, nuisance: Array
) -> Array:
    """For each column. Without them, one noisy condition would pass for a change in many genes."""
    weights = np.ones(conditions.shape[1])
    residuals, df = _residuals(values, present, np.ones(len(conditions)), conditions, nuisance)
    squares = residuals**2 @ conditions
    used = (df > 0) & (squares.sum(axis=1) > _ZERO**2 * (values**2).sum(axis=1))
    if not used.any():
        return conditions @ weights
    squares, df, level = squares[used], df[used], level[used]
    spare = np.maximum(present[used] @ conditions - 1, 0)
    pooled_df = np.rint((df / spare.sum(axis=1)) @ spare).astype(np.int64)
    if not pooled_df.any():
        return conditions @ weights
    for _ in range(_WEIGHT_ROUNDS):
        variances = moderate(squares @ weights / df, df, level)
        weights = 1 / moderate((1 / variances) @ squares / np.maximum(pooled_df, 1), pooled_df)
        weights /= weights.mean()
    return conditions @ weights


def _fit(values: Array, present: Array, weights: Array, groups: Array, levels: Array) -> _Fit:
    step = max(1, _VALUES_AT_ONCE // (values.shape[1] * (1 + levels.shape[1])))
    squares, df = np.empty(len(values)), np.empty(len(values), dtype=np.int64)
    for start in range(0, len(values), step):
        rows = slice(start, start + step)
        residuals, df[rows] = _residuals(values[rows], present[rows], weights, groups, levels)
        squares[rows] = (residuals * residuals) @ weights
    squares[squares < _ZERO**2 * ((values * values) @ weights)] = 0
    return _Fit(squares, df)


def _residuals(
    values: Array, present: Array, weights: Array, groups: Array, levels: Array
) -> tuple[Array, Array]:
    """Of a fit of one mean for each group plus an effect for each level; and their df.

    The groups are projected out first, which leaves small equations, one for each pattern of gaps.
    """
    totals = present @ (weights[:, None] * groups)
    means = values @ (weights[:, None] * groups) / np.where(totals > 0, totals, 1)
    residuals = (values - means @ groups.T) * present
    df = present.sum(axis=1) - np.count_nonzero(totals, axis=1)
    if not levels.shape[1]:
        return residuals, df
    packed = np.ascontiguousarray(np.packbits(present, axis=1))
    _, firsts, pattern = np.unique(
        packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True
    )
    counted = (present[firsts] * weights)[..., None]
    averages = groups.T @ (counted * levels) / np.where(totals > 0, totals, 1)[firsts, :, None]
    within = (levels - groups @ averages) * present[firsts, :, None]
    sizes, axes = np.linalg.eigh(within.mT @ (counted * within))
    known = sizes > _ZERO
    bases = within @ (axes / np.sqrt(np.where(known, sizes, np.inf))[:, None, :])
    if len(firsts) == 1:
        fitted = (residuals * weights) @ bases[0] @ bases[0].T
    else:
        own = bases[pattern]
        fitted = ((residuals * weights)[:, None, :] @ own @ own.mT)[:, 0, :]
    return residuals - fitted, df - known.sum(axis=1)[pattern]
