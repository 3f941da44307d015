"""Many clusterings of one graph: each cuts it too finely, and then merges what belongs together."""

from math import isqrt

import numpy as np

from gpulag.icore.tight import tuning
from gpulag.icore.tight.diffusion import diffusion_map
from gpulag.stats.directions import k_means
from gpulag_backends import Array, Backend


def cluster_many_times(backend: Backend, neighbours: Array, rng: np.random.Generator) -> Array:
    """[run, gene], on the host."""
    points = diffusion_map(backend, neighbours, rng)
    count = min(isqrt(points.shape[0]), tuning.MOST_PIECES)
    labels = k_means(backend, points, _seeds(backend, points, count, rng), tuning.K_MEANS_STEPS)
    links = backend.to_host(_count_links(backend, labels, neighbours, count))
    return np.take_along_axis(merge_linked(links), backend.to_host(labels), axis=1)


def _seeds(backend: Backend, points: Array, count: int, rng: np.random.Generator) -> Array:
    """[run, cluster]. As in k-means++, genes far from the seeds so far are more likely.

    That gives every small, distinct group a seed, which is what makes runs agree.
    """
    xp = backend.xp
    draws = rng.standard_exponential((tuning.RUNS, points.shape[0]), np.float32)
    luck = backend.to_device((draws + 1e-9) ** -tuning.LUCK)
    wanted = 2 * luck
    rows = []
    for _ in range(count):
        rows.append(xp.argmax(wanted, axis=1))
        similar = xp.take(points, rows[-1], axis=0) @ points.mT
        wanted = xp.minimum(wanted, (1 - similar) * luck)
    return xp.stack(rows).mT


def _count_links(backend: Backend, labels: Array, neighbours: Array, width: int) -> Array:
    """[run, from piece, to piece]"""
    xp, n_runs = backend.xp, labels.shape[0]
    sources = (labels + backend.arange(n_runs)[:, None] * width) * width
    keys = sources[..., None] + xp.reshape(
        xp.take(labels, xp.reshape(neighbours, (-1,)), axis=1), (n_runs, *neighbours.shape)
    )
    counts = backend.bincount(xp.reshape(keys, (-1,)), n_runs * width * width)
    return xp.reshape(counts, (n_runs, width, width))


def merge_linked(links: Array) -> Array:
    """[run, piece]: the cluster that each piece ends in, numbered from 0 in each run.

    A pair's bond is the share of one's links that go to the other, less what chance would send
    there, averaged over both ways. So a large cluster cannot swallow its neighbours one by one.
    In each round, the pairs that are each other's strongest bond merge.
    """
    links = (links + links.mT).astype(np.float32)
    pieces, total = np.arange(links.shape[1]), links.sum(axis=(1, 2), keepdims=True)
    cluster = np.tile(pieces, (len(links), 1))
    is_used = links.any(axis=2)
    # With few conditions, neighbours are close and few links leave a piece, whatever the data.
    leaving = 1 - np.trace(links, axis1=1, axis2=2)[:, None] / total[:, 0]
    while True:
        degrees = np.maximum(links.sum(axis=2, keepdims=True), 1)
        excess = links / degrees - tuning.RESOLUTION * degrees.mT / total
        bonds = (excess + excess.mT) / 2
        bonds[:, pieces, pieces] = 0
        partner = bonds.argmax(axis=2)
        merges = (np.take_along_axis(partner, partner, axis=1) == pieces) & (partner < pieces)
        merges &= bonds.max(axis=2) >= tuning.LEAST_BOND * leaving
        if not merges.any():
            numbers = np.cumsum(is_used, axis=1) - 1
            return np.take_along_axis(numbers, cluster, axis=1)
        run, gone = np.nonzero(merges)
        for side in (links, links.mT):
            side[run, partner[merges]] += side[run, gone]
            side[run, gone] = 0
        is_used &= ~merges
        cluster = np.take_along_axis(np.where(merges, partner, pieces), cluster, axis=1)
