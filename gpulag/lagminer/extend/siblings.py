"""Joining two groups of one family into a group with one more sample."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gpulag.lagminer.rules.keys import Key, combine, number_shared, run_starts, select, sort_rows
from gpulag.lagminer.rules.s2score import LANES, is_coherent, middle_of
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.scan.compactness import prune
from gpulag.lagminer.scan.groups import Level
from gpulag_backends import Array


@dataclass(frozen=True)
class Siblings:
    """A level's rows in runs: one run lists the groups of one family that hold one window."""

    level: Level
    order: Array
    """The groups by family, then by rank."""
    window: Array
    position: Array
    """Where in `order` each row's group is."""
    partners: Array
    """How many of the rows after this one it is to be joined with."""

    @classmethod
    def line_up(cls, data: Windows, level: Level, rank: Array, *, first_only: bool) -> Self:
        """Pair each group, or only each family's first, with its siblings of higher rank."""
        order = np.lexsort((rank, level.family))
        places = np.repeat(np.argsort(order), level.sizes)
        window, position = sort_rows(level.window, places, data.n_cells, len(order))
        families = level.family[order]
        (starts,) = np.nonzero(run_starts(window) | run_starts(families.take(position)))
        lengths = np.diff(starts, append=len(window))
        if first_only:
            partners = np.zeros_like(window)
            partners[starts] = (lengths - 1) * run_starts(families).take(position.take(starts))
        else:
            partners = np.repeat(starts + lengths - 1, lengths) - np.arange(len(window))
        if (missing := data.limits.min_samples - level.depth) > 1:
            partners *= partners >= missing
        return cls(level, order, window, position, partners)

    def joins_per_group(self) -> Array:
        joins = np.bincount(self.position, self.partners, minlength=len(self.order))
        return joins[np.argsort(self.order)]

    def join(self, data: Windows, chosen: Array) -> Level:
        """The next level, grown from the flagged groups."""
        backend, limits, level = data.backend, data.limits, self.level
        row, couple, parents, siblings = self._couples(data, chosen)
        samples, newest = level.samples[parents], level.samples[siblings, -1]
        window, key = self.window.take(row), couple
        bound = np.minimum(level.bound[parents], level.bound[siblings])
        origin = np.arange(len(parents))
        missing = limits.min_samples - level.depth

        # Triplets without one of the two newest samples passed in the parent or its sibling.
        for older in range(level.depth - 1):
            columns = samples[:, older], samples[:, -1], newest
            triplet = tuple(each[origin].take(key.values) for each in columns)
            low, high = data.ratio_range(triplet, window, level.length, 3 if older else 2)
            coherent = is_coherent(low, high, limits)
            row, window, keys, low, high = select(
                backend, coherent, row, window, key.values, low, high
            )
            split = combine(backend, Key(keys, key.size), Key(middle_of(np, low), LANES))
            owner = Key(row, len(self.window))
            kept, key, peaks = prune(backend, split, owner, missing, (low, high), limits)
            if len(kept) < len(row):
                row, window, keys = (each.take(kept) for each in (row, window, keys))
            before = np.zeros(key.size, dtype=np.int64)
            before[key.values] = keys
            origin, bound = origin[before], np.minimum(bound[before], peaks)

        grown, parent = np.column_stack([samples, newest])[origin], parents[origin]
        described = grown, np.argsort(self.order)[parent], level.root[parent], bound
        return Level.collect(data, level.length, window, key.values, *described)

    def _couples(self, data: Windows, chosen: Array) -> tuple[Array, Key, Array, Array]:
        """A row for each window that two groups share, keyed by them; and each couple's groups."""
        (rows,) = np.nonzero(chosen[self.order].take(self.position) & (self.partners > 0))
        counts = self.partners.take(rows)
        row = np.repeat(rows, counts)
        other = np.repeat(rows + 1 + counts - np.cumsum(counts), counts) + np.arange(len(row))
        parent = self.position.take(row)
        step = self.position.take(other) - parent
        steps = Key(step, int(step.max(initial=0)) + 1)
        both = combine(data.backend, Key(parent, len(self.order)), steps)
        couple, populous = number_shared(data.backend, both, data.limits.min_genes)
        row, numbers, keys = select(data.backend, populous, row, couple.values, both.values)
        described = np.zeros(couple.size, dtype=np.int64)
        described[numbers] = keys
        parent, step = np.divmod(described, steps.size)
        return row, Key(numbers, couple.size), self.order[parent], self.order[parent + step]
