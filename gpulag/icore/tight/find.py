"""From the genes' means to their tight clusters."""

import numpy as np

from gpulag.icore.tight import tuning
from gpulag.icore.tight.coherence import TightClusters, coherent
from gpulag.icore.tight.ensemble import cluster_many_times
from gpulag.icore.tight.graph import link
from gpulag.icore.tight.homogeneity import find_clouds, has_structure
from gpulag.icore.tight.whitening import whiten
from gpulag.stats.consensus import Consensus, consensus, refine
from gpulag.stats.directions import nearest, take_rows
from gpulag.stats.shared_shapes import unit
from gpulag_backends import Array, Backend


def find_tight_clusters(
    backend: Backend, means: Array, seed: int = 0, *, replicated: bool = False
) -> TightClusters:
    """`means[gene, condition]` are on the host, with NaN for gaps. No gene may be constant.

    If they are `replicated`, a lone extreme value is believed.
    """
    n_genes, rng = len(means), np.random.default_rng(seed)
    if n_genes < 2 * tuning.FEWEST_GENES:
        return TightClusters.none(n_genes)
    order = rng.permutation(n_genes)
    size = min(n_genes, tuning.MOST_GENES_IN_GRAPH)
    with backend.own_threads_only():
        centred, points = whiten(backend, means[order], replicated=replicated)
        centred = backend.to_host(centred)
        shapes = unit(centred)
        if not has_structure(shapes, rng):
            return TightClusters.none(n_genes)
        found = _recurring(backend, link(backend, points[:size, :]), centred[:size], rng)
        if not len(found.stability):
            return TightClusters.none(n_genes)
        label, stability = found.label, found.gene_stability
        if size < n_genes:
            followers = _follow_neighbours(backend, points, found.membership)
            label, stability = map(np.append, (label, stability), followers)
        back = np.argsort(order)
        return coherent(shapes[back], label[back], stability[back], found.stability)


def _recurring(
    backend: Backend, neighbours: Array, centred: Array, rng: np.random.Generator
) -> Consensus:
    """The runs' consensus, in which the groups that share one profile are one."""
    runs = cluster_many_times(backend, neighbours, rng)
    label = consensus(
        backend, runs[: tuning.RUNS_TO_FIND_GROUPS], fewest_genes=tuning.FEWEST_GENES
    ).label
    cloud = np.append(find_clouds(centred, label, rng), -1)[label]
    label, runs = np.where(cloud >= 0, cloud, label), _with_whole_clouds(runs, cloud)
    return refine(
        backend,
        runs,
        label,
        least_stability=tuning.LEAST_STABILITY,
        fewest_genes=tuning.FEWEST_GENES,
    )


def _with_whole_clouds(runs: Array, cloud: Array) -> Array:
    """In each run, the clusters that lie mostly in one cloud become one."""
    width, (numbers, cloud) = runs.max() + 1, np.unique(cloud, return_inverse=True)
    keys = (np.arange(len(runs))[:, None] * width + runs) * len(numbers) + cloud
    overlaps = np.bincount(keys.ravel(), minlength=len(runs) * width * len(numbers))
    home = overlaps.reshape(len(runs), width, -1).argmax(axis=2)
    return np.take_along_axis(np.where(numbers[home] >= 0, width + home, np.arange(width)), runs, 1)


def _follow_neighbours(backend: Backend, points: Array, membership: Array) -> tuple[Array, Array]:
    """The labels and stabilities of the genes outside the graph: their neighbours' average."""
    xp, (n_groups, size) = backend.xp, membership.shape
    rows, _ = nearest(backend, points[size:, :], points[:size, :], tuning.NEIGHBOURS)
    shares = backend.to_device(np.ascontiguousarray(membership.T, dtype=np.float32))

    def vote(some: slice) -> tuple[Array, Array]:
        votes = xp.mean(take_rows(backend, shares, rows[some, :]), axis=1)
        return xp.argmax(votes, axis=1), xp.max(votes, axis=1)

    tiles = backend.map_tiles(vote, backend.tiles(rows.shape[0], 4 * rows.shape[1] * n_groups))
    label, stability = (backend.to_host(xp.concat(parts)) for parts in zip(*tiles, strict=True))
    is_member = stability >= tuning.LEAST_STABILITY
    return np.where(is_member, label, -1), np.where(is_member, stability, np.nan)


def tight_work(shape: tuple[int, ...]) -> float:
    """The size of the job, as `choose_backend` counts it."""
    size = min(shape[0], tuning.MOST_GENES_IN_GRAPH)
    return shape[0] * size * (2 + shape[1] / 20) + size * 1e5
