"""The groups of genes that recur over many clusterings of them."""

from typing import NamedTuple

import numpy as np

from gpulag.stats.directions import take_rows
from gpulag_backends import Array, Backend

_KEY_BYTES = 8
_REFINING_STEPS = 6


class Consensus(NamedTuple):
    """On the host. The largest group comes first."""

    label: Array
    """[gene]: its group, or -1."""
    gene_stability: Array
    """[gene]: its `membership` of that group, or NaN."""
    stability: Array
    """[group]: its Jaccard index with its match in each run, averaged over all the runs."""
    membership: Array
    """[group, gene]: the share of the group's matches that hold the gene."""
    matches: Array
    """[group, run]: the label of the run's cluster that stands for the group, or -1."""


def consensus(
    backend: Backend,
    labels: Array,
    *,
    least_overlap: float = 0.2,
    least_recurrence: float = 0.4,
    least_membership: float = 0.0,
    fewest_genes: int = 5,
) -> Consensus:
    """Find what recurs in `labels[run, gene]`, which are on the host, with -1 for no cluster.

    All the runs' clusters are grouped by average linkage, as long as their Jaccard index is at
    least `least_overlap`. A group is kept if it occurs in the share `least_recurrence` of the
    runs. Each gene joins the group whose clusters hold it most often.
    """
    n_runs, (numbers, width) = len(labels), _numbered(labels)
    sizes = np.bincount(numbers.ravel(), minlength=n_runs * width)
    is_real = (sizes > 0) & (np.arange(len(sizes)) % width > 0)
    shared = _shared_genes(backend, numbers, width)
    matches = _recurring(shared, sizes, np.flatnonzero(is_real), width, least_overlap)
    matches = matches[(matches >= 0).sum(axis=1) >= least_recurrence * n_runs]

    membership = _membership(numbers, matches, len(sizes))
    label = _best_groups(membership, least_membership)
    kept = np.flatnonzero(np.bincount(label + 1, minlength=len(matches) + 1)[1:] >= fewest_genes)
    label = _best_groups(membership[kept], least_membership)
    return _largest_first(
        numbers, width, matches[kept], membership[kept], label, np.arange(len(kept))
    )


def refine(
    backend: Backend,
    labels: Array,
    start: Array,
    *,
    least_stability: float = 0,
    fewest_genes: int = 5,
) -> Consensus:
    """Move each gene of the grouping `start` to the group that its clusters resemble most.

    Two near-copies of a group then become one, and luck in grouping the clusters matters less.
    A group's match is its most similar cluster in each run. Groups and genes that fall below
    `least_stability` are left out.
    """
    xp, (n_runs, n_genes) = backend.xp, labels.shape
    numbers, width = _numbered(labels)
    n_groups, sizes = (
        int(start.max(initial=0)) + 1,
        np.bincount(numbers.ravel(), None, n_runs * width),
    )
    is_real = backend.to_device(np.arange(len(sizes))[:, None] % width > 0)
    clusters, size = backend.to_device(numbers.T.copy()), backend.to_device(sizes[:, None])
    tiles = backend.tiles(n_genes, 4 * n_runs * n_groups)

    def jaccard(label: Array) -> Array:
        """[cluster, group]"""
        keys = xp.reshape(clusters * (n_groups + 1) + (label[:, None] + 1), (-1,))
        both = xp.reshape(backend.bincount(keys, len(sizes) * (n_groups + 1)), (len(sizes), -1))
        either = xp.maximum(size + xp.sum(both[:width, :], axis=0) - both, 1)
        return (
            xp.astype(both * xp.astype(is_real, xp.int64), xp.float32)
            / xp.astype(either, xp.float32)
        )[:, 1:]

    def by_gene(scores: Array) -> Array:
        """[gene, group]: summed over the gene's clusters."""
        scores = xp.reshape(xp.reshape(scores, (-1,)), scores.shape)
        sums = backend.map_tiles(
            lambda at: xp.sum(take_rows(backend, scores, clusters[at, :]), axis=1), tiles
        )
        return xp.concat(list(sums))

    label = backend.to_device(start)
    for _ in range(_REFINING_STEPS):
        scores = by_gene(jaccard(label))
        label = xp.where(xp.max(scores, axis=1) > 0, xp.argmax(scores, axis=1), -1)
    by_run = backend.to_host(jaccard(label)).reshape(n_runs, width, n_groups)
    label, best = backend.to_host(label), by_run.argmax(axis=1)
    is_match = (np.arange(width)[:, None] == best[:, None, :]) & (by_run > 0)
    held = by_gene(backend.to_device(is_match.reshape(-1, n_groups).astype(np.float32)))
    membership = backend.to_host(held).T.astype(np.float64) / n_runs
    label = np.where(membership[label, np.arange(n_genes)] >= least_stability, label, -1)
    matches = np.where(best > 0, best + width * np.arange(n_runs)[:, None], -1).T
    stability = _stability(numbers, sizes, matches, label)
    counts = np.bincount(label + 1, minlength=n_groups + 1)[1:]
    kept = np.flatnonzero((counts >= fewest_genes) & (stability >= least_stability))
    return _largest_first(numbers, width, matches, membership, label, kept)


def _numbered(labels: Array) -> tuple[Array, int]:
    """A number for each cluster of each run, and one more for the run's genes without a cluster."""
    width = int(labels.max(initial=0)) + 2
    return labels.astype(np.int64) + 1 + width * np.arange(len(labels))[:, None], width


def _largest_first(
    numbers: Array, width: int, matches: Array, membership: Array, label: Array, kept: Array
) -> Consensus:
    n_genes = np.bincount(label + 1, minlength=len(matches) + 1)[1:]
    kept = kept[np.argsort(-n_genes[kept], kind="stable")]
    renumbered = np.full(len(matches) + 1, -1)
    renumbered[kept] = np.arange(len(kept))
    label, matches, membership = renumbered[label], matches[kept], membership[kept]
    placed = np.flatnonzero(label >= 0)
    gene_stability = np.full(len(label), np.nan)
    gene_stability[placed] = membership[label[placed], placed]
    stability = _stability(numbers, np.bincount(numbers.ravel()), matches, label)
    in_run = np.where(matches >= 0, matches % width - 1, -1)
    return Consensus(label, gene_stability, stability, membership, in_run)


def _stability(numbers: Array, sizes: Array, matches: Array, label: Array) -> Array:
    placed = np.flatnonzero(label >= 0)
    run, at = np.nonzero(numbers[:, placed] == matches[label[placed]].T)
    both = np.bincount(label[placed[at]] * len(numbers) + run, minlength=matches.size)
    both, n_genes = both.reshape(matches.shape), np.bincount(label[placed], minlength=len(matches))
    return (both / np.maximum(n_genes[:, None] + sizes[matches] - both, 1)).mean(axis=1)


def _shared_genes(backend: Backend, numbers: Array, width: int) -> Array:
    """[cluster, cluster], filled where the second is of a later run than the first."""
    xp, (n_runs, n_genes) = backend.xp, numbers.shape
    total, on_device = n_runs * width, backend.to_device(numbers)

    def count(runs: slice) -> Array:
        first = (runs.start + 1) * width
        own = (on_device[runs, :] - runs.start * width) * total
        keys = xp.reshape(own[:, None, :] + on_device[first // width :, :], (-1,))
        return xp.astype(backend.bincount(keys, own.shape[0] * width * total), xp.float32)

    tiles = backend.tiles(n_runs - 1, _KEY_BYTES * n_runs * n_genes)
    shared = np.zeros((total, total), dtype=np.float32)
    if n_runs > 1:
        counts = xp.concat(list(backend.map_tiles(count, tiles)))
        shared[:-width] = backend.to_host(counts).reshape(-1, total)
    return shared


def _recurring(shared: Array, sizes: Array, real: Array, width: int, least_overlap: float) -> Array:
    """[group, run]: the number of the run's most typical cluster in the group, or -1."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    both, size = shared[np.ix_(real, real)], sizes[real].astype(np.float32)
    distances = 1 - squareform(both / (size[:, None] + size - both + 1e-9), checks=False)
    group = np.zeros(len(real), dtype=np.int64)
    if len(real) > 1:
        group = fcluster(linkage(distances, "average"), 1 - least_overlap, "distance") - 1
    likeness = (squareform(1 - distances) * (group[:, None] == group)).sum(axis=1)
    matches = np.full((group.max(initial=-1) + 1, len(sizes) // width), -1)
    order = np.argsort(-likeness, kind="stable")
    cells, firsts = np.unique((group * matches.shape[1] + real // width)[order], return_index=True)
    matches.flat[cells] = real[order[firsts]]
    return matches


def _membership(numbers: Array, matches: Array, n_clusters: int) -> Array:
    n_groups, n_genes = len(matches), numbers.shape[1]
    group_of = np.full(n_clusters, n_groups)
    group_of[matches[matches >= 0]] = np.nonzero(matches >= 0)[0]
    keys = group_of[numbers] * n_genes + np.arange(n_genes)
    counts = np.bincount(keys.ravel(), minlength=(n_groups + 1) * n_genes)
    return counts.reshape(-1, n_genes)[:-1] / (matches >= 0).sum(axis=1, keepdims=True)


def _best_groups(membership: Array, least: float) -> Array:
    if not len(membership):
        return np.full(membership.shape[1], -1)
    return np.where(membership.max(axis=0) > least, membership.argmax(axis=0), -1)
