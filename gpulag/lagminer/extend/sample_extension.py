"""Sample set extension: from groups on triplets to groups on any number of samples.

All groups of a level grow at once. A root whose subsets are too many to visit is searched by
diving instead: always add the sample that keeps the most genes.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import inf

import numpy as np

from gpulag.lagminer import tuning
from gpulag.lagminer.extend.closure import Closure
from gpulag.lagminer.extend.siblings import Siblings
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.scan.groups import Group, Level, measuring_steps
from gpulag.lagminer.work_limits import Budget
from gpulag_backends import Array


class SampleExtension:
    def __init__(self, data: Windows, budget: Budget, deepest: float = inf) -> None:
        """Groups stop growing at `deepest` samples."""
        self.data, self.budget, self.deepest = data, budget, deepest
        self.closure = Closure(data, budget)
        self._dived: dict[int, list[Group]] = defaultdict(list)

    def extend(self, start: Level) -> list[Level]:
        """The groups that meet `min_samples` and grow from one level of the array stage."""
        if not start or start.depth < 3 or start.depth >= self.deepest:
            return [start] if start else []
        _, roots = np.unique(start.root, return_inverse=True)
        seeds = self._without_dived(replace(start, root=roots))
        # Any root may take as much work as a dive would.
        credit = tuning.STEPS_PER_SEED * np.bincount(seeds.root, seeds.sizes)
        spent, crowded = np.zeros_like(credit), np.zeros(len(credit), dtype=bool)
        found, pending = [], [seeds]
        while pending:
            level, closed, obstructed = self._jump(pending.pop())
            found += [*closed, level]
            if not level or level.depth >= self.deepest:
                continue
            # Rare and obstructing samples go first, which leaves families that can be jumped.
            siblings = Siblings.line_up(
                self.data, level, level.sizes - obstructed, first_only=False
            )
            joins = siblings.joins_per_group()
            steps = joins * level.depth * (level.length + 4) * tuning.STEPS_PER_JOINED_VALUE
            if level.depth > max(3, self.data.limits.min_samples):
                # Each group is searched later. That is the larger cost of many near-copies.
                steps += measuring_steps(level.sizes, level.depth, level.length)
            planned = np.bincount(level.root, steps, minlength=len(spent))
            too_much = spent + planned > credit + self.budget.allowance
            for root in np.flatnonzero(too_much & ~crowded):
                self.budget.give_up(after_trying=bool(spent[root] > credit[root]))
                crowded[root] = True
            spent += planned
            self.budget.spend(planned[~crowded].sum())
            pending += _join_in_batches(self.data, siblings, joins * ~crowded[level.root])

        found = [level.with_groups(~crowded[level.root]) for level in found]
        found += self._dive(seeds.with_groups(crowded[seeds.root]))
        return [level for level in found if level and level.depth >= self.data.limits.min_samples]

    def _jump(self, level: Level) -> tuple[Level, list[Level], Array]:
        """Replace each family that is one cluster by that cluster, and count what stops others."""
        closed = []
        keep, obstructed = np.ones(len(level.family), bool), np.zeros(len(level.family), int)
        for members, windows in level.uniform_families(tuning.FEWEST_SIBLINGS_TO_JUMP):
            added = level.samples[members, -1].tolist()
            samples = level.samples[members[0], :-1].tolist() + added
            if obstacles := self.closure.obstacles(samples, windows, level.length):
                obstructed[members] = [obstacles[sample] for sample in added]
            else:
                keep[members] = False
                closed.append(level.widened(members[0], samples, windows))
        return level.with_groups(keep), closed, obstructed[keep]

    def _dive(self, seeds: Level) -> Iterator[Level]:
        for _ in range(tuning.DIVES):
            if not seeds:
                return
            best: dict[int, Group] = {}
            level = seeds
            while level:
                yield level
                if level.depth > self.data.limits.min_samples:
                    for root, group in zip(level.root.tolist(), level.groups(), strict=True):
                        if root not in best or group.size_bound > best[root].size_bound:
                            best[root] = group
                siblings = Siblings.line_up(self.data, level, -level.bound, first_only=True)
                level = siblings.join(self.data, np.ones(len(level.family), dtype=bool))
            self._dived[seeds.length] += best.values()
            order = np.lexsort((-seeds.bound, seeds.family))
            untried = np.diff(seeds.family[order], prepend=-1) == 0
            seeds = self._without_dived(seeds.with_groups(untried[np.argsort(order)]))

    def _without_dived(self, seeds: Level) -> Level:
        """Drop the rows inside a group that a dive has found: they lead to its near-copies."""
        if not (seeds and self._dived[seeds.length]):
            return seeds
        first, second = seeds.samples[0, :2].tolist()
        dived = [g for g in self._dived[seeds.length] if first in g.samples and second in g.samples]
        if not dived:
            return seeds
        n_cells = self.data.n_cells
        outside = np.ones((self.data.n_samples, n_cells), dtype=bool)
        for group in dived:
            for sample in group.samples:
                outside[sample][group.windows] = False
        cells = np.repeat(seeds.samples[:, 2] * n_cells, seeds.sizes) + seeds.window
        return seeds.with_rows(outside.take(cells), self.data)


def _join_in_batches(data: Windows, siblings: Siblings, joins: Array) -> Iterator[Level]:
    batch = np.cumsum(joins) // tuning.JOINS_AT_ONCE
    chosen = [(batch == number) & (joins > 0) for number in np.unique(batch[joins > 0])]
    each = data.backend.map if len(chosen) > 1 else map
    return filter(None, each(partial(siblings.join, data), chosen))
