"""A cluster, as positions in the cube."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpulag.lagminer.rules.windows import Windows
from gpulag_backends import Array

Rank = tuple[int, bytes, tuple[int, ...]]


class Cluster(NamedTuple):
    samples: tuple[int, ...]
    length: int
    windows: Array
    """One for each gene, ascending."""

    @property
    def size(self) -> int:
        return len(self.windows) * len(self.samples) * self.length

    def rank(self, n_times: int) -> Rank:
        """Sorts the largest first, then by genes, then by samples."""
        return -self.size, sortable(self.windows // n_times), self.samples


def sortable(numbers: Array) -> bytes:
    """Bytes that compare as the list of numbers does, at a fraction of its memory."""
    return bytes(numbers.astype(">u4").data)


def one_window_per_gene(data: Windows, clique: Array, window: Array) -> Iterator[tuple[int, Array]]:
    """Gene uniqueness: each clique that has enough genes, with each gene's earliest window.

    The rows are sorted by clique, then by window.
    """
    earliest = np.diff(clique * data.n_genes + window // data.n_times, prepend=-1) > 0
    clique, window = clique[earliest], window[earliest]
    starts = np.flatnonzero(np.diff(clique, prepend=-1))
    ends = np.append(starts[1:], len(clique))
    large = ends - starts >= data.limits.min_genes
    starts, ends = starts[large], ends[large]
    for number, start, end in zip(
        clique[starts].tolist(), starts.tolist(), ends.tolist(), strict=True
    ):
        yield number, window[start:end]
