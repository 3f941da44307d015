"""First profiles: by k-means++ under the fit's distance, or from the paper's random partition.

Random numbers are drawn on the host, and all data sets of a batch share them.
"""

import math
from typing import Any

import numpy as np

from gpulag.icore.shapes import Shapes, standardise
from gpulag_backends import Array, Backend

_TICKETS = 2.0**40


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
    backend, xp = genes.backend, genes.backend.xp
    (candidates,) = pick(backend, drawn, genes.seeds, n_batch_axes=1)
    explained = genes.along_genes(lambda tile: tile.fit(candidates).explained, drawn[0, ...].size)
    left = backend.fused(_left, genes.total[:, None, ...], explained, distances[:, :, None, :])
    seed, distances = pick(backend, xp.argmin(xp.sum(left, axis=-1), axis=-1), candidates, left)
    return seed[:, :, None, :], distances


def _left(xp: Any, total: Array, explained: Array, so_far: Array) -> Array:
    return xp.minimum(total - explained, so_far)


def partition_means(
    genes: Shapes, n_clusters: int, n_starts: int, rng: np.random.Generator
) -> Array:
    """The paper's start: the mean shape of each group of a random partition."""
    backend, xp = genes.backend, genes.backend.xp
    labels = rng.permuted(np.tile(np.arange(genes.n_genes) % n_clusters, (n_starts, 1)), axis=1)
    members = backend.to_device(labels)[:, None, :] == backend.arange(n_clusters)[:, None]
    return standardise(
        backend, xp.astype(members, genes.weighted.dtype) @ genes.as_profiles()[:, None, ...]
    )


def draw(backend: Backend, odds: Array, draws: Array) -> Array:
    """[set, start, draw]: genes in proportion to `odds[set, start, gene]`, by uniform `draws`."""
    xp = backend.xp
    n_sets, n_starts, n_genes = odds.shape
    tickets = backend.fused(_tickets, odds, xp.sum(xp.abs(odds), axis=-1, keepdims=True))
    # Running sums of whole numbers are the same in any order, as a GPU needs to repeat itself.
    ends = xp.cumulative_sum(xp.reshape(tickets, (-1,)))
    last, held = xp.reshape(ends, odds.shape)[..., -1:], xp.sum(tickets, axis=-1, keepdims=True)
    winners = xp.reshape(backend.fused(_winning_tickets, last, held, draws), (-1,))
    return xp.reshape(xp.searchsorted(ends, winners) % n_genes, (n_sets, n_starts, -1))


def _tickets(xp: Any, odds: Array, total: Array) -> Array:
    return xp.astype(xp.abs(odds) / xp.where(total > 0, total, 1.0) * _TICKETS, xp.int64) + 1


def _winning_tickets(xp: Any, last: Array, held: Array, draws: Array) -> Array:
    return last - xp.astype(draws * xp.astype(held, xp.float64), xp.int64)


def pick(
    backend: Backend, chosen: Array, *arrays: Array, n_batch_axes: int | None = None
) -> list[Array]:
    """From each of `arrays[*batch, option, ...]`, the options that `chosen[*batch, ...]` names."""
    xp, axis = backend.xp, chosen.ndim if n_batch_axes is None else n_batch_axes
    count, n_options = math.prod(chosen.shape[:axis]), arrays[0].shape[axis]
    first_rows = xp.arange(0, count * n_options, n_options, device=backend.device)
    rows = xp.reshape(first_rows[:, None] + xp.reshape(chosen, (count, -1)), (-1,))

    def from_array(options: Array) -> Array:
        rest = options.shape[axis + 1 :]
        taken = xp.take(xp.reshape(options, (-1, *rest)), rows, axis=0)
        return xp.reshape(taken, chosen.shape + rest)

    return [from_array(each) for each in arrays]
