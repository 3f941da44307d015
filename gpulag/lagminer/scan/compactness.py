"""Compactness pruning: drop the rows that cannot be in a cluster that meets the minimums.

A row says that a window is valid on one more sample. It needs `min_genes` rows in its group, as
many within epsilon of it, and enough other samples for the same window. Where samples are missing,
each removal can cause others, so the tests repeat.
"""

from typing import NamedTuple

from gpulag.lagminer import tuning
from gpulag.lagminer.rules.keys import Key, is_shared, number_shared, select
from gpulag.lagminer.rules.thresholds import Thresholds
from gpulag.lagminer.scan.sliding import slide
from gpulag_backends import Array, Backend


class Compact(NamedTuple):
    rows: Array
    """Positions of the surviving rows, in order."""
    group: Key
    bound: Array
    """For each group, a ceiling on the genes of any cluster in it."""


def prune(
    backend: Backend,
    group: Key,
    owner: Key,
    missing_samples: int,
    ranges: tuple[Array, Array],
    limits: Thresholds,
) -> Compact:
    """Prune coherent rows. Rows with one `owner` offer different samples to the same window."""
    rows = backend.arange(group.values.shape[0])
    low, high = ranges
    while True:
        before, keys = rows.shape[0], group.values
        if missing_samples > 1:
            owners = Key(backend.take(owner.values, rows), owner.size)
            enough = is_shared(backend, owners, missing_samples)
            rows, keys, low, high = select(backend, enough, rows, keys, low, high)
        group, populous = number_shared(backend, Key(keys, group.size), limits.min_genes)
        rows, keys, low, high = select(backend, populous, rows, group.values, low, high)
        dense, peaks = slide(backend, Key(keys, group.size), low, high, limits)
        (kept,) = backend.xp.nonzero(dense)
        if kept.shape[0] < rows.shape[0]:
            rows, keys = backend.take(rows, kept), backend.take(keys, kept)
        group = Key(keys, group.size)
        if missing_samples <= 1 or not 0 < rows.shape[0] <= tuning.WORTH_ANOTHER_ROUND * before:
            return Compact(rows, group, peaks)
        low, high = backend.take(low, kept), backend.take(high, kept)
