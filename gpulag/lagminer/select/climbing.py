"""Improving a cluster by adding, dropping or swapping one sample at a time.

A dive tries few sample sets. This search around the best of them makes up for that.
"""

from collections.abc import Iterator

import numpy as np

from gpulag.lagminer.rules.boxes import Boxes
from gpulag.lagminer.rules.s2score import is_coherent
from gpulag.lagminer.rules.tord import like_first
from gpulag.lagminer.scan.groups import measuring_steps
from gpulag.lagminer.select.cluster import Cluster
from gpulag.lagminer.select.greedy import fill
from gpulag.lagminer.select.more_genes import GeneFinder


class Climber:
    def __init__(self, finder: GeneFinder, steps: float) -> None:
        self.data, self.finder, self.steps_left = finder.data, finder, steps
        self._tried: set[tuple[tuple[int, ...], int]] = set()

    def improve(self, start: Cluster) -> Cluster | None:
        """A larger cluster on nearby samples, if one is found while the steps last."""
        best = start
        while larger := next((c for c in self._neighbours(best) if c.size > best.size), None):
            best = larger
        return None if best is start else best

    def _neighbours(self, cluster: Cluster) -> Iterator[Cluster]:
        inside = set(cluster.samples)
        outside = sorted(set(range(self.data.n_samples)) - inside)
        fewer = [inside - {sample} for sample in cluster.samples]
        sets = [inside | {sample} for sample in outside] + fewer
        sets += [rest | {sample} for sample in outside for rest in fewer]
        for samples in (tuple(sorted(each)) for each in sets):
            if self.steps_left <= 0:
                return
            allowed = len(samples) >= max(3, self.data.limits.min_samples)
            if allowed and (samples, cluster.length) not in self._tried:
                self._tried.add((samples, cluster.length))
                if moved := self._move(cluster, samples):
                    yield moved

    def _move(self, cluster: Cluster, samples: tuple[int, ...]) -> Cluster | None:
        """Keep the members that hold on `samples`, then add all the genes that fit."""
        data, limits = self.data, self.data.limits
        _, length, windows = cluster
        newest = max(set(samples) - set(cluster.samples), default=samples[-1])
        first, second = [sample for sample in samples if sample != newest][:2]
        # One triplet cheaply rules out most samples.
        self.steps_left -= measuring_steps(len(windows), 3, length)
        windows = windows[
            is_coherent(*data.ratio_range((first, second, newest), windows, length), limits)
        ]
        if 3 * len(windows) < len(cluster.windows):
            return None

        self.steps_left -= 1500 + 4 * measuring_steps(len(windows), len(samples), length)
        boxes = Boxes.measure(data, samples, windows, length)
        (valid,) = np.nonzero(is_coherent(*boxes, limits).all(axis=0))
        if len(valid) == 0:
            return None
        tords = data.tord(newest, windows[valid]).values
        alike = valid[tords == np.bincount(tords).argmax()]
        alike = alike[like_first(data.gather(np.c_[[newest]], windows[alike], length))[0]]
        kept = fill(boxes, windows // data.n_times, limits, offered=alike)
        moved = self.finder.add_genes(Cluster(samples, length, windows[kept]))
        return moved if len(moved.windows) >= limits.min_genes else None
