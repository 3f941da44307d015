"""The ratios whose span is the S²Score.

A ratio is stored as `LANE * middle + ratio + 1`, where `middle` says which sample of the triplet
holds the middle value. Lanes lie further apart than any epsilon, so one test of the span also
demands the same middle.
"""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from gpulag.lagminer.rules.regulation import is_regulated, least_gap, margins
from gpulag.lagminer.rules.thresholds import Thresholds
from gpulag_backends import Array, Backend

LANE = 4
LANES = 3


def ratio_range(
    backend: Backend, triplet: Sequence[Array], limits: Thresholds, known_pairs: int = 0
) -> tuple[Array, Array]:
    """The least and greatest ratio of three samples' values over axis 0, which is time.

    The greatest is infinite or NaN unless the triplet is regulated, with one middle, at every time.
    `known_pairs` of (first, second), (first, third) and (second, third) are known to be regulated.
    """
    xp = backend.xp
    with np.errstate(all="ignore"):  # tied values, which are not regulated
        quotient, middle = backend.fused(_QUOTIENTS[known_pairs], *triplet, *margins(limits))
        if quotient.shape[0] == 1:
            return tuple(backend.fused(_ratio_at_one_time, quotient[0, ...], middle[0, ...]))
        # With one middle, the ratio is monotone in the quotient: only its extremes are converted.
        ends = [each(cells, axis=0) for cells in (quotient, middle) for each in (xp.min, xp.max)]
        return tuple(backend.fused(ratios_of_extremes, *ends))


def middle_from_order(
    xp: Any, rising: Array, third_above_first: Array, third_above: Array
) -> Array:
    """0 where the first sample holds the middle value, 2 for the second, and 1 for the third."""
    return xp.astype(third_above_first == rising, xp.int8) + xp.astype(
        third_above == rising, xp.int8
    )


def _quotient_and_middle(known_pairs: int) -> Callable[..., tuple[Array, Array]]:
    def quotient_and_middle(
        xp: Any, first: Array, second: Array, third: Array, relative: float, absolute: float
    ) -> tuple[Array, Array]:
        """The middle is `LANES` where a pair is not regulated."""
        middle = middle_from_order(xp, second > first, third > first, third > second)
        values = first, second, third
        steps = {(0, 1): second - first, (0, 2): third - first}
        pairs = [(0, 1), (0, 2), (1, 2)][known_pairs:]
        least = {at: least_gap(xp, values[at], relative, absolute) for at in {*chain(*pairs)}}
        for one, other in pairs:
            gap = xp.abs(steps[one, other] if one == 0 else third - second)
            regulated = is_regulated(xp, gap, least[one], least[other])
            middle = middle | xp.astype(~regulated, xp.int8) * LANES
        return steps[0, 1] / steps[0, 2], middle

    return quotient_and_middle


_QUOTIENTS = [_quotient_and_middle(known_pairs) for known_pairs in range(4)]


def _ratio(xp: Any, quotient: Array, first_inside: Array, lane: Array) -> Array:
    end = xp.abs(quotient) + first_inside
    return xp.abs(xp.minimum(end, 1 / end) - first_inside) + lane


def _lane(xp: Any, middle: Array) -> tuple[Array, Array]:
    return xp.astype(middle == 0, xp.float64), xp.astype(middle * LANE + 1, xp.float64)


def _ratio_at_one_time(xp: Any, quotient: Array, middle: Array) -> tuple[Array, Array]:
    ratio = _ratio(xp, quotient, *_lane(xp, middle))
    return ratio, ratio / xp.astype(middle < LANES, xp.float64)


def ratios_of_extremes(
    xp: Any, least: Array, greatest: Array, middle: Array, last_middle: Array
) -> tuple[Array, Array]:
    lane = _lane(xp, middle)
    one, other = _ratio(xp, least, *lane), _ratio(xp, greatest, *lane)
    valid = (middle == last_middle) & (middle < LANES)
    return xp.minimum(one, other), xp.maximum(one, other) / xp.astype(valid, xp.float64)


def middle_of(xp: Any, ratio: Array) -> Array:
    return xp.astype(ratio * (1 / LANE), xp.int64)


def is_coherent(low: Array, high: Array, limits: Thresholds) -> Array:
    return spans_at_most(low, high, limits.max_span)


def spans_at_most(low: Array, high: Array, max_span: float) -> Array:
    return high <= low + max_span
