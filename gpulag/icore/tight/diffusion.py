"""Coordinates in which genes are close if random walks over the graph lead from both alike."""

import numpy as np

from gpulag.icore.tight import tuning
from gpulag.stats.directions import take_rows, unit
from gpulag_backends import Array, Backend

# The eigenvalues from -1 to this are damped. Their weight in the map would be nearly 0 anyway.
_DAMPED_UP_TO = 0.5
_SPARE_AXES = 16
_ROUNDS, _STEPS_IN_ROUND = 4, 5
_ROUNDING = 1e-6


def diffusion_map(backend: Backend, neighbours: Array, rng: np.random.Generator) -> Array:
    """[gene, axis]: the graph's top eigenvectors, each times a power of its eigenvalue.

    They come from subspace iteration with a Chebyshev filter, which needs only dense products.
    """
    xp, n_genes = backend.xp, neighbours.shape[0]
    rows, weights = map(backend.to_device, _both_ways(backend.to_host(neighbours)))
    width = min(tuning.AXES + _SPARE_AXES, n_genes)
    tiles = backend.tiles(n_genes, 4 * rows.shape[1] * width)

    def step(vectors: Array) -> Array:
        def average(at: slice) -> Array:
            return weights[at, ...] @ take_rows(backend, vectors, rows[at, :])

        return xp.concat(list(backend.map_tiles(average, tiles)))[:, 0, :]

    def eigen(left: Array, right: Array) -> tuple[Array, Array]:
        products = backend.to_host(left.mT @ right)
        return np.linalg.eigh((products + products.T) / 2)

    basis = backend.to_device(rng.standard_normal((n_genes, width), np.float32))
    middle, radius = (_DAMPED_UP_TO - 1) / 2, (_DAMPED_UP_TO + 1) / 2
    for _ in range(_ROUNDS):
        before, basis = basis, (step(basis) - middle * basis) / radius
        for _ in range(_STEPS_IN_ROUND - 1):
            before, basis = basis, (step(basis) - middle * basis) * (2 / radius) - before
        sizes, axes = eigen(basis, basis)
        basis = basis @ backend.to_device(axes / np.sqrt(np.maximum(sizes, _ROUNDING * sizes[-1])))
    values, axes = eigen(basis, step(basis))
    weighted = axes * np.maximum(values, 0) ** tuning.WALK_STEPS
    return unit(xp, basis @ backend.to_device(weighted[:, -tuning.AXES :]))


def _both_ways(neighbours: Array) -> tuple[Array, Array]:
    """Each gene's links, out and in, as rows [gene, link] and normalised weights [gene, 1, link].

    A table of fixed width keeps the products dense, so a hub keeps only its nearest links in.
    """
    n_genes, count = neighbours.shape
    targets = neighbours.T.ravel()
    order = np.argsort(targets, kind="stable")
    n_in = np.bincount(targets, minlength=n_genes)[:, None]
    places = np.arange(tuning.LINKS_IN)
    sources = order[np.minimum(np.cumsum(n_in)[:, None] - n_in + places, len(order) - 1)] % n_genes
    rows = np.hstack([neighbours, sources])
    is_link = np.arange(rows.shape[1]) < count + n_in
    roots = np.sqrt(is_link.sum(axis=1))
    return rows, (is_link / (roots[:, None] * roots[rows])).astype(np.float32)[:, None, :]
