"""Data sets without clusters, to which the gap statistic compares the genes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from gpulag.icore.shapes import Shapes
from gpulag_backends import Array

ROUNDING = 1e-12

Generators: TypeAlias = Sequence[np.random.Generator]
Reference = Callable[[Shapes, Generators], Shapes]
"""Makes a data set with each generator, whichever others are made beside it."""


def shuffled(genes: Shapes, rngs: Generators) -> Shapes:
    """Each gene's (value, error) pairs in a random order.

    What a condition's errors have in common, such as fewer replicates, stays in its place. Noise
    is larger there in every gene, which would otherwise pass for clusters.
    """
    backend, xp = genes.backend, genes.backend.xp
    _, n_conditions, n_genes = genes.weighted.shape
    present = xp.astype(genes.shares > 0, genes.shares.dtype)
    usual = xp.sum(genes.shares, axis=2, keepdims=True) + ROUNDING
    usual /= xp.sum(present, axis=2, keepdims=True) + ROUNDING
    # Centring took more from the precise values. A mean like the one it removed evens that out.
    draws = [rng.standard_t(n_conditions - 1, (1, n_genes)) for rng in rngs]
    means = backend.to_device(np.array(draws, np.float32)) * xp.sqrt(
        genes.total / (n_conditions - 1)
    )
    values = genes.weighted / (genes.shares + (1 - present)) + means

    positions = np.tile(np.arange(n_conditions, dtype=np.int32), (n_genes, 1))
    orders = backend.to_device(np.array([rng.permuted(positions, axis=1).T for rng in rngs]))
    values = xp.take_along_axis(values * xp.sqrt(usual), orders, axis=1) / xp.sqrt(usual)
    weights = xp.broadcast_to(genes.shares / usual, values.shape)
    weights = xp.take_along_axis(weights, orders, axis=1) * usual
    return _in_place_of(genes, values, weights / xp.sum(weights, axis=1, keepdims=True))


def normal(genes: Shapes, rngs: Generators) -> Shapes:
    """Independent normal values, with each gene's errors shuffled."""
    values = [rng.standard_normal(genes.weighted.shape[1:], dtype=np.float32) for rng in rngs]
    on_device = genes.backend.to_device(np.array(values))
    return _in_place_of(genes, on_device, shuffled(genes, rngs).shares)


def _in_place_of(genes: Shapes, values: Array, shares: Array) -> Shapes:
    """New genes, each as large as the old one."""
    xp = genes.backend.xp
    values = values - xp.sum(shares * values, axis=1, keepdims=True)
    weighted = shares * values
    variances = xp.sum(weighted * values, axis=1, keepdims=True)
    weighted *= xp.sqrt(genes.total / xp.where(variances > 0, variances, 1.0))
    total = xp.broadcast_to(genes.total, variances.shape)
    return replace(genes, weighted=weighted, shares=shares, total=total)
