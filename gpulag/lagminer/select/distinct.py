"""The default output: clusters without near-copies, largest first."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from itertools import count

import numpy as np

from gpulag.lagminer import tuning
from gpulag.lagminer.rules.boxes import Boxes
from gpulag.lagminer.rules.keys import run_starts
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.scan.groups import Group, measuring_steps
from gpulag.lagminer.select.climbing import Climber
from gpulag.lagminer.select.cluster import Cluster, Rank, ranks_of, size_rank
from gpulag.lagminer.select.coverage import Coverage
from gpulag.lagminer.select.greedy import fill
from gpulag.lagminer.select.growth import grow, trade_time_for_genes
from gpulag.lagminer.select.more_genes import GeneFinder
from gpulag.lagminer.select.recovery import Recovery


def without_near_copies(
    data: Windows, clusters: list[Cluster], eligible: Callable[[int], bool] = lambda _: True
) -> list[Cluster]:
    """Go down the eligible clusters, largest first, and keep each that is at most half covered.

    `eligible` takes a position in `clusters`. It may be costly, so it is asked last.
    """
    coverage, kept = Coverage(data), []
    ranks = ranks_of(clusters, data.n_times)
    for index in sorted(range(len(ranks)), key=ranks.__getitem__):
        if not coverage.is_near_copy(clusters[index]) and eligible(index):
            coverage.add(clusters[index])
            kept.append(clusters[index])
    return kept


class GreedyList:
    """The same walk, where a crowded group is searched only when its turn comes."""

    def __init__(self, data: Windows, steps: float, climbing_steps: float) -> None:
        self.data, self.steps, self.spent = data, steps, 0.0
        self.finder = GeneFinder(data)
        self.climber = Climber(self.finder, climbing_steps)
        self.kept: list[Cluster] = []
        self.coverage = Coverage(data)
        self.explored = Coverage(data)
        """Also windows that led only to near-copies. They start no further search."""

    def build(self, recovery: Recovery, crowded: Iterable[Group]) -> list[Cluster]:
        n_times, arrival = self.data.n_times, count()
        queue: list[tuple[Rank, int, int | Cluster | Group]]
        queue = [
            (rank, next(arrival), at)
            for at, rank in enumerate(ranks_of(recovery.candidates, n_times))
        ]
        queue += [(size_rank(group.size_bound), next(arrival), group) for group in crowded]
        heapq.heapify(queue)
        while queue and self.spent <= 2 * self.steps:
            _, _, entry = heapq.heappop(queue)
            if isinstance(entry, Group):
                offers = list(self._search(entry))
            else:
                cluster = recovery.candidates[entry] if isinstance(entry, int) else entry
                if self.coverage.is_near_copy(cluster):
                    continue
                if isinstance(entry, int) and not recovery.is_optimal(entry):
                    continue
                offers = self._consider(cluster)
            for offer in offers:
                heapq.heappush(queue, (offer.rank(n_times), next(arrival), offer))
        # Growing changes sizes, and with them what lies above each entry.
        return without_near_copies(self.data, self.kept)

    def _consider(self, cluster: Cluster) -> list[Cluster]:
        """Keep the cluster once it is grown, or return a better one to queue in its place."""
        data = self.data
        shorter = trade_time_for_genes(self.finder, cluster) if self.spent <= self.steps else None
        if shorter is None:
            grown = grow(self.finder, cluster)
            if not self.kept and (larger := self.climber.improve(grown)):
                return [larger, grown]
            self.explored.add(grown)
            if not self.coverage.is_near_copy(grown):
                self.coverage.add(grown)
                self.kept.append(grown)
                return []
            self.spent += tuning.STEPS_PER_ADDED_SAMPLE * (
                len(grown.samples) - len(cluster.samples)
            )
        # Only growth that adds no entry is charged: the cube's size limits the entries.
        self.spent += 500 + data.n_cells / data.tords.size / 5
        return [shorter] if shorter else []

    def _search(self, group: Group) -> Iterator[Cluster]:
        """Maximal clusters of the group, each started from windows that are still fresh."""
        if self.spent > self.steps:
            return
        data, limits = self.data, self.data.limits
        samples, length, windows, _ = group
        genes = windows // data.n_times
        fresh = self.explored.shares(group) <= 0.5
        boxes = None
        while self.spent <= self.steps and 2 * run_starts(genes[fresh]).sum() >= limits.min_genes:
            if boxes is None:
                self.spent += measuring_steps(len(windows), len(samples), length)
                boxes = Boxes.measure_contested(data, samples, windows, length)
                covered = self.coverage.shares(group)
                assert boxes is not None  # it was given no limit
            self.spent += 300 + 3 * len(windows)
            core = fill(boxes, genes, limits, offered=np.flatnonzero(fresh))
            members = fill(boxes, genes, limits, chosen=core)
            if len(members) < limits.min_genes:
                return
            if covered[members].mean() <= 0.5:
                yield Cluster(samples, length, windows[members])
            elif self.spent > tuning.THOROUGH_SHARE * self.steps:
                self.explored.add(Cluster(samples, length, windows[core]))
            fresh[members] = False
