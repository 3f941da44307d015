"""Groups on the host: windows that are valid on the same samples, with the same TORDs and middles.

Every cluster lies inside one group, so only the S²Score is left to decide there.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from math import comb
from typing import NamedTuple, Self

import numpy as np

from gpulag.lagminer.rules.keys import run_starts, select, sort_rows
from gpulag.lagminer.rules.windows import Windows
from gpulag_backends import Array


class Group(NamedTuple):
    samples: tuple[int, ...]
    length: int
    windows: Array
    """In ascending order, which is by gene and then by start."""
    bound: int
    """No cluster in this group has more genes."""

    @property
    def size_bound(self) -> int:
        return self.bound * len(self.samples) * self.length


def measuring_steps(n_windows: Array, n_samples: int, length: int) -> Array:
    """The work of computing all the ratios of a group."""
    return 150 + n_windows * comb(n_samples, 3) * length / 100


def examples(group: Array) -> Array:
    """One row of each group. A group without rows gets the first of all."""
    example = np.zeros(group.max(initial=-1) + 1, dtype=np.int64)
    example[group] = np.arange(len(group))
    return example


@dataclass(frozen=True)
class Level:
    """Many groups with equally many samples, as one table of rows sorted by group and window."""

    length: int
    window: Array
    """For each row."""
    group: Array
    """For each row."""
    samples: Array
    """For each group, in the order that they were added."""
    family: Array
    """For each group. A family's groups grew from one group, by one sample each."""
    root: Array
    """For each group: the family of triplets that it descends from."""
    bound: Array
    """For each group."""
    closed: bool = False
    """Each group is known to be one cluster."""

    @classmethod
    def collect(
        cls,
        data: Windows,
        length: int,
        window: Array,
        group: Array,
        *described: Array,
    ) -> Self:
        """Build a level from unsorted rows, and each group's samples, family, root and bound."""
        group, window = sort_rows(group, window, len(described[0]), data.n_cells)
        samples, family, root, bound = described
        return cls(length, window, group, samples, family, root, bound).with_enough_genes(data)

    @classmethod
    def empty(cls, length: int) -> Self:
        none = np.zeros(0, dtype=np.int64)
        return cls(length, none, none, none.reshape(0, 3), none, none, none)

    def __bool__(self) -> bool:
        return len(self.window) > 0

    @property
    def depth(self) -> int:
        return int(self.samples.shape[1])

    @cached_property
    def edges(self) -> Array:
        """Where each group's rows begin, and where the last ends."""
        return np.searchsorted(self.group, np.arange(len(self.family) + 1))

    @property
    def sizes(self) -> Array:
        return np.diff(self.edges)

    def with_enough_genes(self, data: Windows) -> Self:
        """Drop the groups that are too small once each gene counts only once."""
        if not self:
            return self.with_groups(np.zeros(len(self.family), dtype=bool))
        is_new = run_starts(self.window // data.n_times)
        (filled,) = np.nonzero(self.sizes)
        is_new[self.edges[filled]] = True
        genes = np.zeros_like(self.bound)
        genes[filled] = np.add.reduceat(is_new, self.edges[filled], dtype=np.int32)
        bound = np.minimum(self.bound, genes)
        return replace(self, bound=bound).with_groups(bound >= data.limits.min_genes)

    def with_groups(self, keep: Array) -> Self:
        if keep.all():
            return self
        sizes = self.sizes
        return replace(
            self,
            window=self.window[np.repeat(keep, sizes)],
            group=np.repeat(np.arange(np.count_nonzero(keep)), sizes[keep]),
            samples=self.samples[keep],
            family=self.family[keep],
            root=self.root[keep],
            bound=self.bound[keep],
        )

    def with_rows(self, keep: Array, data: Windows) -> Self:
        window, group = select(data.backend, keep, self.window, self.group)
        kept = replace(self, window=window, group=group)
        return kept.with_enough_genes(data)

    def uniform_families(self, fewest_groups: int) -> Iterator[tuple[Array, Array]]:
        """The groups and the windows of each family whose groups all hold the same windows."""
        if not self:
            return
        order = np.argsort(self.family, kind="stable")
        starts = np.flatnonzero(np.diff(self.family[order], prepend=-1))
        counts = np.diff(starts, append=len(order))
        sums = np.add.reduceat(self.window, self.edges[:-1])[order]
        alike = np.minimum.reduceat(sums, starts) == np.maximum.reduceat(sums, starts)
        for family in np.flatnonzero(alike & (counts >= fewest_groups)):
            members = order[starts[family] :][: counts[family]]
            if len({self.windows_of(group).tobytes() for group in members}) == 1:
                yield members, self.windows_of(members[0])

    def widened(self, group: int, samples: list[int], windows: Array) -> Self:
        """One of the groups alone, as a cluster on more samples."""
        one = [group]
        described = np.array([samples]), self.family[one], self.root[one], self.bound[one]
        return type(self)(self.length, windows, np.zeros_like(windows), *described, closed=True)

    def windows_of(self, group: int) -> Array:
        return self.window[self.edges[group] : self.edges[group + 1]]

    def sample_sets(self) -> list[tuple[int, ...]]:
        return list(map(tuple, np.sort(self.samples, axis=1).tolist()))

    def groups(self) -> Iterator[Group]:
        distinct: dict[tuple[int, ...], tuple[int, ...]] = {}
        described = self.sample_sets(), pairwise(self.edges.tolist()), self.bound.tolist()
        for samples, (begin, end), bound in zip(*described, strict=True):
            shared = distinct.setdefault(samples, samples)
            yield Group(shared, self.length, self.window[begin:end], bound)
