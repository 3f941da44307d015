"""The ratios of many triplets at once, on the host. What concerns a pair is worked out once."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations, product
from typing import NamedTuple, Self

import numpy as np

from gpulag.lagminer import tuning
from gpulag.lagminer.rules.regulation import is_regulated, least_gap, margins
from gpulag.lagminer.rules.s2score import LANES, middle_from_order, ratios_of_extremes
from gpulag.lagminer.rules.thresholds import Thresholds
from gpulag_backends import Array

_BOUNDS = np.minimum, np.maximum


class Triplets(NamedTuple):
    members: Array
    """[triplet, 3]: positions among some samples."""
    pairs: Array
    """[2, pair]: the pairs that occur in them."""
    sides: Array
    """[3, triplet]: which pairs (first, second), (first, third) and (second, third) are."""

    @classmethod
    def of(cls, members: Array) -> Self:
        count = members.max(initial=0) + 1
        numbers = members.T[[0, 0, 1]] * count + members.T[[1, 2, 2]]
        occurs = np.bincount(numbers.ravel()) > 0
        pairs = np.array(np.divmod(occurs.nonzero()[0], count))
        return cls(members, pairs, (occurs.cumsum() - 1)[numbers])


@lru_cache(maxsize=32)
def triplets_of(count: int) -> Triplets:
    """All triplets among `count` samples."""
    members = np.array(list(combinations(range(count), 3)), dtype=np.intp)
    return Triplets.of(members.reshape(-1, 3))


def ranges(
    values: Array, triplets: Triplets, limits: Thresholds, *, of_all: bool = False
) -> tuple[Array, Array]:
    """`ratio_range` of `values[time, sample, window]` for each window, or `of_all` together."""
    axes = (1, 2) if of_all else 1
    shape = len(triplets.members), 1, 1 if of_all else values.shape[2]
    extremes = *np.empty((2, *shape)), *np.empty((2, *shape), dtype=np.int8)
    low, high = np.empty((2, *shape))
    with np.errstate(all="ignore"):  # tied values, which are not regulated
        for tile, *cells in _quotients_and_middles(values, triplets, limits):
            for end, (each, bound) in zip(extremes, product(cells, _BOUNDS), strict=True):
                end[tile] = bound.reduce(each, axis=axes, keepdims=True)
        step = max(1, tuning.QUOTIENTS_AT_ONCE // max(1, 2 * shape[2]))
        for tile in (slice(at, at + step) for at in range(0, len(low), step)):
            low[tile], high[tile] = ratios_of_extremes(np, *(end[tile] for end in extremes))
    return low[:, 0], high[:, 0]


def _quotients_and_middles(
    values: Array, triplets: Triplets, limits: Thresholds
) -> Iterator[tuple[slice, Array, Array]]:
    """Both as `[triplet, time, window]`.

    They come a few triplets at a time, so that they stay in the cache. Middles may be broadcast.
    """
    values = values.swapaxes(0, 1)
    least, (one, other) = least_gap(np, values, *margins(limits)), triplets.pairs
    steps = values[other] - values[one]
    regulated = is_regulated(np, np.abs(steps), least[one], least[other])
    rising, faults = steps > 0, (~regulated).view(np.int8) * LANES
    has_faults = not regulated.all()
    order = rising == rising[:1]
    if not has_faults and (order == order[:, :1, :1]).all():
        # As in any group, the samples keep one order or its reverse, so one cell gives the middles.
        rising = rising[:, :1, :1]
    count = max(1, tuning.QUOTIENTS_AT_ONCE // max(1, values[0].size))
    for begin in range(0, len(triplets.members), count):
        sides = triplets.sides[:, begin : begin + count]
        middles = middle_from_order(np, *rising.take(sides, axis=0))
        if has_faults:
            middles |= np.bitwise_or.reduce(faults.take(sides, axis=0))
        quotients = steps.take(sides[0], axis=0)
        quotients /= steps.take(sides[1], axis=0)
        yield slice(begin, begin + count), quotients, middles
