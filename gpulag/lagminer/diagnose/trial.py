"""One short search that asks only whether any cluster exists."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gpulag.lagminer import tuning
from gpulag.lagminer.extend.sample_extension import SampleExtension
from gpulag.lagminer.rules.boxes import Boxes
from gpulag.lagminer.rules.s2score import is_coherent
from gpulag.lagminer.rules.thresholds import Thresholds
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.scan.groups import measuring_steps
from gpulag.lagminer.scan.triplets import ArrayStage
from gpulag.lagminer.search import triplet_cells
from gpulag.lagminer.select.cluster import Cluster
from gpulag.lagminer.select.greedy import fill
from gpulag.lagminer.work_limits import Budget
from gpulag_backends import Array, NumpyBackend


class Trial:
    def __init__(self, steps: float) -> None:
        self.steps, self.spent = steps, 0.0
        # On one thread nothing runs ahead, so the count of steps is the same in every run.
        self._host = NumpyBackend.open(threads=1)

    def finds(self, values: Array, limits: Thresholds) -> bool:
        """In a large cube, begin with a pilot on every so many genes."""
        stride = int(triplet_cells(values.shape) / tuning.TRIPLET_CELLS_IN_PILOT)
        telling_stride = min(stride, limits.min_genes // tuning.MEMBERS_IN_PILOT)
        if telling_stride >= tuning.SHORTEST_PILOT_STRIDE and limits.min_samples >= 3:
            return self._finds_where_pilot_points(values, limits, telling_stride)
        if stride >= tuning.SHORTEST_PILOT_STRIDE and any(self._clusters(values[::stride], limits)):
            return True
        return any(self._clusters(values, limits))

    def _finds_where_pilot_points(self, values: Array, limits: Thresholds, stride: int) -> bool:
        """A cluster of many genes leaves a smaller one in the pilot, with its samples and TORDs."""
        expected = limits.min_genes // stride
        lenient = replace(limits, min_genes=int(expected * tuning.PILOT_LENIENCE))
        data, smaller = Windows(self._host, values, limits), []
        for cluster in self._clusters(values[::stride], lenient):
            if len(cluster.windows) < expected:
                smaller.append(cluster)
            elif self._is_part_of_one(data, cluster, stride):
                return True
        smaller.sort(key=lambda each: -len(each.windows))
        return any(
            self._is_part_of_one(data, each, stride) for each in smaller[: tuning.GROUPS_TRIED]
        )

    def _is_part_of_one(self, data: Windows, in_pilot: Cluster, stride: int) -> bool:
        """Search all genes' windows that have the TORDs of a pilot's cluster."""
        samples, length, windows = in_pilot
        gene, start = divmod(int(windows[0]), data.n_times)
        alike = data.with_tords_of(gene * stride * data.n_times + start, samples, length)
        self.spent += data.n_cells / 100 + 2 * measuring_steps(len(alike), len(samples), length)
        boxes = Boxes.measure(data, samples, alike, length)
        (valid,) = np.nonzero(is_coherent(*boxes, data.limits).all(axis=0))
        members = fill(boxes, alike // data.n_times, data.limits, offered=valid)
        return len(members) >= data.limits.min_genes

    def _clusters(self, values: Array, limits: Thresholds) -> Iterator[Cluster]:
        """Some clusters, while the steps last."""
        if self.spent > self.steps or len(values) < limits.min_genes:
            return
        data = Windows(self._host, values, limits)
        stage, budget = ArrayStage(data), Budget(self.steps, part=self.steps / 10)
        extension = SampleExtension(data, budget, deepest=limits.min_samples)
        counted = 0.0

        def count_steps() -> None:
            nonlocal counted
            self.spent += stage.steps + budget.spent - counted
            counted = stage.steps + budget.spent

        for seeds in stage:
            for level in extension.extend(seeds):
                for at in np.argsort(-level.bound, kind="stable")[: tuning.GROUPS_TRIED]:
                    samples, windows = tuple(sorted(level.samples[at])), level.windows_of(at)
                    budget.spend(2 * measuring_steps(len(windows), level.depth, level.length))
                    boxes = Boxes.measure(data, samples, windows, level.length)
                    members = windows[fill(boxes, windows // data.n_times, limits)]
                    if len(members) >= limits.min_genes:
                        count_steps()
                        yield Cluster(samples, level.length, members)
            count_steps()
            if self.spent > self.steps:
                return
