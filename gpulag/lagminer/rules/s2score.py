"""The ratios whose span is the S²Score.

A ratio is stored as `LANE * middle + ratio + 1`, where `middle` says which sample of the triplet
holds the middle value. Lanes lie further apart than any epsilon, so one test of the span also
demands the same middle.
"""

from typing import Any

import numpy as np

from gpulag.lagminer.rules.regulation import is_regulated
from gpulag.lagminer.rules.thresholds import Thresholds
from gpulag_backends import Array

LANE = 4
LANES = 3


def ratio_range(
    xp: Any, first: Array, second: Array, third: Array, limits: Thresholds, known_pairs: int = 0
) -> tuple[Array, Array]:
    """The least and greatest ratio of a triplet over axis 0, which is time.

    The greatest is infinite unless the triplet is regulated, with one middle, at every time.
    `known_pairs` of (first, second), (first, third) and (second, third) are known to be regulated.
    """
    rising = second > first
    middle = xp.astype((third > first) == rising, xp.int8) + xp.astype(
        (third > second) == rising, xp.int8
    )
    valid = middle == middle[:1, ...]
    for one, other in [(first, second), (first, third), (second, third)][known_pairs:]:
        valid &= is_regulated(xp, one, other, xp.abs(other - one), limits)

    # With one middle, the ratio is monotone in this quotient, so only its extremes are converted.
    with np.errstate(all="ignore"):  # tied values, which are not regulated
        quotient = (second - first) / (third - first)
        first_inside = xp.astype(middle[0, ...] == 0, xp.float64)
        ends = [xp.abs(each(quotient, axis=0)) + first_inside for each in (xp.min, xp.max)]
        one, other = (xp.abs(xp.minimum(end, 1 / end) - first_inside) for end in ends)
    lane = xp.astype(middle[0, ...] * LANE + 1, xp.float64)
    greatest = xp.where(xp.all(valid, axis=0), xp.maximum(one, other) + lane, xp.inf)
    return xp.minimum(one, other) + lane, greatest


def middle_of(xp: Any, ratio: Array) -> Array:
    return xp.astype(ratio * (1 / LANE), xp.int64)


def is_coherent(low: Array, high: Array, limits: Thresholds) -> Array:
    return high <= low + limits.max_span
