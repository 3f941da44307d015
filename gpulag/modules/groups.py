"""Whole-course proposals: the groups that recur over many clusterings of a graph of the genes."""

from typing import NamedTuple

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.series import Series, floats
from gpulag.stats.consensus import consensus
from gpulag.stats.directions import k_means, nearest, take_rows, unit
from gpulag_backends import Array


class Group(NamedTuple):
    """Genes with much the same course. Their delays and signs are settled later."""

    genes: Array
    """The most typical first."""
    votes: Array
    """For every gene of the data: the share of the clusterings that put it in this group."""


def recurring_groups(series: Series, genes: Array, rng: np.random.Generator) -> list[Group]:
    """The graph holds `genes`. Every other gene votes as its nearest neighbours among them do."""
    backend, xp = series.backend, series.backend.xp
    points = _whitened(series, genes)
    count = min(tuning.NEIGHBOURS, len(genes) // 2)
    neighbours, _ = nearest(
        backend, points, take_rows(backend, points, backend.to_device(genes)), count
    )
    share = min(1, len(genes) / tuning.GENES_FOR_ALL_GROUPS)
    sizes = np.maximum(2, share * np.array(tuning.GROUPS_IN_RUN)).round().astype(np.int64)
    embedded = _embedding(
        backend.to_host(neighbours)[genes], round(tuning.AXES_PER_GROUP * sizes[-1])
    )
    on_device = floats(backend, embedded)
    seeds = [backend.to_device(_far_apart(embedded, size, rng)) for size in sizes]
    runs = backend.map(lambda each: k_means(backend, on_device, each, tuning.K_MEANS_STEPS), seeds)
    labels = backend.to_host(xp.concat(list(runs)))
    found = consensus(backend, labels)
    if not len(found.stability):
        return []

    own = found.membership * (found.matches >= 0).mean(axis=1, keepdims=True)
    shares = floats(backend, own.T)
    tiles = backend.tiles(series.n_genes, 4 * count * len(own))
    votes = [xp.mean(take_rows(backend, shares, neighbours[at, :]), axis=1) for at in tiles]
    votes = backend.to_host(xp.concat(votes)).T.copy()
    groups = []
    for number, row in enumerate(votes):
        row[genes] = own[number]
        members = genes[found.label == number]
        groups.append(Group(members[np.argsort(-row[members].round(1), kind="stable")], row))
    return groups


def _whitened(series: Series, genes: Array) -> Array:
    """[gene, axis]: partly whitened, so that no one response decides every distance."""
    backend, xp = series.backend, series.backend.xp
    shapes = unit(xp, xp.reshape(series.filled, (-1, series.n_genes)), axis=0)
    some = xp.take(shapes, backend.to_device(genes), axis=1)
    sizes, axes = np.linalg.eigh(backend.to_host(some @ some.mT).astype(np.float64))
    whitening = axes / np.sqrt(sizes + tuning.WHITENING_RIDGE * sizes.mean())
    return unit(xp, shapes.mT @ floats(backend, whitening[:, -tuning.MOST_AXES :]))


def _embedding(neighbours: Array, n_axes: int) -> Array:
    """[gene, axis]: the graph's leading eigenvectors, in which well-linked genes lie together."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.linalg import eigsh

    n_genes, count = neighbours.shape
    degrees = count + np.bincount(neighbours.ravel(), minlength=n_genes)
    strengths = (degrees[:, None] * degrees[neighbours]) ** -0.5
    links = csr_matrix(
        (strengths.ravel(), neighbours.ravel(), count * np.arange(n_genes + 1)), (n_genes, n_genes)
    )
    start = np.cos(
        np.arange(n_genes) ** 2.0
    )  # any vector will do, but ARPACK's own is not repeatable
    sizes, axes = eigsh(links + links.T, min(n_axes, n_genes - 2), which="LA", v0=start, tol=1e-3)
    return unit(np, axes * np.maximum(sizes, 0) ** tuning.WALK_STEPS).astype(np.float32)


def _far_apart(points: Array, count: int, rng: np.random.Generator) -> Array:
    """[run, count]: of some random genes, each in turn is the farthest from those before it."""
    runs = np.arange(tuning.RUNS_OF_EACH_SIZE)
    drawn = rng.integers(len(points), size=(len(runs), tuning.DRAWS_PER_GROUP * count))
    similar = points[drawn] @ points[drawn].mT
    chosen, closeness = [0 * runs], similar[:, 0]
    for _ in range(count - 1):
        chosen.append(closeness.argmin(axis=1))
        closeness = np.maximum(closeness, similar[runs, chosen[-1]])
    return np.take_along_axis(drawn, np.transpose(chosen), axis=1)
