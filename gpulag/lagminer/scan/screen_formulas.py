"""The screen's arithmetic. Each formula is one kernel on a GPU.

For samples i, j and k, the share `|Pj - Pi| / (|Pj - Pi| + |Pk - Pi|)` moves no faster than the
S²Score's ratio, whichever sample is in the middle. So within a coherent window it spans at most
epsilon. Also, j and k cross i together or not at all. Both tests use small integers.
"""

from collections.abc import Callable
from enum import IntEnum
from functools import reduce
from math import floor
from typing import Any, NamedTuple, Self

import numpy as np

from gpulag.lagminer.rules.regulation import is_regulated, least_gap
from gpulag_backends import Array

MOST_TIMES = 8
"""A byte holds the crossings of so many times. The screen ignores a longer window's others."""
_ONE_BYTE, _TWO_BYTES = 250, 30_000
_FEWEST_LEVELS_APART = 10
"""With fewer, rounding to a level would let many more windows pass."""
# A regulated gap of this share of its values has a relative error under 1.3e-4 in float32.
_COARSE = 1e-3
# That moves a window's span by less than this. A fused multiply-add only rounds less.
_ROUNDING_MARGIN = 2e-4


class Precision(IntEnum):
    """What the values of a tile need."""

    FLOAT32 = 0
    FLOAT32_GAPS = 1
    """Subtraction in float64, since values near 1e6 may differ by 0.01."""
    FLOAT64 = 2
    """A gap could overflow or underflow in float32."""
    NO_SHARES = 3
    """A gap times the levels could overflow even in float64."""


def precision_needed(xp: Any, values: Array, *margins: float) -> Array:
    size = xp.abs(values)
    is_extreme = ((size < 1e-21) & (size > 0)) | (size > 1e33)
    needs = least_gap(xp, values, *margins) < size * _COARSE, is_extreme, size > 1e303
    ranks = (xp.astype(flags, xp.uint8) * rank for rank, flags in enumerate(needs, start=1))
    return xp.max(reduce(xp.maximum, ranks))


def in_float32(xp: Any, values: Array, *margins: float) -> tuple[Array, Array]:
    """The least gaps are lowered by more than rounding can take from a gap, but ties still fail."""
    least = least_gap(xp, values, *margins)
    lowered = xp.minimum(xp.maximum(least * (1 - _COARSE), 1e-30), 1e38)
    return xp.astype(values, xp.float32), xp.astype(lowered, xp.float32)


class Levels(NamedTuple):
    """Shares are rounded down to whole numbers, in one byte or in two."""

    of_share: Callable[..., Array]
    apart: Array
    """The levels of a coherent window span less than this."""

    @classmethod
    def for_span(cls, max_span: float) -> Self:
        def apart(top: int) -> int:
            return floor((max_span + _ROUNDING_MARGIN) * top) + 2

        if max_span * _ONE_BYTE >= _FEWEST_LEVELS_APART:
            return cls(_level_in_one_byte, np.uint8(apart(_ONE_BYTE)))
        return cls(_level_in_two_bytes, np.int16(apart(_TWO_BYTES)))


def compare_samples(
    xp: Any, anchor: Array, anchor_least: Array, later: Array, later_least: Array
) -> tuple[Array, Array, Array]:
    """For each cell: the later sample's distance, whether it is above, and whether regulated."""
    gap = xp.abs(later - anchor)
    return gap, later > anchor, is_regulated(xp, gap, anchor_least, later_least)


def compare_with_float32_gaps(xp: Any, *operands: Array) -> tuple[Array, Array, Array]:
    gap, above, regulated = compare_samples(xp, *operands)
    return xp.astype(gap, xp.float32), above, regulated


def crossings(xp: Any, *flags: Array) -> Array:
    """A code for when a sample crosses the anchor, or 0 unless it is regulated throughout.

    `flags` holds `above` for each time of the windows, and then `regulated` for each.
    """
    above, regulated = flags[: len(flags) // 2], flags[len(flags) // 2 :]
    usable = xp.astype(reduce(lambda one, other: one & other, regulated), xp.uint8)
    code = usable
    for later in above[1:]:
        code = code + code - xp.astype(later != above[0], xp.uint8)
    return code * usable


def _level_in_one_byte(xp: Any, to_second: Array, to_third: Array) -> Array:
    """Meaningless for missing and tied values, which `crossings` rules out."""
    return xp.astype(to_second * _ONE_BYTE / (to_second + to_third), xp.uint8)


def _level_in_two_bytes(xp: Any, to_second: Array, to_third: Array) -> Array:
    return xp.astype(to_second * _TWO_BYTES / (to_second + to_third), xp.int16)


def may_be_coherent(xp: Any, second: Array, third: Array, apart: Array, *levels: Array) -> Array:
    """`second` and `third` are their samples' crossings, and `levels` has one for each time."""
    span = reduce(xp.maximum, levels) - reduce(xp.minimum, levels)
    # 0 becomes 255, so that two unregulated samples do not match.
    return (span < apart) & (third == second - xp.astype(second == 0, xp.uint8))


def may_be_coherent_on_all_sides(
    xp: Any, second: Array, third: Array, between: Array, *others: Array
) -> Array:
    """Also the second and third samples cross `between` them when they cross the first."""
    return may_be_coherent(xp, second, third, *others) & (between == third)
