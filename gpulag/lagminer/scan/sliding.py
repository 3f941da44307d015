"""The paper's 1D window sliding, for all groups at once.

A window with ratios from `low` to `high` fits every interval of width epsilon that begins between
`high - epsilon` and `low`. Counting windows over those beginnings, in bins, gives an upper bound
on the size of any cluster that holds the window.
"""

from gpulag.lagminer.rules.keys import Key
from gpulag.lagminer.rules.s2score import LANE, middle_of
from gpulag.lagminer.rules.thresholds import Thresholds
from gpulag_backends import Array, Backend


def slide(
    backend: Backend, group: Key, low: Array, high: Array, limits: Thresholds
) -> tuple[Array, Array]:
    """Flag the rows that share an interval with `min_genes` rows, and give each group's peak."""
    xp = backend.xp
    # Groups have at least min_genes rows, so the table stays within a few entries per row.
    bins = min(4 * limits.min_genes, 128)
    origin = xp.astype(middle_of(xp, low) * LANE + 1, xp.float64)
    earliest = (high - origin - limits.max_span) * bins - 1e-6
    offset = group.values * (bins + 2)
    enter = offset + xp.astype(xp.maximum(earliest, xp.zeros_like(earliest)), xp.int64)
    leave = offset + xp.astype((low - origin) * bins, xp.int64) + 1

    size = group.size * (bins + 2)
    depth = xp.cumulative_sum(backend.bincount(enter, size) - backend.bincount(leave, size))
    full = xp.cumulative_sum(xp.astype(depth >= limits.min_genes, xp.int64), include_initial=True)
    peaks = xp.max(xp.reshape(depth, (group.size, bins + 2)), axis=1)
    return xp.take(full, leave) > xp.take(full, enter), peaks
