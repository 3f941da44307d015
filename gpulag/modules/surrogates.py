"""Independent genes that are otherwise like the data: what a module must stand out from."""

from typing import NamedTuple

import numpy as np

from gpulag.modules.autoregression import autoregressive
from gpulag.modules.measurements import Measurements
from gpulag.modules.series import Series
from gpulag_backends import Array, Backend

FEWEST_SAMPLES_TO_SHUFFLE = 3


class Surrogates(NamedTuple):
    series: Series
    source: Array
    """The gene that each was made from."""


def surrogates(
    backend: Backend, data: Measurements, count: int, rng: np.random.Generator
) -> Surrogates:
    """`count` genes, each made from one of the data's in turn."""
    source = np.resize(rng.permutation(len(data.values)), count)
    if data.values.shape[1] < FEWEST_SAMPLES_TO_SHUFFLE:
        return Surrogates(Series.of(backend, *autoregressive(data, source, rng)), source)
    return Surrogates(_shuffled(backend, data, source, rng), source)


def flipped(series: Series, rng: np.random.Generator) -> Series:
    """Only the signs changed, which keeps whatever is peculiar to a sample or a column."""
    n_samples, _, n_genes = series.values.shape
    signs = series.backend.to_device(_signs((n_samples, 1, n_genes), rng))
    return Series(series.backend, series.values * signs, series.weights)


def _shuffled(
    backend: Backend, data: Measurements, source: Array, rng: np.random.Generator
) -> Series:
    """Permute each gene's samples, and turn each series over and around at random."""
    xp = backend.xp
    _, n_samples, n_times = data.values.shape
    # A sample that varies more in every gene stays that way.
    sizes = np.sqrt(np.einsum("gst,gst->s", data.values, data.values) / len(data.values))
    sizes = np.where(sizes > 0, sizes, 1)[:, None]
    order = rng.permuted(np.tile(np.arange(n_samples), (len(source), 1)), axis=1).T
    rows = 2 * (source * n_samples + order) + rng.integers(2, size=order.shape)

    def rearranged(array: Array, factors: Array) -> Array:
        both_ways = np.stack([array, array[..., ::-1]], axis=2, dtype=np.float32)
        series = backend.to_device(both_ways.reshape(-1, n_times))
        moved = xp.empty((n_samples, n_times, len(source)), dtype=xp.float32, device=backend.device)
        for sample, chosen in enumerate(rows):
            moved[sample, ...] = xp.take(series, backend.to_device(chosen), axis=0).mT
        moved *= backend.to_device(factors.astype(np.float32))
        return moved

    values = rearranged(
        data.values / sizes, sizes[..., None] * _signs((n_samples, 1, len(source)), rng)
    )
    if len(data.compact_weights) == 1:
        return Series(backend, values, xp.ones_like(values[..., :1]))
    return Series(backend, values, rearranged(data.weights * sizes**2, sizes[..., None] ** -2))


def _signs(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    return rng.integers(2, size=shape).astype(np.float32) * 2 - 1
