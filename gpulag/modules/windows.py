"""Windows as directions: the form in which seeds are compared with the whole cube."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gpulag.modules.series import RESOLUTION
from gpulag_backends import Array, Backend

_GENES_FOR_COVARIANCE = 1000
_RIDGE = 0.05
# A sample's window counts a little more if it varies more than the gene's other samples.
_AMPLITUDE_POWER = 0.25
_LEAST_SHARE_FREE = 0.55


@dataclass(frozen=True, eq=False)
class Windows:
    backend: Backend
    values: Array
    """[sample, time, gene], on the device."""
    free: Array
    """Likewise: 1 where a value is observed, and no module has claimed it."""
    whitening: Array
    """[sample, direction, step]: centres a window, and undoes the usual autocorrelation."""

    @classmethod
    def of(cls, backend: Backend, values: Array, free: Array, length: int) -> Self:
        some = backend.to_host(values[..., : min(values.shape[2], _GENES_FOR_COVARIANCE)])
        contrasts = np.linalg.svd(np.eye(length) - 1 / length)[0][:, :-1]
        shapes = np.lib.stride_tricks.sliding_window_view(some, length, axis=1) @ contrasts
        shapes = shapes.reshape(len(some), -1, length - 1)
        shapes /= np.linalg.norm(shapes, axis=2, keepdims=True) + RESOLUTION
        sizes, axes = np.linalg.eigh(shapes.mT @ shapes * (length - 1) / shapes.shape[1])
        whitening = (axes / np.sqrt(sizes + _RIDGE)[:, None, :]).mT @ contrasts.T
        return cls(backend, values, free, backend.to_device(whitening.astype(np.float32)))

    @property
    def length(self) -> int:
        return int(self.whitening.shape[2])

    @property
    def n_starts(self) -> int:
        return int(self.values.shape[1]) - self.length + 1

    def at(self, start: int) -> tuple[Array, Array]:
        """Directions `[sample, direction, gene]`, and how much each gene's window stands out."""
        xp, times = self.backend.xp, slice(start, start + self.length)
        is_free = xp.mean(self.free[:, times, :], axis=1, keepdims=True) > _LEAST_SHARE_FREE
        shapes = self.whitening @ self.values[:, times, :] * xp.astype(is_free, xp.float32)
        energy = xp.mean(shapes * shapes, axis=1, keepdims=True) + RESOLUTION
        relative = energy / xp.mean(energy, axis=0, keepdims=True)
        size = xp.sqrt(energy * shapes.shape[1]) / relative ** (_AMPLITUDE_POWER / 2)
        return shapes / size, xp.sum(energy * energy, axis=(0, 1))
