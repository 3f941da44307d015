"""The array stage (the paper's MSGTP construction): from the cube to groups on sample triplets.

Work is split by a triplet's first two samples. One such pair holds at most samples × windows rows,
and its groups contain all that is needed to find the sample sets that begin with it.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from gpulag.lagminer.compactness import prune
from gpulag.lagminer.funnel import Funnel, Stage
from gpulag.lagminer.groups import Level
from gpulag.lagminer.keys import Key, combine, is_shared, renumber, select
from gpulag.lagminer.s2score import LANES, is_coherent, middle_of
from gpulag.lagminer.screen import Screen
from gpulag.lagminer.windows import Windows
from gpulag_backends import Array


def leading_pairs(data: Windows) -> list[tuple[int, int]]:
    """The pairs that have enough later samples to begin a cluster on three or more."""
    return list(combinations(range(data.n_samples - max(1, data.limits.min_samples - 2)), 2))


def scan_triplets(data: Windows, funnel: Funnel) -> Iterator[Level]:
    """Yield the surviving groups of each leading pair, in order."""
    screen = Screen(data)

    def jobs() -> Iterator[tuple[int, int, list[tuple[slice, Array]]]]:
        for first, second in leading_pairs(data):
            if second == first + 1:
                gaps = screen.gaps_from(first)
            yield first, second, gaps

    def scan(job: tuple[int, int, list[tuple[slice, Array]]]) -> Level:
        first, second, gaps = job
        return _group_triplets(data, first, second, *screen.candidates(gaps, first, second), funnel)

    return data.backend.map(scan, jobs())


def _group_triplets(
    data: Windows, first: int, second: int, window: Array, third: Array, funnel: Funnel
) -> Level:
    backend, xp, limits = data.backend, data.backend.xp, data.limits
    low, high = data.ratio_range((first, second, third), window, limits.min_times)
    window, third, low, high = select(backend, is_coherent(low, high, limits), window, third, low, high)
    funnel.record(Stage.COHERENT, window)

    family = combine(backend, data.tord(first, window), data.tord(second, window))
    middle = Key(middle_of(xp, low), LANES)
    group = combine(backend, family, Key(third, data.n_samples), data.tord(third, window), middle)
    owner = Key(window, data.n_starts)
    compact = prune(backend, group, owner, limits.min_samples - 2, (low, high), limits)

    window, third, root = (
        backend.to_host(xp.take(column, compact.rows)) for column in (window, third, family.values)
    )
    return Level.collect(
        data,
        limits.min_times,
        window,
        backend.to_host(compact.group.values),
        samples=[first, second, third],
        family=root,
        root=root,
        bound=backend.to_host(compact.bound),
    )


def small_sample_sets(data: Windows) -> list[tuple[int, ...]]:
    """The sets of one or two samples that `min_samples` allows. They have no triplet to score."""
    sizes = range(data.limits.min_samples, 3)
    return [samples for size in sizes for samples in combinations(range(data.n_samples), size)]


def group_small_set(data: Windows, samples: tuple[int, ...], funnel: Funnel) -> Level:
    backend, limits = data.backend, data.limits
    (window,) = backend.xp.nonzero(data.in_gene)
    (window,) = select(backend, data.is_usable(samples, window, limits.min_times), window)
    funnel.record(Stage.COHERENT, window)
    key = combine(backend, *(data.tord(sample, window) for sample in samples))
    window, keys = select(backend, is_shared(backend, key, limits.min_genes), window, key.values)
    group = backend.to_host(renumber(backend, Key(keys, key.size)).values)
    return Level.collect(
        data,
        limits.min_times,
        backend.to_host(window),
        group,
        samples=list(samples),
        family=group,
        root=group,
        bound=np.full(len(group), data.n_genes),
    )
