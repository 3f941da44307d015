"""Windows as directions: the form in which seeds are compared with the whole cube."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gpulag.modules.model.background import GENES_TO_LEARN_FROM
from gpulag.modules.model.genes import floats
from gpulag_backends import Array, Backend

LEAST_SHARE_FREE = 0.55
"""A window that is more missing or claimed than this is mostly filled in."""


@dataclass(frozen=True, eq=False)
class WindowShapes:
    backend: Backend
    columns: Array
    """[start, sample, direction, gene]. A window that is mostly missing or claimed is 0."""
    rows: Array
    """[start * gene, sample * direction]: the same."""
    prominence: Array
    """[start, gene]: how much the window stands out in its gene."""

    @classmethod
    def of(cls, backend: Backend, values: Array, free: Array, length: int) -> Self:
        """From `values[sample, time, gene]`, and `free`, which is 1 where a value may be used."""
        xp, (n_samples, n_times, n_genes) = backend.xp, values.shape
        whitening = floats(
            backend,
            _whitening(
                backend.to_host(values[..., : min(n_genes, GENES_TO_LEARN_FROM // 2)]), length
            ),
        )
        times = backend.arange(n_times - length + 1)[:, None] + backend.arange(length)

        def at(starts: slice) -> tuple[Array, Array]:
            def cut(array: Array) -> Array:
                taken = xp.take(array, xp.reshape(times[starts, :], (-1,)), axis=1)
                return xp.permute_dims(
                    xp.reshape(taken, (n_samples, -1, length, n_genes)), (1, 0, 2, 3)
                )

            is_free = xp.mean(cut(free), axis=2, keepdims=True) > LEAST_SHARE_FREE
            shapes = whitening @ cut(values) * xp.astype(is_free, xp.float32)
            energy = xp.mean(shapes * shapes, axis=2, keepdims=True) + 1e-6
            relative = energy / xp.mean(energy, axis=1, keepdims=True)
            # A sample counts a little more if it varies more than the gene's other samples.
            shapes *= relative**0.125 / xp.sqrt(energy * (length - 1))
            return shapes, xp.sum(energy * energy, axis=(1, 2))

        tiles = backend.tiles(times.shape[0], 8 * n_samples * length * n_genes)
        columns, prominence = map(xp.concat, zip(*backend.map_tiles(at, tiles), strict=True))
        rows = xp.reshape(xp.permute_dims(columns, (0, 3, 1, 2)), (-1, n_samples * (length - 1)))
        return cls(backend, columns, rows, prominence)


def _whitening(values: Array, length: int) -> Array:
    """[sample, direction, step]: centres a window, and undoes the usual autocorrelation."""
    contrasts = np.linalg.svd(np.eye(length) - 1 / length)[0][:, :-1].astype(np.float32)
    shapes = (
        np.lib.stride_tricks.sliding_window_view(values, length, axis=1)[:, :: 1 + length // 2]
        @ contrasts
    )
    shapes = shapes.reshape(len(values), -1, length - 1)
    shapes /= np.linalg.norm(shapes, axis=2, keepdims=True) + 1e-6
    sizes, axes = np.linalg.eigh(shapes.mT @ shapes * (length - 1) / shapes.shape[1])
    return (axes / np.sqrt(sizes + 0.05)[:, None, :]).mT @ contrasts.T
