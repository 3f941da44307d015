"""From the screen's candidates to groups: the exact test, equal keys, and pruning."""

from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from gpulag.lagminer.rules.keys import (
    Key,
    combine,
    is_shared,
    joined,
    number_shared,
    renumber,
    select,
)
from gpulag.lagminer.rules.s2score import LANES, middle_of, spans_at_most
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.scan.batches import Pair
from gpulag.lagminer.scan.candidates import Candidates, unpack
from gpulag.lagminer.scan.compactness import prune
from gpulag.lagminer.scan.funnel import Funnel, Stage
from gpulag.lagminer.scan.groups import Level, examples
from gpulag_backends import Array


class Rows(NamedTuple):
    """Coherent windows, each on one triplet."""

    pair: Array
    """Counted from the first of the batch."""
    window: Array
    third: Array
    middle: Array
    low: Array
    high: Array


def in_batches(found: Iterable[Candidates], enough_rows: int) -> Iterator[list[Candidates]]:
    """Pairs with few candidates are grouped together, since that takes many small steps."""
    waiting: list[Candidates] = []
    rows = 0
    for each in found:
        if len(each.span) >= enough_rows and waiting:
            yield waiting
            waiting, rows = [], 0
        waiting.append(each)
        rows += len(each.span)
        if rows >= enough_rows:
            yield waiting
            waiting, rows = [], 0
    if waiting:
        yield waiting


class Grouping:
    """The steps for one batch of consecutive pairs."""

    def __init__(self, data: Windows, batch: list[Candidates], known_pairs: int = 0) -> None:
        self.data, self.batch, self._known_pairs = data, batch, known_pairs
        self._pairs = [each.pair for each in batch]
        self._leading = [
            data.backend.to_device(np.array(each)) for each in zip(*self._pairs, strict=True)
        ]

    def levels(self, funnel: Funnel) -> dict[Pair, Level]:
        """The surviving groups of each pair that has any, on the host."""
        data, backend, xp = self.data, self.data.backend, self.data.backend.xp
        missing = data.limits.min_samples - 2
        rows = self.coherent(missing)
        if rows.window.shape[0] == 0:
            return {}
        funnel.record_on_device(Stage.COHERENT, rows.window)
        rows, family, key = self.with_shared_tords(rows)
        if rows.window.shape[0] == 0:
            return {}
        funnel.record_on_device(Stage.SAME_TORD, rows.window)
        owners, ranges = self._owners(rows), (rows.low, rows.high)
        compact = prune(backend, key, owners, missing, ranges, data.limits)
        columns = [xp.take(each, compact.rows) for each in (*rows[:3], family)]
        survivors = xp.concat(
            [*columns, compact.group.values, xp.take(compact.bound, compact.group.values)]
        )
        return self._by_pair(backend.to_host(survivors).reshape(6, -1))

    def coherent(self, thirds_needed: int) -> Rows:
        data, backend = self.data, self.data.backend
        runs = (list(run) for _, run in groupby(self.batch, key=lambda each: id(each.rows)))
        packed = joined(
            backend, [run[0].rows[run[0].span.start : run[-1].span.stop] for run in runs]
        )
        pair, window, third = unpack(backend, packed, self.batch[0].number)
        triplet = *self._samples(pair), third
        low, high = data.ratio_range(triplet, window, data.limits.min_times, self._known_pairs)
        with np.errstate(invalid="ignore"):  # ties have no middle
            coherent, middle = backend.fused(_judge, low, high, data.limits.max_span)
        rows = Rows(pair, window, third, middle, low, high)
        (kept,) = backend.xp.nonzero(coherent)
        if thirds_needed > 1:
            owners = self._owners(rows)
            owners = Key(backend.take(owners.values, kept), owners.size)
            (kept,) = select(backend, is_shared(backend, owners, thirds_needed), kept)
        return Rows(*(backend.take(each, kept) for each in rows))

    def with_shared_tords(self, rows: Rows) -> tuple[Rows, Array, Key]:
        """The rows whose TORDs and middle `min_genes` rows share, their families and their keys."""
        data, backend = self.data, self.data.backend
        first, second, third = data.tords_of((*self._samples(rows.pair), rows.third), rows.window)
        pair = Key(rows.pair, len(self._pairs))
        families = renumber(backend, combine(backend, pair, first, second))
        middle = Key(rows.middle, LANES)
        key = combine(backend, families, Key(rows.third, data.n_samples), third, middle)
        key, populous = number_shared(backend, key, data.limits.min_genes)
        family, keys, *kept = select(backend, populous, families.values, key.values, *rows)
        return Rows(*kept), family, Key(keys, key.size)

    def _samples(self, pair: Array) -> list[Array | int]:
        if len(self._pairs) == 1:
            return [*self._pairs[0]]
        return [self.data.backend.xp.take(each, pair) for each in self._leading]

    def _owners(self, rows: Rows) -> Key:
        pair, window = Key(rows.pair, len(self._pairs)), Key(rows.window, self.data.n_cells)
        return combine(self.data.backend, pair, window)

    def _by_pair(self, survivors: Array) -> dict[Pair, Level]:
        levels = {}
        edges = np.searchsorted(survivors[0], np.arange(len(self._pairs) + 1)).tolist()
        for pair, (begin, end) in zip(self._pairs, pairwise(edges), strict=True):
            if begin < end:
                _, window, third, family, group, bound = survivors[:, begin:end]
                group = group - group.min()
                one = examples(group)
                samples = np.column_stack([np.tile(pair, (len(one), 1)), third[one]])
                described = samples, family[one], family[one], bound[one]
                length = self.data.limits.min_times
                levels[pair] = Level.collect(self.data, length, window, group, *described)
        return levels


def _judge(xp: Any, low: Array, high: Array, max_span: float) -> tuple[Array, Array]:
    """Whether each row is coherent, and if so its middle."""
    return spans_at_most(low, high, max_span), middle_of(xp, low)
