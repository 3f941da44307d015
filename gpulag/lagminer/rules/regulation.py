"""The regulation test: any two samples of a cluster must differ enough."""

import sys
from typing import Any

from gpulag.lagminer.rules.thresholds import TOLERANCE, Thresholds
from gpulag_backends import Array

_SMALLEST_GAP = sys.float_info.min * sys.float_info.epsilon


def is_regulated(xp: Any, first: Array, second: Array, gap: Array, limits: Thresholds) -> Array:
    """Test values that lie `gap` apart. Ties and missing values fail."""
    relative = xp.minimum(xp.abs(first), xp.abs(second)) * (limits.gamma * (1 - TOLERANCE))
    return (gap >= relative) & (gap >= max(limits.min_diff * (1 - TOLERANCE), _SMALLEST_GAP))
