"""Optimal cluster recovery: which of the maximal sets no other set improves on."""

import numpy as np

from gpulag.lagminer.rules.keys import sort_rows
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.select.cluster import Cluster, size_rank, sortable


class Recovery:
    """Candidates ordered by genes, length and samples (most first), then by earliest starts.

    In that order a candidate is optimal exactly when no earlier one holds all its genes and all
    its samples. Such a rival has another gene, a longer window, another sample or earlier starts.
    """

    def __init__(self, data: Windows, candidates: list[Cluster]) -> None:
        starts = sortable(candidates, lambda windows: windows)
        keys = [
            size_rank(len(c.windows)) + size_rank((c.length << 16) + len(c.samples)) + own
            for c, own in zip(candidates, starts, strict=True)
        ]
        self.candidates = [candidates[at] for at in sorted(range(len(keys)), key=keys.__getitem__)]
        self._n_times = data.n_times
        count = max(1, len(candidates))
        sizes = [len(each.windows) for each in self.candidates]
        windows = np.concatenate([np.arange(0), *(each.windows for each in self.candidates)])
        genes = windows // data.n_times
        self._frequency = np.bincount(genes, minlength=data.n_genes)
        self._edges = np.cumulative_sum(self._frequency, include_initial=True)
        holders = np.repeat(np.arange(len(sizes)), sizes)
        _, self._holders = sort_rows(genes, holders, data.n_genes, count)
        self._with_gene: dict[int, int] = {}

        sample_sets = dict.fromkeys(each.samples for each in self.candidates)
        number = {samples: at for at, samples in enumerate(sample_sets)}
        holds = np.zeros((data.n_samples, len(number)), dtype=bool)
        for samples, at in number.items():
            holds[samples, at] = True
        numbers = np.array([number[each.samples] for each in self.candidates], dtype=int)
        self._with_sample = [_bit_set(row[numbers]) for row in holds]

    def is_optimal(self, index: int) -> bool:
        candidate = self.candidates[index]
        rivals = (1 << index) - 1
        for sample in candidate.samples:
            rivals &= self._with_sample[sample]
        genes = candidate.windows // self._n_times
        for gene in genes[self._frequency[genes].argsort()].tolist():
            if not rivals:
                break
            rivals &= self._holding(gene)
        return not rivals

    def _holding(self, gene: int) -> int:
        if gene not in self._with_gene:
            holders = self._holders[self._edges[gene] : self._edges[gene + 1]]
            flags = np.zeros(holders[-1] + 1, dtype=bool)
            flags[holders] = True
            self._with_gene[gene] = _bit_set(flags)
        return self._with_gene[gene]


def _bit_set(flags: np.ndarray) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
