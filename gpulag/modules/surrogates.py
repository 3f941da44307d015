"""Independent genes that are otherwise like the data: what a module must stand out from.

They are made on the device, and stay there.
"""

from typing import NamedTuple

import numpy as np

from gpulag.modules.series import TINY, Series, floats, laid_out
from gpulag.stats.directions import unit
from gpulag_backends import Array

FEWEST_SAMPLES_TO_SHUFFLE = 3


class Surrogates(NamedTuple):
    series: Series
    source: Array
    """The gene that each was made from."""

    def first(self, count: int) -> "Surrogates":
        series = self.series.first(count)
        return Surrogates(series, self.source[: series.n_genes])


def shuffled(series: Series, count: int, rng: np.random.Generator) -> Surrogates:
    """Each gene in turn, with its samples permuted and each series turned over and around."""
    backend, xp = series.backend, series.backend.xp
    n_samples, n_times, n_genes = series.values.shape
    source = np.arange(count) % n_genes
    order = rng.permuted(np.tile(np.arange(n_samples), (count, 1)), axis=1).T
    rows = backend.to_device(
        (2 * (order * n_genes + source) + rng.integers(2, size=order.shape)).ravel()
    )
    # A sample or a library that varies more in every gene stays that way. From square roots, so
    # that the members of a module hardly count.
    sizes = xp.mean(xp.sqrt(xp.abs(series.values)), axis=2, keepdims=True) ** 2
    sizes = xp.maximum(sizes, 0.25 * xp.mean(sizes, axis=1, keepdims=True)) + 1e-6

    def rearranged(array: Array) -> Array:
        both_ways = xp.reshape(
            xp.concat([array.mT, xp.flip(array, axis=1).mT], axis=2), (-1, n_times)
        )
        moved = xp.reshape(xp.take(both_ways, rows, axis=0), (n_samples, count, n_times))
        return laid_out(backend, moved, (0, 2, 1))

    values = rearranged(series.values / sizes)
    values *= sizes * floats(backend, random_signs((n_samples, 1, count), rng))
    values -= xp.mean(values, axis=1, keepdims=True)
    weights = series.weights
    if series.is_weighted:
        weights = rearranged(weights * sizes**2) / sizes**2
    return Surrogates(Series(backend, values, weights), backend.to_device(source))


def without_clusters(series: Series, genes: Array, normals: Array) -> Surrogates:
    """Normal values with the covariance that these `genes` have between all their cells.

    They keep the experiment's broad responses and its noisy libraries. `normals[cell, surrogate]`
    are independent.
    """
    backend, xp = series.backend, series.backend.xp
    n_cells, count = normals.shape
    shapes = xp.take(xp.reshape(series.filled, (n_cells, -1)), backend.to_device(genes), axis=1)
    shapes = xp.astype(unit(xp, shapes, axis=0), xp.float64)
    covariance = shapes @ shapes.mT * (n_cells / len(genes))
    ridge = 1e-4 * xp.eye(n_cells, dtype=xp.float64, device=backend.device) + TINY
    values = xp.astype(xp.linalg.cholesky(covariance + ridge), xp.float32) @ normals
    source = np.resize(genes, count)
    values = xp.reshape(values, (*series.values.shape[:2], count))
    return Surrogates(Series(backend, values, series.weights_of(source)), backend.to_device(source))


def random_signs(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    return rng.integers(2, size=shape, dtype=np.int8) * np.float32(2) - 1
