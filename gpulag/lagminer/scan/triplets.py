"""The array stage (the paper's MSGTP construction): from the cube to groups on sample triplets.

Work is split by a triplet's first two samples. One such pair holds at most samples × windows rows,
and its groups contain all that is needed to find the sample sets that begin with it.
"""

from collections.abc import Iterator
from itertools import chain, combinations

import numpy as np

from gpulag.lagminer import tuning
from gpulag.lagminer.rules.keys import Key, combine, is_shared, renumber, select
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.scan.funnel import Funnel, Stage
from gpulag.lagminer.scan.grouping import group_triplets
from gpulag.lagminer.scan.groups import Level
from gpulag.lagminer.scan.screen import Candidates, Gaps, Screen

Grouped = tuple[Level, float]
"""With the steps of work that it took."""


class ArrayStage:
    """Yields the surviving groups of one leading pair after another, on the host."""

    def __init__(self, data: Windows) -> None:
        self.data, self.funnel = data, Funnel(data)
        self.steps = 0.0
        """The work done so far, in the units of `Budget`."""
        self._no_groups = Level.empty(data.limits.min_times)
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
        small = data.backend.map(self._group_small_set, self._small_sets)
        for level, steps in chain(small, self._triplet_levels()):
            self.steps += steps
            yield level

    def _triplet_levels(self) -> Iterator[Grouped]:
        """Pairs with few candidates are grouped together, since that takes many small steps."""
        screen = Screen(self.data)

        def jobs() -> Iterator[tuple[Gaps, int]]:
            for first, second in self._pairs:
                if second == first + 1:
                    gaps = screen.gaps_from(first)
                yield gaps, second

        def scan(job: tuple[Gaps, int]) -> Candidates | list[Grouped]:
            found = screen.candidates(*job)
            return found if found.window.shape[0] < tuning.ROWS_IN_BATCH else self._group([found])

        waiting: list[Candidates] = []
        rows = 0
        for found in self.data.backend.map(scan, jobs()):
            if isinstance(found, Candidates):
                waiting.append(found)
                rows += found.window.shape[0]
                if rows < tuning.ROWS_IN_BATCH:
                    continue
                found = []
            yield from self._group(waiting) + found
            waiting, rows = [], 0
        yield from self._group(waiting)

    def _group(self, batch: list[Candidates]) -> list[Grouped]:
        data = self.data
        filled = [each for each in batch if each.window.shape[0]]
        levels = group_triplets(data, self.funnel, filled) if filled else {}
        return [
            (
                levels.get((first, second), self._no_groups),
                500 + data.n_cells * (data.n_samples - second) / 400 + window.shape[0] / 8,
            )
            for first, second, window, _ in batch
        ]

    def _group_small_set(self, samples: tuple[int, ...]) -> Grouped:
        data = self.data
        backend, limits = data.backend, data.limits
        (window,) = backend.xp.nonzero(data.in_gene)
        (window,) = select(backend, data.is_usable(samples, window, limits.min_times), window)
        self.funnel.record_on_device(Stage.COHERENT, window)
        key = combine(backend, *(data.tord(sample, window) for sample in samples))
        window, keys = select(
            backend, is_shared(backend, key, limits.min_genes), window, key.values
        )
        self.funnel.record_on_device(Stage.SAME_TORD, window)
        group = backend.to_host(renumber(backend, Key(keys, key.size)).values)
        level = Level.collect(
            data,
            limits.min_times,
            backend.to_host(window),
            group,
            samples=list(samples),
            family=group,
            root=group,
            bound=np.full(len(group), data.n_genes),
        )
        return level, 200 + data.n_cells / 10
