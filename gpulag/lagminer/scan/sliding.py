"""The paper's 1D window sliding, for all groups at once.

A window with ratios from `low` to `high` fits every interval of width epsilon that begins between
`high - epsilon` and `low`. Counting windows over those beginnings, in bins, gives an upper bound
on the size of any cluster that holds the window.
"""

from typing import Any

from gpulag.lagminer.rules.keys import Key, at_least
from gpulag.lagminer.rules.s2score import LANE
from gpulag.lagminer.rules.thresholds import Thresholds
from gpulag_backends import Array, Backend


def slide(
    backend: Backend, group: Key, low: Array, high: Array, limits: Thresholds
) -> tuple[Array, Array]:
    """Flag the rows that share an interval with `min_genes` rows, and give each group's peak."""
    xp = backend.xp
    # Groups have at least min_genes rows, so the table stays within a few entries per row.
    bins = min(4 * limits.min_genes, 128)
    enter, leave = backend.fused(_bins, group.values, low, high, limits.max_span, bins)

    size = group.size * (bins + 2)
    depth = xp.cumulative_sum(backend.bincount(enter, size) - backend.bincount(leave, size))
    full = xp.cumulative_sum(backend.fused(at_least, depth, limits.min_genes), include_initial=True)
    peaks = xp.max(xp.reshape(depth, (group.size, bins + 2)), axis=1)
    return backend.take(full, leave) - backend.take(full, enter) >= 1, peaks


def _bins(
    xp: Any, group: Array, low: Array, high: Array, max_span: float, bins: int
) -> tuple[Array, Array]:
    """The run of bins in which an interval that holds the row can begin."""
    origin = xp.floor(low * (1 / LANE)) * LANE + 1
    earliest = (high - origin - max_span) * bins - 1e-6
    offset = group * (bins + 2)
    enter = offset + xp.astype(xp.maximum(earliest, 0.0), xp.int64)
    return enter, offset + xp.astype((low - origin) * bins, xp.int64) + 1
