"""Which (gene, sample, time) cells a list of clusters covers."""

import numpy as np

from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.scan.groups import Group
from gpulag.lagminer.select.cluster import Cluster
from gpulag_backends import Array


class Coverage:
    def __init__(self, data: Windows) -> None:
        self._n_cells = data.n_cells
        self._covered = np.zeros(data.n_samples * data.n_cells, dtype=bool)
        self._offsets: dict[tuple[tuple[int, ...], int], Array] = {}

    def add(self, part: Cluster | Group) -> None:
        self._covered[self._cells(part)] = True

    def is_near_copy(self, part: Cluster | Group) -> bool:
        """Whether more than half of its cells are covered."""
        covered = self._covered.take(self._cells(part))
        return bool(2 * np.count_nonzero(covered) > covered.size)

    def shares(self, group: Group) -> Array:
        """The covered share of each window."""
        covered = self._covered.take(self._cells(group))
        return np.add.reduce(covered, axis=0, dtype=np.int32) / len(covered)

    def _cells(self, part: Cluster | Group) -> Array:
        shape = part.samples, part.length
        if shape not in self._offsets:
            offsets = np.add.outer(np.multiply(part.samples, self._n_cells), np.arange(part.length))
            self._offsets[shape] = offsets.reshape(-1, 1)
        return self._offsets[shape] + part.windows
