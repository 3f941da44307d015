"""The array stage (the paper's MSGTP construction): from the cube to groups on sample triplets.

Work is split by a triplet's first two samples. One such pair holds at most samples × windows rows,
and its groups contain all that is needed to find the sample sets that begin with it.
"""

from collections.abc import Iterator
from itertools import chain, combinations

import numpy as np

from gpulag.lagminer.compactness import offering_enough, prune
from gpulag.lagminer.funnel import Funnel, Stage
from gpulag.lagminer.groups import Level
from gpulag.lagminer.keys import Key, combine, is_shared, renumber, select
from gpulag.lagminer.s2score import LANES, is_coherent, middle_of
from gpulag.lagminer.screen import Gaps, Screen
from gpulag.lagminer.windows import Windows
from gpulag_backends import Array


class ArrayStage:
    """Yields the surviving groups of one leading pair after another, on the host."""

    def __init__(self, data: Windows) -> None:
        self.data, self.funnel = data, Funnel(data)
        self.steps = 0.0
        """The work done so far, in the units of `Budget`."""
        least = data.limits.min_samples
        self._pairs = list(combinations(range(data.n_samples - max(1, least - 2)), 2))
        # One or two samples have no triplet to score.
        samples = range(data.n_samples)
        self._small_sets = [
            each for size in range(least, 3) for each in combinations(samples, size)
        ]

    def __len__(self) -> int:
        return len(self._pairs) + len(self._small_sets)

    def __iter__(self) -> Iterator[Level]:
        data = self.data
        _ = data.tords  # computed once, before the threads ask for it
        screen = Screen(data)

        def jobs() -> Iterator[tuple[Gaps, int]]:
            for first, second in self._pairs:
                if second == first + 1:
                    gaps = screen.gaps_from(first)
                yield gaps, second

        def scan(job: tuple[Gaps, int]) -> Level:
            gaps, second = job
            return self._group_triplets(gaps.first, second, *screen.candidates(gaps, second))

        small = data.backend.map(self._group_small_set, self._small_sets)
        return chain(small, data.backend.map(scan, jobs()))

    def _group_triplets(self, first: int, second: int, window: Array, third: Array) -> Level:
        data = self.data
        backend, xp, limits = data.backend, data.backend.xp, data.limits
        screened = data.n_cells * (data.n_samples - second)
        self.steps += 500 + screened / 400 + window.shape[0] / 8
        low, high = data.ratio_range((first, second, third), window, limits.min_times)
        (rows,) = xp.nonzero(is_coherent(low, high, limits))
        rows = offering_enough(backend, rows, Key(window, data.n_starts), limits.min_samples - 2)
        window, third, low, high = (xp.take(each, rows) for each in (window, third, low, high))
        self.funnel.record_on_device(Stage.COHERENT, window)

        pair = renumber(
            backend, combine(backend, data.tord(first, window), data.tord(second, window))
        )
        later = Key(third - (second + 1), data.n_samples - (second + 1))
        middle = Key(middle_of(xp, low), LANES)
        key = combine(backend, pair, later, data.tord(third, window), middle)
        populous = is_shared(backend, key, limits.min_genes)
        window, third, family, keys, low, high = select(
            backend, populous, window, third, pair.values, key.values, low, high
        )
        self.funnel.record_on_device(Stage.SAME_TORD, window)

        group, owner = renumber(backend, Key(keys, key.size)), Key(window, data.n_starts)
        compact = prune(backend, group, owner, limits.min_samples - 2, (low, high), limits)
        window, third, family = (
            backend.to_host(xp.take(column, compact.rows)) for column in (window, third, family)
        )
        return Level.collect(
            data,
            limits.min_times,
            window,
            backend.to_host(compact.group.values),
            samples=[first, second, third],
            family=family,
            root=family,
            bound=backend.to_host(compact.bound),
        )

    def _group_small_set(self, samples: tuple[int, ...]) -> Level:
        data = self.data
        backend, limits = data.backend, data.limits
        self.steps += 200 + data.n_cells / 10
        (window,) = backend.xp.nonzero(data.in_gene)
        (window,) = select(backend, data.is_usable(samples, window, limits.min_times), window)
        self.funnel.record_on_device(Stage.COHERENT, window)
        key = combine(backend, *(data.tord(sample, window) for sample in samples))
        window, keys = select(
            backend, is_shared(backend, key, limits.min_genes), window, key.values
        )
        self.funnel.record_on_device(Stage.SAME_TORD, window)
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
