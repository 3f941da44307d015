"""The ratios whose span is the S²Score.

A ratio is stored as `LANE * middle + ratio + 1`, where `middle` says which sample of the triplet
holds the middle value. Lanes lie further apart than any epsilon, so one test of the span also
demands the same middle.
"""

from typing import Any

import numpy as np

from gpulag.lagminer.regulation import is_regulated
from gpulag.lagminer.thresholds import Thresholds
from gpulag_backends import Array

LANE = 4
LANES = 3


def ratio_range(
    xp: Any, first: Array, second: Array, third: Array, limits: Thresholds
) -> tuple[Array, Array]:
    """The least and greatest ratio of a triplet over axis 0, which is time.

    The greatest is infinite where the triplet is not regulated at every time.
    """
    gap_12, gap_13, gap_23 = xp.abs(second - first), xp.abs(third - first), xp.abs(third - second)
    regulated = (
        is_regulated(xp, first, second, gap_12, limits)
        & is_regulated(xp, first, third, gap_13, limits)
        & is_regulated(xp, second, third, gap_23, limits)
    )
    rising = second > first
    past_first, past_second = (third > first) == rising, (third > second) == rising
    middle = xp.astype(past_first, xp.int8) + xp.astype(past_second, xp.int8)
    # With the third sample in the middle, gap_12 is the whole width and supplies the "+ 1".
    third_inside = xp.astype(past_first & ~past_second, xp.int8)
    width = xp.maximum(xp.maximum(gap_12, gap_13), gap_23)
    with np.errstate(invalid="ignore"):  # three tied values, which are not regulated
        ratio = (gap_12 + gap_13 * xp.astype(third_inside, xp.float64)) / width
    ratio += xp.astype(middle * LANE + 1 - third_inside, xp.float64)
    return xp.min(ratio, axis=0), xp.where(xp.all(regulated, axis=0), xp.max(ratio, axis=0), xp.inf)


def middle_of(xp: Any, ratio: Array) -> Array:
    return xp.astype(ratio * (1 / LANE), xp.int64)


def is_coherent(low: Array, high: Array, limits: Thresholds) -> Array:
    return high <= low + limits.max_span
