"""The whole search, from a cube to clusters."""

from collections.abc import Iterator
from math import comb

from gpulag.errors import SearchLimitError
from gpulag.lagminer import tuning
from gpulag.lagminer.extend.sample_extension import SampleExtension
from gpulag.lagminer.extend.time_extension import at_every_length
from gpulag.lagminer.rules.thresholds import Thresholds
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.scan.funnel import Funnel, Stage
from gpulag.lagminer.scan.groups import Group, Level, measuring_steps
from gpulag.lagminer.scan.triplets import ArrayStage
from gpulag.lagminer.select.cluster import Cluster, ranks_of
from gpulag.lagminer.select.coverage import Coverage
from gpulag.lagminer.select.distinct import GreedyList, without_near_copies
from gpulag.lagminer.select.growth import holds
from gpulag.lagminer.select.msgtp import search_group, sweep_level
from gpulag.lagminer.select.recovery import Recovery
from gpulag.lagminer.work_limits import ADVICE, WorkLimits
from gpulag.pipeline.progress import progress_bar
from gpulag_backends import Array, Backend, BackendError, NumpyBackend


def triplet_cells(shape: tuple[int, ...]) -> int:
    """The size of the array stage for a cube of this shape."""
    n_genes, n_samples, n_times = shape
    return n_genes * n_times * max(1, comb(n_samples, 3))


class Search:
    def __init__(
        self,
        backend: Backend,
        values: Array,
        limits: Thresholds,
        work_limits: WorkLimits,
        *,
        progress: bool = False,
    ) -> None:
        self.work_limits, self.progress = work_limits, progress
        on_device = Windows(backend, values, limits)
        self.array_stage = ArrayStage(on_device)
        self.data = on_device
        if not isinstance(backend, NumpyBackend):
            self.data = Windows(NumpyBackend.open(backend.cpu_threads), values, limits)

    def all_optimal(self, max_clusters: int) -> list[Cluster]:
        recovery, _ = self._candidates()
        optimal = []
        for index, cluster in enumerate(recovery.candidates):
            if recovery.is_optimal(index):
                optimal.append(cluster)
            if len(optimal) > max_clusters:
                raise SearchLimitError(
                    f"The optimal clusters exceed `max_clusters` ({max_clusters:,}). {ADVICE}"
                )
        ranks = ranks_of(optimal, self.data.n_times)
        order = sorted(range(len(ranks)), key=ranks.__getitem__)
        return self._verified([optimal[at] for at in order])

    def default_list(self) -> list[Cluster]:
        recovery, crowded = self._candidates()
        if self.work_limits.exhaustive:
            return self._verified(
                without_near_copies(self.data, recovery.candidates, recovery.is_optimal)
            )
        steps = self.work_limits.greedy_steps
        climbing_steps = 0 if self.work_limits.extension.exhaustive else steps / 5
        return self._verified(GreedyList(self.data, steps, climbing_steps).build(recovery, crowded))

    def funnel(self) -> Funnel:
        """How far each window got in the search, which must have run."""
        if self.array_stage.is_narrowed:
            self.array_stage = ArrayStage(self.array_stage.data, may_narrow=False)
            self.work_limits = WorkLimits.for_default_list()
            for _ in self._levels():
                pass
        return self.array_stage.funnel

    def _verified(self, found: list[Cluster]) -> list[Cluster]:
        """What rests on a device's arithmetic is tested again on the host, by all four rules."""
        on_device = self.array_stage.data
        if on_device is not self.data and not all(holds(self.data, each) for each in found):
            raise BackendError(
                f"A cluster found on {on_device.backend.hardware} fails its check on the CPU, "
                "so that device cannot be trusted. Use `backend` numpy."
            )
        return found

    def _candidates(self) -> tuple[Recovery, list[Group]]:
        """The maximal sets of every group that can be listed, and the groups that cannot."""
        data, budget = self.data, self.work_limits.cliques
        listed: list[Cluster] = []
        waiting: list[Group] = []
        rows = 0
        for level in self._levels():
            if level.depth <= 3 or level.closed:
                clusters, level = sweep_level(data, level, budget)
                listed += clusters
            waiting += level.groups()
            rows += len(level.window) + tuning.ROWS_PER_GROUP * len(level.family)
            if rows > self.work_limits.held_rows:
                budget.give_up()
                waiting, rows = _most_promising(waiting, self.work_limits.held_rows / 2)

        searched, crowded = self._search_groups(waiting)
        return Recovery(data, listed + searched), crowded

    def _search_groups(self, groups: list[Group]) -> tuple[list[Cluster], list[Group]]:
        budget, listed = self.work_limits.cliques, []
        crowded = [group for group in groups if len(group.samples) <= 3]
        queue = sorted((g for g in groups if len(g.samples) > 3), key=lambda g: len(g.windows))
        # Small groups go first, while the allowance is high. But the heaviest goes before them:
        # if it is crowded, little is spent on its near-copies.
        if queue:
            weights = [measuring_steps(len(g.windows), len(g.samples), g.length) for g in queue]
            queue.insert(0, queue.pop(weights.index(max(weights))))
        hopeless = Coverage(self.data)
        for group in progress_bar(queue, "Searching groups", "group", show=self.progress):
            if budget.failures and hopeless.is_near_copy(group):
                crowded.append(group)
            elif (found := search_group(self.data, group, budget)) is None:
                crowded.append(group)
                hopeless.add(group)
            else:
                listed += found
        return listed, crowded

    def _levels(self) -> Iterator[Level]:
        """Every group that meets the minimums, at every length."""
        funnel = self.array_stage.funnel
        extension = SampleExtension(self.data, self.work_limits.extension)
        for seeds in progress_bar(self.array_stage, "Scanning samples", "pair", show=self.progress):
            if not seeds:
                continue
            funnel.record(Stage.COMPACT, seeds.window)
            for level in at_every_length(extension, seeds):
                funnel.record(Stage.EXTENDED, level.window)
                yield level


def _most_promising(groups: list[Group], room: float) -> tuple[list[Group], int]:
    kept, rows = [], 0
    for group in sorted(groups, key=lambda each: -each.size_bound):
        if rows > room:
            break
        kept.append(group._replace(windows=group.windows.copy()))
        rows += len(group.windows) + tuning.ROWS_PER_GROUP
    return kept, rows
