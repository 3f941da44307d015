"""Windows as boxes: one interval of ratios for each triplet of a sample set.

A set of windows with equal TORDs is a cluster when, on every triplet, their intervals together
span at most epsilon.
"""

from functools import lru_cache
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from gpulag.lagminer.rules.s2score import is_coherent, ratio_range
from gpulag.lagminer.rules.thresholds import Thresholds
from gpulag.lagminer.rules.windows import Windows
from gpulag_backends import Array


@lru_cache(maxsize=32)
def triplets_of(count: int) -> Array:
    """Positions of all triplets among `count` samples, one triplet in each row."""
    return np.array(list(combinations(range(count), 3)), dtype=np.intp).reshape(-1, 3)


class Boxes(NamedTuple):
    low: Array
    """[triplet, window]"""
    high: Array

    @classmethod
    def measure(cls, data: Windows, samples: Array, windows: Array, length: int) -> Self:
        """`samples` is one sample set, or one for each window in the columns of a matrix."""
        samples = np.reshape(samples, (len(samples), -1))
        return cls.of_values(data, data.gather(samples, windows, length), triplets_of(len(samples)))

    @classmethod
    def of_values(cls, data: Windows, values: Array, triplets: Array) -> Self:
        """Measure `values[time, sample, window]` on the given triplets of its samples."""
        length, _, count = values.shape
        low, high = np.empty((2, len(triplets), count))
        for some in data.backend.tiles(count, bytes_each=32 * length):
            for tile in data.backend.tiles(len(triplets), 32 * length * (some.stop - some.start)):
                one, two, three = (values[:, samples, some] for samples in triplets[tile].T)
                low[tile, some], high[tile, some] = ratio_range(np, one, two, three, data.limits)
        return cls(low, high)

    def take(self, windows: Array) -> "Boxes":
        return Boxes(self.low[:, windows], self.high[:, windows])

    def hull(self) -> "Boxes":
        """The one box that holds them all."""
        return Boxes(self.low.min(axis=1, keepdims=True), self.high.max(axis=1, keepdims=True))

    def tight_triplets(self, limits: Thresholds) -> Array:
        """Flag the triplets on which these windows do not all agree."""
        return ~is_coherent(*self.hull(), limits)[:, 0]

    def contested(self, limits: Thresholds) -> "Boxes":
        tight = self.tight_triplets(limits)
        return Boxes(self.low[tight], self.high[tight])

    def agree_with(self, hull: "Boxes", limits: Thresholds) -> Array:
        """Flag the windows that could each join the cluster with this hull."""
        low, high = np.minimum(self.low, hull.low), np.maximum(self.high, hull.high)
        return is_coherent(low, high, limits).all(axis=0)

    def conflicts(self, limits: Thresholds) -> Array:
        """A symmetric matrix that flags the pairs of windows that cannot share a cluster."""
        reach = self.low + limits.max_span
        if reach.size * reach.shape[1] < 1 << 16:
            above = (self.high[:, :, None] > reach[:, None, :]).any(axis=0)
        else:
            above = np.zeros((reach.shape[1],) * 2, dtype=bool)
            for high, limit in zip(self.high, reach, strict=True):
                (outliers,) = np.nonzero(high > limit.min())
                above[outliers] |= high[outliers, None] > limit
        return above | above.T
