"""How far each window got, so that an empty result can be explained."""

from collections import defaultdict
from enum import IntEnum
from threading import Lock

import numpy as np

from gpulag.lagminer.rules.keys import distinct, joined
from gpulag.lagminer.rules.regulation import is_regulated, least_gap, margins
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
        self._backend, self._n_cells = on_device.backend, on_device.n_cells
        self._on_device: dict[Stage, list[Array]] = defaultdict(list)
        self._on_host = np.zeros((len(Stage), self._n_cells), dtype=bool)
        self._lock = Lock()

    def record_on_device(self, stage: Stage, windows: Array) -> None:
        with self._lock:
            parts = self._on_device[stage]
            parts.append(windows)
            if sum(each.shape[0] for each in parts) > 2 * self._n_cells:
                parts[:] = [distinct(self._backend, parts, self._n_cells)]

    def record(self, stage: Stage, windows: Array) -> None:
        self._on_host[stage, windows] = True

    def stages_passed(self, data: Windows) -> Array:
        """For each gene and start, how many stages its window passed. `data` is on the host."""
        passed = self._on_host.copy()
        for stage, parts in self._on_device.items():
            passed[stage, self._backend.to_host(joined(self._backend, parts))] = True
        counts = np.logical_and.accumulate(passed[Stage.COHERENT :]).sum(axis=0)
        counts = counts.reshape(data.n_genes, data.n_times)[:, : data.n_starts]
        tiles = data.backend.tiles(data.n_genes, bytes_each=32 * data.n_samples * data.n_times)
        early = data.backend.map(lambda genes: _present_and_regulated(data, genes), tiles)
        present, regulated = np.concatenate(list(early), axis=1)
        return present * (1 + regulated * (1 + counts))


def _present_and_regulated(data: Windows, genes: slice) -> Array:
    """Test what the scan decides only in passing: do enough samples pass the first two rules?"""
    limits, values = data.limits, data.values[genes].transpose(1, 2, 0).copy()
    least = least_gap(np, values, *margins(limits))

    def throughout(flags: Array) -> Array:
        return np.all([flags[:, at : at + data.n_starts] for at in range(limits.min_times)], axis=0)

    present = throughout(np.isfinite(values))
    partners = present.astype(np.int16)
    for first in range(data.n_samples - 1):
        later = slice(first + 1, None)
        gaps = np.abs(values[later] - values[first])
        regulated = throughout(is_regulated(np, gaps, least[first], least[later]))
        partners[first] += regulated.sum(axis=0, dtype=np.int16)
        partners[later] += regulated
    enough = np.sum([present, partners >= limits.min_samples], axis=1) >= limits.min_samples
    return enough.swapaxes(1, 2)
