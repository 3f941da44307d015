"""Joining two groups of one family into a group with one more sample."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gpulag.lagminer.rules.keys import Key, combine, is_shared, select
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
        places = level.window * len(order) + np.argsort(order)[level.group]
        window, position = np.divmod(np.sort(places), len(order))
        families = level.family[order]
        ends = (np.diff(window, append=-1) != 0) | (np.diff(families[position], append=-1) != 0)
        run = np.cumsum(ends) - ends
        partners = np.flatnonzero(ends)[run] - np.arange(len(window))
        useful = partners >= data.limits.min_samples - level.depth
        if first_only:
            useful &= (np.diff(families, prepend=-1) != 0)[position]
        return cls(level, order, window, position, partners * useful)

    def joins_per_group(self) -> Array:
        return np.bincount(self.order[self.position], self.partners, minlength=len(self.order))

    def join(self, data: Windows, chosen: Array) -> Level:
        """The next level, grown from the flagged groups."""
        backend, limits, level = data.backend, data.limits, self.level
        samples = level.samples[self.order]
        counts = self.partners * chosen[self.order][self.position]
        row = np.repeat(np.arange(len(counts)), counts)
        other = row + 1 + np.arange(len(row)) - (np.cumsum(counts) - counts)[row]
        parent = self.position[row]
        step = self.position[other] - parent
        key = combine(backend, Key(parent, len(samples)), Key(step, step.max(initial=0) + 1))
        row, parent, step, keys = select(
            backend, is_shared(backend, key, limits.min_genes), row, parent, step, key.values
        )
        key = Key(keys, key.size)
        bound = np.full(len(row), data.n_genes)

        # Triplets without one of the two newest samples passed in the parent or its sibling.
        for older in range(level.depth - 1):
            triplet = samples[parent, older], samples[parent, -1], samples[parent + step, -1]
            known_pairs = 3 if older else 2
            low, high = data.ratio_range(triplet, self.window[row], level.length, known_pairs)
            row, parent, step, bound, keys, low, high = select(
                backend, is_coherent(low, high, limits), row, parent, step, bound, keys, low, high
            )
            key = combine(backend, Key(keys, key.size), Key(middle_of(np, low), LANES))
            missing = limits.min_samples - level.depth
            compact = prune(backend, key, Key(row, len(counts)), missing, (low, high), limits)
            row, parent, step, bound = (each[compact.rows] for each in (row, parent, step, bound))
            key, keys, bound = compact.group, compact.group.values, np.minimum(bound, compact.bound)

        inherited = level.bound[self.order]
        return Level.collect(
            data,
            level.length,
            self.window[row],
            keys,
            samples=[*samples[parent].T, samples[parent + step, -1]],
            family=parent,
            root=level.root[self.order][parent],
            bound=np.minimum(bound, np.minimum(inherited[parent], inherited[parent + step])),
        )
