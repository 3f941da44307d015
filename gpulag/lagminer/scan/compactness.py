"""Compactness pruning: drop the rows that cannot be in a cluster that meets the minimums.

A row says that a window is valid on one more sample. It needs `min_genes` rows in its group, as
many within epsilon of it, and enough other samples for the same window. Each removal can cause
others, so the tests repeat.
"""

from typing import NamedTuple

from gpulag.lagminer import tuning
from gpulag.lagminer.rules.keys import Key, is_shared, renumber, select
from gpulag.lagminer.rules.thresholds import Thresholds
from gpulag.lagminer.scan.sliding import slide
from gpulag_backends import Array, Backend


class Compact(NamedTuple):
    rows: Array
    """Positions of the surviving rows, in order."""
    group: Key
    bound: Array
    """For each surviving row, a ceiling on the genes of any cluster in its group."""


def offering_enough(backend: Backend, rows: Array, owner: Key, missing_samples: int) -> Array:
    """Those of `rows` whose owner has a row for each sample that it still needs."""
    if missing_samples > 1:
        owners = Key(backend.xp.take(owner.values, rows), owner.size)
        (rows,) = select(backend, is_shared(backend, owners, missing_samples), rows)
    return rows


def prune(
    backend: Backend,
    group: Key,
    owner: Key,
    missing_samples: int,
    ranges: tuple[Array, Array],
    limits: Thresholds,
) -> Compact:
    """Prune coherent rows. Rows with one `owner` offer different samples to the same window."""
    xp = backend.xp
    rows = backend.arange(group.values.shape[0])
    while True:
        before = rows.shape[0]
        rows = offering_enough(backend, rows, owner, missing_samples)
        keys = xp.take(group.values, rows)
        populous = is_shared(backend, Key(keys, group.size), limits.min_genes)
        rows, keys = select(backend, populous, rows, keys)
        kept = renumber(backend, Key(keys, group.size))
        low, high = (xp.take(ends, rows) for ends in ranges)
        dense, peaks = slide(backend, kept, low, high, limits)
        rows, numbers = select(backend, dense, rows, kept.values)
        if rows.shape[0] == 0 or rows.shape[0] > tuning.WORTH_ANOTHER_ROUND * before:
            return Compact(rows, Key(numbers, kept.size), xp.take(peaks, numbers))
