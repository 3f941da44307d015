"""The array stage (the paper's MSGTP construction): from the cube to groups on sample triplets.

Work is split by a triplet's first two samples. The groups of one such leading pair contain all that
is needed to find the sample sets that begin with it.
"""

from collections.abc import Iterator
from functools import partial
from itertools import chain, combinations

import numpy as np

from gpulag.lagminer import tuning
from gpulag.lagminer.rules.keys import combine, number_shared, select
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.scan.batches import leading_pairs
from gpulag.lagminer.scan.candidates import Candidates
from gpulag.lagminer.scan.first_look import where_to_look
from gpulag.lagminer.scan.funnel import Funnel, Stage
from gpulag.lagminer.scan.grouping import Grouping, in_batches
from gpulag.lagminer.scan.groups import Level
from gpulag.lagminer.scan.whole_scan import WholeScan

Grouped = tuple[Level, float]
"""With the steps of work that it took."""


class ArrayStage:
    """Yields the surviving groups of one leading pair after another, on the host."""

    def __init__(self, data: Windows, *, may_narrow: bool = True) -> None:
        self.data, self.funnel = data, Funnel(data)
        self._may_narrow = may_narrow
        self.is_narrowed = False
        """Whether only some windows were scanned in full, so that the funnel misses the others."""
        self.steps = 0.0
        """The work done so far, in the units of `Budget`."""
        self._no_groups = Level.empty(data.limits.min_times)
        least = data.limits.min_samples
        self._pairs = leading_pairs(range(data.n_samples), least)
        # One or two samples have no triplet to score.
        samples = range(data.n_samples)
        self._small_sets = [
            each for size in range(least, 3) for each in combinations(samples, size)
        ]

    def __len__(self) -> int:
        return len(self._pairs) + len(self._small_sets)

    def __iter__(self) -> Iterator[Level]:
        data = self.data
        small = data.backend.map(self._group_small_set, self._small_sets)
        for level, steps in chain(small, self._triplet_levels()):
            self.steps += steps
            yield level

    def _triplet_levels(self) -> Iterator[Grouped]:
        windows = where_to_look(self.data) if self._may_narrow else None
        self.is_narrowed = windows is not None
        scan = WholeScan(self.data, windows)
        group = partial(self._group, scan.known_pairs)
        backend = self.data.backend
        for levels in backend.ahead(backend.map(group, in_batches(scan, tuning.ROWS_IN_BATCH))):
            yield from levels

    def _group(self, known_pairs: int, batch: list[Candidates]) -> list[Grouped]:
        data = self.data
        is_filled = any(each.span for each in batch)
        levels = Grouping(data, batch, known_pairs).levels(self.funnel) if is_filled else {}
        return [
            (
                levels.get(pair, self._no_groups),
                500 + data.n_cells * (data.n_samples - pair[1]) / 400 + len(span) / 8,
            )
            for pair, _, _, span in batch
        ]

    def _group_small_set(self, samples: tuple[int, ...]) -> Grouped:
        data = self.data
        backend, limits = data.backend, data.limits
        (window,) = backend.xp.nonzero(data.fits(backend.arange(data.n_cells), limits.min_times))
        (window,) = select(backend, data.is_usable(samples, window, limits.min_times), window)
        self.funnel.record_on_device(Stage.COHERENT, window)
        key = combine(backend, *data.tords_of(samples, window))
        key, populous = number_shared(backend, key, limits.min_genes)
        window, keys = select(backend, populous, window, key.values)
        self.funnel.record_on_device(Stage.SAME_TORD, window)
        group = backend.to_host(keys)
        numbers = np.arange(key.size)
        sets, bound = np.tile(samples, (key.size, 1)), np.full(key.size, data.n_genes)
        described = sets, numbers, numbers, bound
        level = Level.collect(data, limits.min_times, backend.to_host(window), group, *described)
        return level, 200 + data.n_cells / 10
