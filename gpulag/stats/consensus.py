"""The groups of genes that recur over many clusterings of them."""

from typing import NamedTuple

import numpy as np

from gpulag_backends import Array, Backend

_KEY_BYTES = 8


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
    n_runs, width = len(labels), int(labels.max(initial=0)) + 2
    # Each run has one more number, for its genes without a cluster.
    numbers = labels.astype(np.int64) + 1 + width * np.arange(n_runs)[:, None]
    sizes = np.bincount(numbers.ravel(), minlength=n_runs * width)
    is_real = (sizes > 0) & (np.arange(len(sizes)) % width > 0)
    shared = _shared_genes(backend, numbers, width)
    matches = _recurring(shared, sizes, np.flatnonzero(is_real), width, least_overlap)
    matches = matches[(matches >= 0).sum(axis=1) >= least_recurrence * n_runs]

    membership = _membership(numbers, matches, len(sizes))
    label = _best_groups(membership, least_membership)
    kept = np.flatnonzero(np.bincount(label + 1, minlength=len(matches) + 1)[1:] >= fewest_genes)
    label = _best_groups(membership[kept], least_membership)
    n_genes = np.bincount(label + 1, minlength=len(kept) + 1)[1:]
    order = np.argsort(-n_genes, kind="stable")
    label = np.append(np.argsort(order), -1)[label]
    matches, membership, n_genes = matches[kept[order]], membership[kept[order]], n_genes[order]

    placed = np.flatnonzero(label >= 0)
    gene_stability = np.full(len(label), np.nan)
    gene_stability[placed] = membership[label[placed], placed]
    run, at = np.nonzero(numbers[:, placed] == matches[label[placed]].T)
    both = np.bincount(label[placed[at]] * n_runs + run, minlength=matches.size)
    both = both.reshape(matches.shape)
    stability = (both / (n_genes[:, None] + sizes[matches] - both)).mean(axis=1)
    in_run = np.where(matches >= 0, matches % width - 1, -1)
    return Consensus(label, gene_stability, stability, membership, in_run)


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
