"""Data sets without clusters, to which the gap statistic compares the genes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gpulag.icore.shapes import Shapes
from gpulag_backends import Array

ROUNDING = 1e-12

Reference = Callable[[Shapes, np.random.Generator], Shapes]


def unchanged(genes: Shapes, rng: np.random.Generator) -> Shapes:
    return genes


def shuffled(genes: Shapes, rng: np.random.Generator) -> Shapes:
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
    draws = backend.to_device(rng.standard_t(n_conditions - 1, n_genes).astype(np.float32))
    means = draws * xp.sqrt(genes.total / (n_conditions - 1))
    values = genes.weighted / (genes.shares + (1 - present)) + means

    order = rng.permuted(np.tile(np.arange(n_conditions, dtype=np.int32), (n_genes, 1)), axis=1)
    on_device = backend.to_device(np.ascontiguousarray(order.T))[None, ...]
    values = xp.take_along_axis(values * xp.sqrt(usual), on_device, axis=1) / xp.sqrt(usual)
    weights = xp.take_along_axis(genes.shares / usual, on_device, axis=1) * usual
    return _in_place_of(genes, values, weights / xp.sum(weights, axis=1, keepdims=True))


def normal(genes: Shapes, rng: np.random.Generator) -> Shapes:
    """Independent normal values, with each gene's errors shuffled."""
    values = genes.backend.to_device(rng.standard_normal(genes.weighted.shape, dtype=np.float32))
    return _in_place_of(genes, values, shuffled(genes, rng).shares)


def _in_place_of(genes: Shapes, values: Array, shares: Array) -> Shapes:
    """New genes, each as large as the old one."""
    xp = genes.backend.xp
    values = values - xp.sum(shares * values, axis=1, keepdims=True)
    weighted = shares * values
    variances = xp.sum(weighted * values, axis=1, keepdims=True)
    weighted *= xp.sqrt(genes.total / xp.where(variances > 0, variances, 1.0))
    return replace(genes, weighted=weighted, shares=shares)
