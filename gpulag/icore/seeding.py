"""First profiles: by k-means++ under the fit's distance, or from the paper's random partition.

Random numbers are drawn on the host, and all data sets of a batch share them.
"""

import math

import numpy as np

from gpulag.icore.shapes import Shapes, standardise
from gpulag_backends import Array, Backend

_TICKETS = 2**40


def spread_seeds(genes: Shapes, n_clusters: int, n_starts: int, rng: np.random.Generator) -> Array:
    """Greedy k-means++: each seed is the best of a few genes, drawn by their distance so far."""
    backend, xp = genes.backend, genes.backend.xp
    draws = backend.to_device(rng.random((n_clusters, n_starts, 2 + int(math.log(n_clusters)))))
    distances = xp.broadcast_to(genes.total, (genes.n_sets, n_starts, genes.n_genes))
    seeds = []
    for at in range(n_clusters):
        seed, distances = next_seed(genes, distances, draw(backend, distances, draws[at, ...]))
        seeds.append(seed)
    return xp.concat(seeds, axis=2)


def next_seed(genes: Shapes, distances: Array, drawn: Array) -> tuple[Array, Array]:
    """The best of the genes `drawn` for each start, and `distances[set, start, gene]` with it."""
    xp = genes.backend.xp
    together = xp.reshape(drawn, (genes.n_sets, -1))
    candidates = xp.reshape(genes.take(together).as_profiles(), (*drawn.shape, -1))
    explained = genes.over_tiles(lambda tile: tile.fit(candidates).explained, together.shape[1])
    left = genes.total[:, None, ...] - xp.concat(list(explained), axis=-1)
    left = xp.minimum(left, distances[:, :, None, :])
    best = xp.argmin(xp.sum(left, axis=-1), axis=-1)
    return pick(genes.backend, candidates, best)[:, :, None, :], pick(genes.backend, left, best)


def partition_means(
    genes: Shapes, n_clusters: int, n_starts: int, rng: np.random.Generator
) -> Array:
    """The paper's start: the mean shape of each group of a random partition."""
    backend, xp = genes.backend, genes.backend.xp
    labels = rng.permuted(np.tile(np.arange(genes.n_genes) % n_clusters, (n_starts, 1)), axis=1)
    members = backend.to_device(labels)[:, None, :] == backend.arange(n_clusters)[:, None]
    return standardise(
        xp, xp.astype(members, genes.weighted.dtype) @ genes.as_profiles()[:, None, ...]
    )


def draw(backend: Backend, odds: Array, draws: Array) -> Array:
    """[set, start, draw]: genes in proportion to `odds[set, start, gene]`, by uniform `draws`."""
    xp = backend.xp
    n_sets, n_starts, n_genes = odds.shape
    totals = xp.sum(xp.abs(odds), axis=-1, keepdims=True)
    # Running sums of whole numbers are the same in any order, as a GPU needs to repeat itself.
    tickets = xp.astype(xp.abs(odds) / xp.where(totals > 0, totals, 1.0) * _TICKETS, xp.int64) + 1
    ends = xp.cumulative_sum(xp.reshape(tickets, (-1,)))
    last = xp.reshape(ends, odds.shape)[..., -1:]
    held = xp.astype(xp.sum(tickets, axis=-1, keepdims=True), xp.float64)
    winners = xp.reshape(last - xp.astype(draws * held, xp.int64), (-1,))
    return xp.reshape(xp.searchsorted(ends, winners) % n_genes, (n_sets, n_starts, -1))


def pick(backend: Backend, options: Array, chosen: Array) -> Array:
    """From `options[*batch, option, ...]`, the one that `chosen[*batch]` names."""
    xp = backend.xp
    rest = options.shape[chosen.ndim + 1 :]
    rows = backend.arange(chosen.size) * options.shape[chosen.ndim] + xp.reshape(chosen, (-1,))
    return xp.reshape(xp.take(xp.reshape(options, (-1, *rest)), rows, axis=0), chosen.shape + rest)
