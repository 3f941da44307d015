"""A slow reference, written straight from the model's definition (docs/mining-method.md).

It shares no code with gpulag. Clusters are (genes, samples, length, starts) tuples.
"""

from itertools import combinations
from math import isfinite


class Reference:
    def __init__(
        self, values, min_genes=10, min_samples=3, min_times=4, epsilon=0.1, gamma=0.1, min_diff=0
    ):
        self.values = values.tolist()
        self.n_genes, self.n_samples, self.n_times = values.shape
        self.min_genes, self.min_samples, self.min_times = min_genes, min_samples, min_times
        self.epsilon, self.gamma, self.min_diff = epsilon, gamma, min_diff
        self.genes = [gene for gene in range(self.n_genes) if self._takes_part(gene)]
        self._windows, self._earliest = {}, {}

    def _takes_part(self, gene):
        return self.n_times == 1 or any(
            len(set(filter(isfinite, series))) > 1 for series in self.values[gene]
        )

    def _describe(self, gene, start, samples, length):
        """A window's TORDs and (middle, ratio) lists; None if it is missing or not regulated."""
        if start < 0 or start + length > self.n_times:
            return None
        series = {s: self.values[gene][s][start : start + length] for s in samples}
        if not all(isfinite(value) for s in samples for value in series[s]):
            return None
        for s, t in combinations(samples, 2):
            for a, b in zip(series[s], series[t], strict=True):
                least = max(self.gamma * min(abs(a), abs(b)), self.min_diff) * (1 - 1e-9)
                if a == b or abs(a - b) < least:
                    return None
        tords = []
        for s in samples:
            levels = sorted(set(series[s]))
            ranks = tuple(levels.index(value) for value in series[s])
            tords.append(min(ranks, tuple(len(levels) - 1 - rank for rank in ranks)))
        ratios = []
        for triplet in combinations(samples, 3):
            ratios.append([])
            for time in range(length):
                at = {s: series[s][time] for s in triplet}
                v = sorted(triplet, key=at.get)[1]
                u, w = (s for s in triplet if s != v)
                ratios[-1].append((v, (at[v] - at[u]) / (at[w] - at[u])))
        return tords, ratios

    def s2score(self, genes, samples, length, starts):
        """The span of the ratios; infinite if any other rule fails."""
        windows = []
        for gene, start in zip(genes, starts, strict=True):
            key = (gene, start, samples, length)
            if key not in self._windows:
                self._windows[key] = self._describe(*key)
            windows.append(self._windows[key])
        if None in windows or any(tords != windows[0][0] for tords, _ in windows):
            return float("inf")
        score = 0.0
        for triplet in zip(*(ratios for _, ratios in windows), strict=True):
            middles, ratios = zip(*(cell for window in triplet for cell in window), strict=True)
            if len(set(middles)) > 1:
                return float("inf")
            score = max(score, max(ratios) - min(ratios))
        return score

    def is_valid(self, *cluster):
        return self.s2score(*cluster) <= self.epsilon + 1e-9

    def earliest_starts(self, genes, samples, length):
        """The smallest valid starts in gene order, or None if there are none."""

        def complete(starts):
            if len(starts) == len(genes):
                return starts
            for start in range(self.n_times - length + 1):
                trial = (*starts, start)
                if self.is_valid(genes[: len(trial)], samples, length, trial) and (
                    found := complete(trial)
                ):
                    return found
            return None

        key = (genes, samples, length)
        if key not in self._earliest:
            hopeless = len(genes) > 1 and not self.earliest_starts(genes[:-1], samples, length)
            self._earliest[key] = None if hopeless else complete(())
        return self._earliest[key]

    def optimal(self):
        feasible = self.earliest_starts
        found = [
            (genes, samples, length, feasible(genes, samples, length))
            for samples in _subsets(range(self.n_samples), self.min_samples)
            for genes in _subsets(self.genes, self.min_genes)
            for length in range(self.min_times, self.n_times + 1)
            if feasible(genes, samples, length)
            and not feasible(genes, samples, length + 1)
            and not any(feasible(g, samples, self.min_times) for g in _plus_one(genes, self.genes))
            and not any(
                feasible(genes, s, length) for s in _plus_one(samples, range(self.n_samples))
            )
        ]
        return sorted(found, key=rank)

    def can_grow(self, genes, samples, length, starts):
        """Whether a gene, a sample or a time point can be added, with these windows kept."""
        return (
            any(
                self.is_valid((gene,), samples, length, (start,))
                and self.is_valid((*genes, gene), samples, length, (*starts, start))
                for gene in set(self.genes) - set(genes)
                for start in range(self.n_times)
            )
            or any(
                self.is_valid(genes, wider, length, starts)
                for wider in _plus_one(samples, range(self.n_samples))
            )
            or self.is_valid(genes, samples, length + 1, starts)
            or self.is_valid(genes, samples, length + 1, [start - 1 for start in starts])
        )


def size(cluster):
    genes, samples, length, _ = cluster
    return len(genes) * len(samples) * length


def rank(cluster):
    return -size(cluster), cluster[0], cluster[1]


def without_near_copies(clusters):
    """Go down the list, and keep each cluster that is at most half covered."""
    kept, covered = [], set()
    for cluster in clusters:
        genes, samples, length, starts = cluster
        cells = {
            (gene, sample, start + time)
            for gene, start in zip(genes, starts, strict=True)
            for sample in samples
            for time in range(length)
        }
        if 2 * len(cells & covered) <= len(cells):
            kept.append(cluster)
            covered |= cells
    return kept


def _subsets(items, least):
    return [c for count in range(least, len(items) + 1) for c in combinations(items, count)]


def _plus_one(chosen, items):
    return [tuple(sorted((*chosen, item))) for item in items if item not in chosen]
