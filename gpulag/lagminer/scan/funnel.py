"""How far each window got, so that an empty result can be explained."""

from enum import IntEnum
from itertools import combinations
from threading import Lock

import numpy as np

from gpulag.lagminer.rules.regulation import is_regulated
from gpulag.lagminer.rules.windows import Windows
from gpulag_backends import Array


class Stage(IntEnum):
    PRESENT = 0
    REGULATED = 1
    COHERENT = 2
    SAME_TORD = 3
    COMPACT = 4
    EXTENDED = 5


RULES = (
    "missing values",
    "samples too alike (`gamma`, `min_diff`)",
    "not coherent over time (`epsilon`, `min_times`, `min_samples`)",
    "too few genes with the same time order (`min_genes`)",
    "too few genes with the same ratios (`epsilon`, `min_genes`)",
    "too few samples in common (`min_samples`)",
    "no large enough set agrees on all triplets (`epsilon`, `min_genes`)",
)
"""Why a window that passed so many stages, and no more, is in no cluster."""


class Funnel:
    """Flags for the windows that passed a stage on at least one set of samples."""

    def __init__(self, on_device: Windows) -> None:
        self._backend, self._n_starts = on_device.backend, on_device.n_starts
        self._on_device: dict[Stage, Array] = {}
        self._on_host = np.zeros((len(Stage), self._n_starts), dtype=bool)
        self._lock = Lock()

    def record_on_device(self, stage: Stage, windows: Array) -> None:
        if windows.shape[0]:
            flags = self._backend.flag(windows, self._n_starts)
            with self._lock:
                self._on_device[stage] = flags | self._on_device.get(stage, flags)

    def record(self, stage: Stage, windows: Array) -> None:
        self._on_host[stage, windows] = True

    def stages_passed(self, data: Windows) -> Array:
        """For each gene and start, how many stages its window passed. `data` is on the host."""
        passed = self._on_host.copy()
        for stage, flags in self._on_device.items():
            passed[stage] = self._backend.to_host(flags)
        tiles = data.backend.tiles(data.n_starts, bytes_each=32)
        early = data.backend.map(lambda starts: _present_and_regulated(data, starts), tiles)
        passed[: Stage.COHERENT] = np.concatenate(list(early), axis=1)
        counts = np.logical_and.accumulate(passed).sum(axis=0)
        return counts[data.in_gene].reshape(data.n_genes, data.n_times - data.limits.min_times + 1)


def _present_and_regulated(data: Windows, starts: slice) -> Array:
    """Test what the scan decides only in passing: do enough samples pass the first two rules?"""
    limits, count = data.limits, starts.stop - starts.start
    series = data.series[:, starts.start : starts.stop + limits.min_times - 1]

    def throughout(flags: Array) -> Array:
        return np.all([flags[..., at : at + count] for at in range(limits.min_times)], axis=0)

    present = throughout(np.isfinite(series))
    partners = present.astype(np.int32)
    for pair in combinations(range(data.n_samples), 2):
        first, second = (series[sample] for sample in pair)
        regulated = throughout(is_regulated(np, first, second, np.abs(first - second), limits))
        for sample in pair:
            partners[sample] += regulated
    return np.sum([present, partners >= limits.min_samples], axis=1) >= limits.min_samples
