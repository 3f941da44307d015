"""The genes' series, as they lie on the device."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.measurements import Measurements
from gpulag_backends import Array, Backend

TINY = 1e-12


@dataclass(frozen=True, eq=False)
class Series:
    backend: Backend
    values: Array
    """[sample, time, gene], in single precision."""
    weights: Array
    """Likewise, or with one gene that stands for all if every weight is 1."""

    @classmethod
    def of(cls, backend: Backend, data: Measurements) -> Self:
        arrays = data.values, data.weights if data.is_weighted else data.weights[:1]
        return cls(backend, *(genes_last(backend, floats(backend, each)) for each in arrays))

    @property
    def n_genes(self) -> int:
        return int(self.values.shape[2])

    @property
    def is_weighted(self) -> bool:
        return bool(self.weights.shape[2] > 1)

    def first(self, count: int) -> Self:
        count = min(count, self.n_genes)
        weights = self.weights[..., :count] if self.is_weighted else self.weights
        return type(self)(self.backend, self.values[..., :count], weights)

    def weights_of(self, genes: Array) -> Array:
        if not self.is_weighted:
            return self.weights
        return self.backend.xp.take(self.weights, self.backend.to_device(genes), axis=2)

    @cached_property
    def filled(self) -> Array:
        """The values, with missing and very uncertain ones drawn towards their neighbours."""
        if not self.is_weighted:
            return self.values
        xp, steps = self.backend.xp, np.arange(self.values.shape[1])
        nearness = floats(self.backend, 0.5 ** np.minimum(np.abs(steps - steps[:, None]), 30))
        trust = xp.minimum(self.weights / tuning.WEAK_WEIGHT, 1.0)
        nearby = nearness @ (trust * self.values) / (nearness @ trust + TINY)
        filled = nearby + trust * (self.values - nearby)
        return filled - xp.mean(filled, axis=1, keepdims=True)


def floats(backend: Backend, array: Array) -> Array:
    """A host array on the device, in single precision."""
    return backend.to_device(np.ascontiguousarray(array, dtype=np.float32))


def laid_out(backend: Backend, array: Array, axes: tuple[int, ...]) -> Array:
    """A copy with its axes in this order in memory too."""
    moved = backend.xp.permute_dims(array, axes)
    return backend.xp.reshape(backend.xp.reshape(moved, (-1,)), moved.shape)


def genes_last(backend: Backend, array: Array) -> Array:
    return laid_out(backend, array, (1, 2, 0))
