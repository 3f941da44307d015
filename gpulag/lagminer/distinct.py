"""The default output: clusters without near-copies, largest first."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np

from gpulag.lagminer.boxes import Boxes
from gpulag.lagminer.cluster import Cluster
from gpulag.lagminer.coverage import Coverage
from gpulag.lagminer.greedy import fill
from gpulag.lagminer.groups import Group, measuring_steps
from gpulag.lagminer.growth import grow
from gpulag.lagminer.recovery import Recovery
from gpulag.lagminer.windows import Windows


def distinct_optimal(data: Windows, recovery: Recovery) -> list[Cluster]:
    """Go down the optimal clusters, and keep each that is at most half covered."""
    coverage, kept = Coverage(data), []
    for index in recovery.by_rank():
        cluster = recovery.candidates[index]
        if not coverage.is_near_copy(cluster) and recovery.is_optimal(index):
            coverage.add(cluster)
            kept.append(cluster)
    return kept


class GreedyList:
    """The same walk, where a crowded group is searched only when its turn comes."""

    def __init__(self, data: Windows, steps: float) -> None:
        self.data, self.steps_left = data, steps
        self.coverage = Coverage(data)
        self.explored = Coverage(data)
        """Also the windows that led only to near-copies. They start no further search."""

    def build(self, recovery: Recovery, crowded: Iterable[Group]) -> list[Cluster]:
        arrival = count()
        queue: list[tuple[int, int, int | Cluster | Group]]
        queue = [(-recovery.candidates[at].size, next(arrival), at) for at in recovery.by_rank()]
        queue += [(-group.size_bound, next(arrival), group) for group in crowded]
        heapq.heapify(queue)
        kept = []
        while queue:
            _, _, entry = heapq.heappop(queue)
            if isinstance(entry, Group):
                for cluster in self._search(entry):
                    heapq.heappush(queue, (-cluster.size, next(arrival), cluster))
                continue
            cluster = recovery.candidates[entry] if isinstance(entry, int) else entry
            if self.coverage.is_near_copy(cluster):
                continue
            if isinstance(entry, int) and not recovery.is_optimal(entry):
                continue
            grown = grow(self.data, cluster)
            self.explored.add(grown)
            if not self.coverage.is_near_copy(grown):
                self.coverage.add(grown)
                kept.append(grown)
        # Growing changes sizes, and with them what lies above each entry.
        return list(_without_near_copies(self.data, kept))

    def _search(self, group: Group) -> Iterator[Cluster]:
        """Maximal clusters of the group, each started from windows that are still fresh."""
        data, limits = self.data, self.data.limits
        if self.steps_left <= 0:
            return
        genes = group.windows // data.n_times
        fresh = self.explored.shares(group) <= 0.5
        boxes = None
        while self.steps_left > 0 and 2 * len(np.unique(genes[fresh])) >= limits.min_genes:
            if boxes is None:
                boxes = Boxes.measure(data, group.samples, group.windows, group.length).contested(
                    limits
                )
                covered = self.coverage.shares(group)
            self.steps_left -= measuring_steps(len(genes), len(group.samples), group.length)
            self.steps_left -= 300 + 3 * len(genes)
            core = fill(boxes, genes, limits, offered=np.flatnonzero(fresh))
            members = fill(boxes, genes, limits, chosen=core)
            if len(members) < limits.min_genes:
                return
            cluster = Cluster(group.samples, group.length, group.windows[members])
            if covered[members].mean() > 0.5:
                self.explored.add(cluster._replace(windows=group.windows[core]))
            else:
                yield cluster
            fresh[members] = False


def _without_near_copies(data: Windows, clusters: list[Cluster]) -> Iterator[Cluster]:
    coverage = Coverage(data)
    for cluster in sorted(clusters, key=lambda each: each.rank(data.n_times)):
        if not coverage.is_near_copy(cluster):
            coverage.add(cluster)
            yield cluster
