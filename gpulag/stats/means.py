"""Averages of data with gaps."""

from collections.abc import Iterator

import numpy as np

from gpulag_backends import Array, NumpyBackend

# Past this, `np.sort` is faster than exchanging neighbours across whole arrays.
_MOST_SORTED_BY_EXCHANGE = 6
_BYTES_PER_VALUE = 32


def mean_of_present(values: Array, axis: int, *, keepdims: bool = False) -> Array:
    """The mean of the values that are not NaN. Where there are none it is NaN, with no warning."""
    present = ~np.isnan(values)
    if present.all():
        return values.mean(axis=axis, keepdims=keepdims)
    counts = np.count_nonzero(present, axis=axis, keepdims=keepdims)
    sums = np.where(present, values, 0).sum(axis=axis, keepdims=keepdims)
    return sums / np.where(counts > 0, counts, np.nan)


def replicate_means(columns: Array, condition: Array, n_conditions: int) -> Array:
    """[gene, condition]: the mean of the replicates that are present, or NaN."""
    means = np.full((len(columns), n_conditions), np.nan)
    for cells, replicates in sorted_replicates(columns, condition):
        # Measured from the lowest, so that equal replicates have exactly their own mean.
        means[cells] = replicates[0] + mean_of_present(replicates - replicates[0], axis=0)
    return means


def sorted_replicates(
    columns: Array, condition: Array
) -> Iterator[tuple[tuple[slice, Array], Array]]:
    """Blocks of `[gene, condition]`, each with its values as `[replicate, gene, condition]`.

    They are sorted, with NaN last, so that rounding does not depend on the order of the columns.
    """
    order, sizes = np.argsort(condition, kind="stable"), np.bincount(condition)
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes[sizes > 0]):
        alike = np.flatnonzero(sizes == size)
        positions = order[starts[alike] + np.arange(size)[:, None]]
        for genes in NumpyBackend.open(1).tiles(len(columns), _BYTES_PER_VALUE * positions.size):
            yield (genes, alike), _sorted(columns[genes].T[positions]).swapaxes(1, 2)


def _sorted(rows: Array) -> Array:
    if len(rows) > _MOST_SORTED_BY_EXCHANGE:
        return np.sort(rows, axis=0)
    for last in range(1, len(rows)):
        for at in range(last, 0, -1):
            lower = np.fmin(rows[at - 1], rows[at])
            np.maximum(rows[at - 1], rows[at], out=rows[at])
            rows[at - 1] = lower
    return rows
