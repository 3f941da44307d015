"""Coordinates in which no one response, and no one noisy condition, decides every distance."""

from typing import Any, NamedTuple

import numpy as np

from gpulag.icore.tight import tuning
from gpulag.icore.tight.gaps import fill_gaps
from gpulag.stats.directions import unit
from gpulag_backends import Array, Backend

# In median sizes. Squares must fit in float32.
_LARGEST_SIZE = 1e6


class Whitened(NamedTuple):
    """On the device, in float32."""

    centred: Array
    """[gene, condition]: with the gaps filled and any outliers cut back."""
    points: Array
    """[gene, condition + 1]: whitened, of length 1. A weak gene is near 1 on the last axis."""


def whiten(backend: Backend, means: Array, *, replicated: bool) -> Whitened:
    """`means[gene, condition]` are on the host, with NaN for gaps."""
    xp, values = backend.xp, backend.to_device(means)
    present = xp.isfinite(values)
    counts = xp.sum(xp.astype(present, xp.float64), axis=1, keepdims=True)
    level = xp.sum(xp.where(present, values, 0.0), axis=1, keepdims=True) / counts
    values = xp.where(present, values - level, 0.0)
    sizes = xp.max(xp.abs(values), axis=1, keepdims=True)
    units = xp.maximum(sizes / _LARGEST_SIZE, _median(xp, sizes[:, 0]))
    values = xp.astype(values / units, xp.float32)

    if not np.isfinite(means).all():
        values = fill_gaps(backend, values, xp.astype(present, xp.float32))
    if not replicated:
        values = _without_outliers(xp, values)
    precision = _covariance_power(backend, values, -1)
    # The diagonal holds one over what the other conditions leave unexplained of each.
    scaled = values * _upload(backend, np.sqrt(np.diag(precision)))
    white = scaled @ _upload(backend, _covariance_power(backend, scaled, -0.5))
    lengths = xp.sqrt(xp.sum(white * white, axis=1, keepdims=True))
    floor = xp.broadcast_to(tuning.WEAK_LENGTH * _median(xp, lengths[:, 0]), lengths.shape)
    return Whitened(values, unit(xp, xp.concat([white, floor], axis=1)))


def _without_outliers(xp: Any, values: Array) -> Array:
    """Else the genes that one flaw on one array has hit would make a cluster."""
    for _ in range(tuning.OUTLIER_ROUNDS):
        limit = tuning.MOST_DEVIATIONS * xp.sqrt(xp.mean(values * values, axis=1, keepdims=True))
        values = xp.maximum(xp.minimum(values, limit), -limit)
        values -= xp.mean(values, axis=1, keepdims=True)
    return values


def _covariance_power(backend: Backend, values: Array, power: float) -> Array:
    """On the host. Every gene counts alike, so that a few strong ones do not set the axes."""
    shapes = unit(backend.xp, values)
    sizes, axes = np.linalg.eigh(backend.to_host(shapes.mT @ shapes).astype(np.float64))
    typical = sizes.sum() / min(len(sizes), tuning.MOST_AXES_OF_SIGNAL)
    return (axes * (sizes / typical + tuning.RIDGE) ** power) @ axes.T


def _median(xp: Any, values: Array) -> Array:
    return xp.sort(values, stable=False)[values.shape[0] // 2]


def _upload(backend: Backend, array: Array) -> Array:
    return backend.to_device(array.astype(np.float32))
