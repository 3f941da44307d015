"""Adding to a cluster every gene of the cube that fits it."""

import numpy as np

from gpulag.lagminer import tuning
from gpulag.lagminer.rules.boxes import Boxes
from gpulag.lagminer.rules.s2score import is_coherent
from gpulag.lagminer.rules.tord import like_first
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.select.cluster import Cluster
from gpulag.lagminer.select.greedy import fill
from gpulag_backends import Array


class GeneFinder:
    """Many clusters begin with the same three samples, so it remembers the windows valid there."""

    def __init__(self, data: Windows) -> None:
        self.data = data
        self._known: dict[tuple[object, ...], tuple[Array, Boxes]] = {}
        self._rows_known = 0

    def add_genes(self, cluster: Cluster) -> Cluster:
        data, limits = self.data, self.data.limits
        samples, length, windows = cluster
        tords = data.tords.values.reshape(data.n_samples, data.n_cells)
        others, boxes = self._valid_like(windows[0], samples[:3], length)
        hull = Boxes.measure_hull(data, samples[:3], windows, length)
        others = others.compress(boxes.agree_with(hull, limits))
        is_outside = np.ones(data.n_genes, dtype=bool)
        is_outside[windows // data.n_times] = False
        others = others.compress(is_outside[others // data.n_times])
        for sample in samples[3:]:
            others = others.compress(tords[sample].take(others) == tords[sample, windows[0]])

        # A few triplets rule out most windows, which spares measuring them on all the others.
        for count in sorted({min(each, len(samples)) for each in (4, 6, len(samples))} - {1, 2, 3}):
            if len(others):
                hull = Boxes.measure_hull(data, samples[:count], windows, length)
                boxes = Boxes.measure(data, samples[:count], others, length)
                others = others.compress(boxes.agree_with(hull, limits))
        if len(others) and length > limits.min_times:
            values = data.gather(np.array(samples)[:, None], np.append(windows[0], others), length)
            others = others.compress(like_first(values).all(axis=0)[1:])
        if len(others) == 0:
            return cluster

        # The members take part as one box, their hull.
        boxes = Boxes(*np.concatenate([hull, Boxes.measure(data, samples, others, length)], axis=2))
        chosen = fill(boxes, np.append(-1, others // data.n_times), limits, chosen=np.arange(1))
        return cluster._replace(windows=np.sort(np.append(windows, others[chosen[1:] - 1])))

    def _valid_like(
        self, window: int, samples: tuple[int, ...], length: int
    ) -> tuple[Array, Boxes]:
        """The windows that are valid on up to three samples, and begin with the TORDs of one."""
        data = self.data
        tords = data.tords.values.reshape(data.n_samples, data.n_cells)
        key = samples, length, *(tords[sample, window] for sample in samples)
        if key not in self._known:
            others = data.with_tords_of(window, samples, length)
            if len(samples) < 3:
                others = others.compress(data.is_usable(samples, others, length))
            boxes = Boxes.measure(data, samples, others, length)
            valid = np.flatnonzero(is_coherent(*boxes, data.limits).all(axis=0))
            while self._known and self._rows_known > tuning.WINDOWS_REMEMBERED:
                self._rows_known -= len(self._known.pop(next(iter(self._known)))[0])
            self._known[key] = others[valid], boxes.take(valid)
            self._rows_known += len(valid)
        return self._known[key]
