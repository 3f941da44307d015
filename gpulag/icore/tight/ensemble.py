"""Many clusterings of one graph: each cuts it too finely, and then merges what belongs together."""

import numpy as np

from gpulag.icore.tight import tuning
from gpulag.icore.tight.graph import take_rows, walk
from gpulag.icore.tight.whitening import unit
from gpulag_backends import Array, Backend


def cluster_many_times(backend: Backend, neighbours: Array, rng: np.random.Generator) -> Array:
    """[run, gene], on the host."""
    xp, n_genes = backend.xp, neighbours.shape[0]
    ends = walk(backend, neighbours, rng)
    counts = np.geomspace(*tuning.PIECES_PER_ROOT, tuning.WALKS) * np.sqrt(n_genes)
    width = int(counts[-1])
    jobs = []
    for at, count in enumerate(counts.astype(int)):
        seeds = np.array([rng.choice(n_genes, count, False) for _ in range(tuning.RUNS_PER_WALK)])
        jobs.append((at, backend.to_device(seeds)))

    def cut(job: tuple[int, Array]) -> tuple[Array, Array]:
        labels = _k_means(backend, ends[job[0], ...], job[1])
        return labels, _count_links(backend, labels, neighbours, width)

    parts = zip(*backend.map(cut, jobs), strict=True)
    labels, links = (backend.to_host(xp.concat(each)) for each in parts)
    return np.take_along_axis(merge_linked(links), labels, axis=1)


def _k_means(backend: Backend, points: Array, seeds: Array) -> Array:
    """[run, gene]: spherical k-means, from the genes `seeds[run, cluster]`."""
    xp, (n_runs, count) = backend.xp, seeds.shape
    centres = take_rows(backend, points, xp.reshape(seeds.mT, (-1,)))
    tiles = backend.tiles(points.shape[0], 4 * n_runs * count)

    def similarities(rows: slice) -> Array:
        return xp.reshape(centres @ points[rows, :].mT, (count, -1))

    def sums(rows: slice) -> Array:
        similar = similarities(rows)
        members = xp.astype(similar == xp.max(similar, axis=0), xp.float32)
        return xp.reshape(members, (count * n_runs, -1)) @ points[rows, :]

    for _ in range(tuning.K_MEANS_STEPS - 1):
        first, *others = map(sums, tiles)
        centres = unit(xp, sum(others, first))
    labels = (xp.reshape(backend.lowest_row(-similarities(rows)), (n_runs, -1)) for rows in tiles)
    return xp.concat(list(labels), axis=1)


def _count_links(backend: Backend, labels: Array, neighbours: Array, width: int) -> Array:
    """[run, from piece, to piece]"""
    xp, n_runs = backend.xp, labels.shape[0]
    sources = (labels.mT + backend.arange(n_runs) * width) * width
    keys = sources[:, None, :] + take_rows(backend, labels.mT, neighbours)
    counts = backend.bincount(xp.reshape(keys, (-1,)), n_runs * width * width)
    return xp.reshape(counts, (n_runs, width, width))


def merge_linked(links: Array) -> Array:
    """[run, piece]: the cluster that each piece ends in, numbered from 0 in each run.

    A pair's bond is the share of the smaller one's links that go to the larger, less the share
    that chance would send there. Without that, the largest cluster would swallow all the others.
    In each round, the pairs that are each other's strongest bond merge.
    """
    links = (links + links.mT).astype(np.float32)
    pieces, total = np.arange(links.shape[1]), links.sum(axis=(1, 2), keepdims=True)
    cluster = np.tile(pieces, (len(links), 1))
    is_used = links.any(axis=2)
    while True:
        degrees = np.maximum(links.sum(axis=2, keepdims=True), 1)
        bonds = links / np.minimum(degrees, degrees.mT) - np.maximum(degrees, degrees.mT) / total
        bonds[:, pieces, pieces] = 0
        partner = bonds.argmax(axis=2)
        merges = (np.take_along_axis(partner, partner, axis=1) == pieces) & (partner < pieces)
        merges &= bonds.max(axis=2) >= tuning.LEAST_LINKS
        if not merges.any():
            numbers = np.cumsum(is_used, axis=1) - 1
            return np.take_along_axis(numbers, cluster, axis=1)
        run, gone = np.nonzero(merges)
        for side in (links, links.mT):
            side[run, partner[merges]] += side[run, gone]
            side[run, gone] = 0
        is_used &= ~merges
        cluster = np.take_along_axis(np.where(merges, partner, pieces), cluster, axis=1)
