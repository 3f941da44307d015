"""The regulation test: any two samples of a cluster must differ enough."""

import sys
from typing import Any

from gpulag.lagminer.rules.thresholds import TOLERANCE, Thresholds
from gpulag_backends import Array

_SMALLEST_GAP = sys.float_info.min * sys.float_info.epsilon


def margins(limits: Thresholds) -> tuple[float, float]:
    """The least gap as a share of a value, and as a number. Ties always fail."""
    return limits.gamma * (1 - TOLERANCE), max(limits.min_diff * (1 - TOLERANCE), _SMALLEST_GAP)


def least_gap(xp: Any, values: Array, relative: float, absolute: float) -> Array:
    """How far each value must lie from one of greater magnitude. It is NaN for a missing value."""
    return xp.maximum(xp.abs(values) * relative, absolute)


def is_regulated(xp: Any, gap: Array, least: Array, other_least: Array) -> Array:
    """Test two values that lie `gap` apart, given the `least_gap` of each."""
    return gap >= xp.minimum(least, other_least)


def are_regulated(xp: Any, first: Array, second: Array, relative: float, absolute: float) -> Array:
    """The same test, for values that are compared only once."""
    least = (least_gap(xp, each, relative, absolute) for each in (first, second))
    return is_regulated(xp, xp.abs(second - first), *least)
