"""Windows as boxes: one interval of ratios for each triplet of a sample set.

A set of windows with equal TORDs is a cluster when, on every triplet, their intervals together
span at most epsilon.
"""

from math import comb, inf
from typing import NamedTuple, Self

import numpy as np

from gpulag.lagminer import tuning
from gpulag.lagminer.rules.s2score import is_coherent
from gpulag.lagminer.rules.thresholds import Thresholds
from gpulag.lagminer.rules.triplet_ratios import Triplets, ranges, triplets_of
from gpulag.lagminer.rules.windows import Windows
from gpulag_backends import Array


class Boxes(NamedTuple):
    low: Array
    """[triplet, window]"""
    high: Array

    @classmethod
    def measure(cls, data: Windows, samples: Array, windows: Array, length: int) -> Self:
        if len(samples) == 3:
            low, high = data.ratio_range(tuple(map(int, samples)), windows, length)
            return cls(low[None], high[None])
        return cls._on(data, samples, windows, length, triplets_of(len(samples)))

    @classmethod
    def measure_hull(cls, data: Windows, samples: Array, windows: Array, length: int) -> "Boxes":
        """The hull of the boxes, if they agree, at less cost. Otherwise it is too wide as well."""
        values = data.gather(np.array(samples)[:, None], windows, length)
        return cls.hull_of_values(data, values, triplets_of(len(samples)))

    @classmethod
    def measure_contested(
        cls, data: Windows, samples: Array, windows: Array, length: int, most: float = inf
    ) -> "Boxes | None":
        """The boxes on the triplets on which the windows do not all agree.

        It may give up, with None, once more than `most` such triplets have turned up.
        """
        if len(samples) < tuning.FEWEST_SAMPLES_FOR_HULL_FIRST:
            return cls.measure(data, samples, windows, length).contested(data.limits)
        half = samples[::2]
        for some in [half, samples] if comb(len(half), 3) > most else [samples]:
            tight = cls.measure_hull(data, some, windows, length).tight_triplets(data.limits)
            if np.count_nonzero(tight) > most:
                return None
        triplets = Triplets.of(triplets_of(len(samples)).members[tight])
        return cls._on(data, samples, windows, length, triplets)

    @classmethod
    def hull_of_values(cls, data: Windows, values: Array, triplets: Triplets) -> "Boxes":
        """For `values[time, sample, window]`."""
        tiles = data.backend.tiles(values.shape[2], bytes_each=4 * len(values) * values.shape[1])
        hulls = [
            Boxes(*ranges(values[:, :, some], triplets, data.limits, of_all=True)) for some in tiles
        ]
        return hulls[0] if len(hulls) == 1 else Boxes(*np.concatenate(hulls, axis=2)).hull()

    @classmethod
    def _on(
        cls, data: Windows, samples: Array, windows: Array, length: int, triplets: Triplets
    ) -> Self:
        column = np.array(samples)[:, None]
        tiles = data.backend.tiles(len(windows), bytes_each=4 * length * len(samples) ** 2)
        parts = [
            ranges(data.gather(column, windows[at], length), triplets, data.limits) for at in tiles
        ]
        return cls(*(parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)))

    def take(self, windows: Array) -> "Boxes":
        return Boxes(self.low.take(windows, axis=1), self.high.take(windows, axis=1))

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
