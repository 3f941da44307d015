"""Each gene's curve, as a level plus a shape, with the spread of its replicates."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gpulag.preparation.measured import Measured
from gpulag.report.layout import Layout
from gpulag.stats.means import mean_of_present
from gpulag_backends import Array

_SHARE_HIDDEN = 0.25


@dataclass(frozen=True, eq=False)
class Shapes:
    """A gene's means are `levels[gene, block] + heights[gene] * means[gene]`."""

    levels: Array
    heights: Array
    means: Array
    """From -1 to 1."""
    spreads: Array | None
    """The standard deviation of the replicates, on the scale of `means`."""
    columns: Array
    """[gene, column]: the replicates themselves, likewise."""
    block: Array
    condition_of_column: Array

    @classmethod
    def of(cls, measured: Measured, layout: Layout, lagged_rows: Array) -> Self:
        """`lagged_rows` are the genes that a model fitted with a level for each sample."""
        columns, condition = measured.adjusted_columns(), measured.cube.condition_of_column
        means, blocks = (
            _over_replicates(columns, condition),
            [each.conditions for each in layout.series],
        )
        if not _levels_hide_changes(means[lagged_rows], blocks):
            blocks = [np.concatenate(blocks)]
        block = np.repeat(np.arange(len(blocks)), [len(each) for each in blocks])
        levels = np.column_stack([mean_of_present(means[:, each], axis=1) for each in blocks])
        heights = np.fmax.reduce(np.abs(means - levels[:, block]), axis=1)
        heights = np.where(heights > 0, heights, 1)
        columns = (columns - levels[:, block[condition]]) / heights[:, None]
        return cls(levels, heights, *mean_and_spread(columns, condition), columns, block, condition)


def _levels_hide_changes(means: Array, blocks: list[Array]) -> bool:
    """Whether many of these genes differ more between samples than over time, as in organs.

    If not, one level is truer: a strain that never responds would else seem to start higher.
    """
    if not len(means):
        return False
    levels = np.column_stack([mean_of_present(means[:, each], axis=1) for each in blocks])
    changes = np.fmax.reduce([_ranges(means[:, each]) for each in blocks])
    return bool(np.mean(_ranges(levels) > changes) > _SHARE_HIDDEN)


def _ranges(values: Array) -> Array:
    return np.fmax.reduce(values, axis=1) - np.fmin.reduce(values, axis=1)


def mean_and_spread(columns: Array, condition: Array) -> tuple[Array, Array | None]:
    """Of each condition's replicates. The spread is None if no condition has any."""
    means = _over_replicates(columns, condition)
    if means.shape == columns.shape:
        return means, None
    counts = _sums(~np.isnan(columns), condition)
    squares = _sums(np.nan_to_num(columns - means[:, condition]) ** 2, condition)
    return means, np.sqrt(squares / np.where(counts > 1, counts - 1, np.nan))


def _over_replicates(columns: Array, condition: Array) -> Array:
    if condition.max() + 1 == len(condition):
        return columns[:, np.argsort(condition)]
    counts = _sums(~np.isnan(columns), condition)
    return _sums(np.nan_to_num(columns), condition) / np.where(counts > 0, counts, np.nan)


def _sums(columns: Array, condition: Array) -> Array:
    order = np.argsort(condition, kind="stable")
    firsts = np.flatnonzero(np.diff(condition[order], prepend=-1))
    return np.add.reduceat(columns[:, order], firsts, axis=1, dtype=float)
