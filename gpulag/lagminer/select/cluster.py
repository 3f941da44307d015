"""A cluster, as positions in the cube."""

from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from gpulag.lagminer.rules.keys import run_starts
from gpulag.lagminer.rules.windows import Windows
from gpulag_backends import Array

Rank = bytes
_LARGEST = 1 << 62


class Cluster(NamedTuple):
    samples: tuple[int, ...]
    length: int
    windows: Array
    """One for each gene, ascending."""

    @property
    def size(self) -> int:
        return len(self.windows) * len(self.samples) * self.length

    def rank(self, n_times: int) -> Rank:
        return ranks_of([self], n_times)[0]


def size_rank(size: int) -> Rank:
    """Sorts ahead of every cluster of this size."""
    return (_LARGEST - size).to_bytes(8)


def ranks_of(clusters: list[Cluster], n_times: int) -> list[Rank]:
    """They sort the largest first, then by genes, then by samples."""
    sets = {
        samples: bytes(4) + _as_bytes(np.array(samples))
        for samples in {c.samples for c in clusters}
    }
    genes = sortable(clusters, lambda windows: windows // n_times + 1)
    return [
        size_rank(c.size) + own + sets[c.samples] for c, own in zip(clusters, genes, strict=True)
    ]


def sortable(clusters: list[Cluster], change: Callable[[Array], Array]) -> Iterator[bytes]:
    """For each cluster, bytes that compare as the list of its changed windows does."""
    joint = _as_bytes(change(np.concatenate([np.arange(0), *(each.windows for each in clusters)])))
    edges = accumulate((4 * len(each.windows) for each in clusters), initial=0)
    return (joint[begin:end] for begin, end in pairwise(edges))


def _as_bytes(numbers: Array) -> bytes:
    return bytes(numbers.astype(">u4").data)


def one_window_per_gene(data: Windows, clique: Array, window: Array) -> Iterator[tuple[int, Array]]:
    """Gene uniqueness: each clique that has enough genes, with each gene's earliest window.

    The rows are sorted by clique, then by window.
    """
    earliest = run_starts(clique) | run_starts(window // data.n_times)
    clique, window = clique[earliest], window[earliest]
    starts = np.flatnonzero(run_starts(clique))
    ends = np.append(starts[1:], len(clique))
    large = ends - starts >= data.limits.min_genes
    starts, ends = starts[large], ends[large]
    for number, start, end in zip(
        clique[starts].tolist(), starts.tolist(), ends.tolist(), strict=True
    ):
        yield number, window[start:end]
