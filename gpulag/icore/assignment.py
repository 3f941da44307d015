"""Each gene's nearest profile under the paper's equation 2a or 2b, with its fit, in float64."""

from typing import Any, NamedTuple

import numpy as np

from gpulag.icore import tuning
from gpulag.icore.observations import Observations, Weighted, can_cluster
from gpulag.stats.fit import fit_all_pairs, fit_scale_and_shift
from gpulag_backends import Array, Backend


class Assignment(NamedTuple):
    """For each gene, on the host. One that is set aside has the labels -1 and NaN for its fit."""

    label: Array
    next_label: Array
    scale: Array
    shift: Array
    distance: Array
    correlation: Array
    next_distance: Array
    flat_distance: Array
    observed: Array


def assign(data: Observations, profiles: Array, *, positive: bool) -> Assignment:
    found, is_uneven = _assign(data, profiles, positive, exact=False)
    if len(rows := np.flatnonzero(is_uneven)):
        redone, _ = _assign(data.take(rows), profiles, positive, exact=True)
        for column, values in zip(found, redone, strict=True):
            column[rows] = values
    return found


def all_distances(data: Observations, profiles: Array, *, positive: bool) -> Array:
    """[gene, profile], and NaN for a gene that is set aside."""
    backend, xp = data.backend, data.backend.xp
    on_device = backend.to_device(profiles)

    def measure(rows: slice) -> Array:
        genes = data.weigh(rows)
        distances = _fit(backend, genes, on_device[:, None, :], positive)[2]
        return xp.where(can_cluster(genes), distances, xp.nan)

    tiles = backend.map_tiles(measure, data.tiles(profiles.size))
    return backend.to_host(xp.concat(list(tiles), axis=1)).T


def _assign(
    data: Observations, profiles: Array, positive: bool, *, exact: bool
) -> tuple[Assignment, Array]:
    backend, xp = data.backend, data.backend.xp
    on_device = backend.to_device(profiles)
    numbers = backend.arange(len(profiles))[:, None]

    def measure(rows: slice) -> tuple[Array, ...]:
        genes = data.weigh(rows)
        weighted, shares, total = data.centre(genes)
        if exact:
            distances = _fit(backend, genes, on_device[:, None, :], positive)[2]
        else:
            pairs = fit_all_pairs(backend, on_device, weighted, shares, positive=False)
            distances = total - pairs.explained
            if positive:
                distances += backend.fused(_opposition, pairs.scale, pairs.profile_square)
        label = backend.lowest_row(distances)
        others = xp.where(numbers == label, xp.inf, distances)
        chosen = xp.take(on_device.mT, label, axis=1).mT
        scale, shift, distance, residual = _fit(backend, genes, chosen, positive)
        correlation = backend.fused(_correlation, residual, total, scale)
        figures = (scale, shift, distance, correlation, xp.maximum(xp.min(others, axis=0), 0.0))
        usable = can_cluster(genes)
        return (
            xp.where(usable, label, -1),
            xp.where(usable & (len(profiles) > 1), backend.lowest_row(others), -1),
            *(xp.where(usable, each, xp.nan) for each in (*figures, total)),
            genes.observed,
            usable & backend.fused(_has_slight_weight, genes.weights),
        )

    tiles = backend.map_tiles(measure, data.tiles(profiles.size if exact else len(profiles)))
    *columns, is_uneven = (backend.to_host(xp.concat(parts)) for parts in zip(*tiles, strict=True))
    return Assignment(*columns), is_uneven


def _fit(backend: Backend, genes: Weighted, profiles: Array, positive: bool) -> tuple[Array, ...]:
    """Scale, shift, distance and residual sum, against `profiles[..., gene, condition]`."""
    xp, values, weights = backend.xp, genes.values.mT, genes.weights.mT
    scale, shift, residual = fit_scale_and_shift(
        xp, values[:, None, :], profiles[..., None, :], weights[:, None, :]
    )
    distance = residual
    if positive:
        square = backend.fused(_weighted_square, weights, profiles)
        distance = residual + backend.fused(_opposition, scale, square)
    return scale * genes.unit, genes.level + shift[..., 0] * genes.unit, distance, residual


def _opposition(xp: Any, scale: Array, weighted_square: Array) -> Array:
    """What equation 2b adds to 2a by using |scale|. The residuals are orthogonal to the change."""
    change = xp.abs(scale) - scale
    return change * change * weighted_square


def _weighted_square(xp: Any, weights: Array, profiles: Array) -> Array:
    return xp.sum(weights * (profiles * profiles), axis=-1)


def _correlation(xp: Any, residual: Array, total: Array, scale: Array) -> Array:
    explained = xp.maximum(1 - residual / xp.where(total > 0, total, 1.0), 0.0)
    return xp.copysign(xp.sqrt(explained), scale)


def _has_slight_weight(xp: Any, weights: Array) -> Array:
    return xp.any((weights > 0) & (weights < 1 / tuning.WIDEST_WEIGHTS), axis=0)
