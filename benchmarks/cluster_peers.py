"""Other ways to group genes. `Peers` gives each one's groups as arrays of rows."""

import warnings
from functools import cached_property

import numpy as np
from scipy import stats
from scipy.cluster.hierarchy import fcluster, linkage, to_tree
from scipy.spatial.distance import squareform
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import kneighbors_graph

from cluster_data import z_scores
from gpulag.stats.fdr import benjamini_hochberg

SMALLEST_MODULE = 30


def groups_of(labels):
    return [np.flatnonzero(labels == each) for each in np.unique(labels[labels >= 0])]


class Peers:
    def __init__(self, means):
        self.centred = np.nan_to_num(means - np.nanmean(means, axis=1, keepdims=True))
        self.scores = z_scores(means).astype(np.float32)

    def k_means(self, k, seed):
        return groups_of(KMeans(k, n_init=10, random_state=seed).fit_predict(self.scores))

    def fuzzy_c_means(self, k, seed):
        """With the fuzzifier of Schwämmle and Jensen (2010). A gene joins its best cluster."""
        scores, (n, d) = self.scores, self.scores.shape
        m = (
            1
            + (1418 / n + 22.05) / d**2
            + (12.33 / n + 0.243) * d ** (-0.0406 * np.log(n) - 0.1134)
        )
        centres = kmeans_plusplus(scores, k, random_state=seed)[0]
        squares = (scores**2).sum(axis=1, keepdims=True)
        for _ in range(100):
            distances = np.maximum(squares - 2 * scores @ centres.T + (centres**2).sum(1), 1e-9)
            shares = (distances.min(axis=1, keepdims=True) / distances) ** (1 / (m - 1))
            weights = (shares / shares.sum(axis=1, keepdims=True)) ** m
            centres = weights.T @ scores / weights.sum(axis=0)[:, None]
        return groups_of(distances.argmin(axis=1))

    def fast_ica(self, k, seed):
        """A component's genes are those with q < 0.001, against a normal fit to its middle."""
        model = FastICA(min(k, self.centred.shape[1] - 1), random_state=seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            sources = model.fit_transform(self.centred).T
        sizes = np.abs(sources - np.median(sources, axis=1, keepdims=True))
        p_values = 2 * stats.norm.sf(sizes / np.quantile(sizes, 0.6827, axis=1, keepdims=True))
        return [np.flatnonzero(benjamini_hochberg(each) < 0.001) for each in p_values]

    @cached_property
    def _edges(self):
        graph = kneighbors_graph(self.scores, 15)
        graph = (graph + graph.T).tocoo()
        return [(str(a), str(b), 1.0) for a, b in zip(graph.row, graph.col, strict=True) if a < b]

    def leiden(self, resolution, seed):
        """On each gene's 15 nearest neighbours."""
        from graspologic_native import leiden

        found = leiden(self._edges, resolution=resolution, iterations=2, seed=seed + 1)[1]
        return groups_of(np.array([found[str(row)] for row in range(len(self.scores))]))

    def leiden_resolution(self, k):
        """The one that gives about k clusters."""
        resolution = 3.0
        for _ in range(4):
            resolution *= k / len(self.leiden(resolution, 0))
        return resolution

    @cached_property
    def _overlap_tree(self):
        """Average linkage on the topological overlap of a signed network, with the power 12."""
        adjacency = (0.5 + self.scores @ self.scores.T / (2 * self.scores.shape[1])) ** 12
        adjacency[adjacency < 1e-12] = 0  # their products would be subnormal, which is slow
        np.fill_diagonal(adjacency, 0)
        degrees = adjacency.sum(axis=1)
        overlap = adjacency @ adjacency + adjacency
        overlap /= np.minimum.outer(degrees, degrees) + 1 - adjacency
        return linkage(squareform(1 - overlap, checks=False), "average")

    def wgcna(self, k=None):
        """Modules start as the tree's finest branches of 30 genes, or as k branches of one cut.

        Every gene then joins the module with whose mean it correlates best. Without k, modules
        whose means correlate above 0.85 merge.
        """
        cores = sorted(_finest_branches(self._overlap_tree) if k is None else self._cut(k), key=len)
        means = z_scores(np.array([self.scores[each].mean(axis=0) for each in cores]))
        labels = (self.scores @ means.T).argmax(axis=1)
        for at, each in enumerate(cores):
            labels[each] = at
        if k is None and len(cores) > 1:
            labels = fcluster(linkage(means, "average", "correlation"), 0.15, "distance")[labels]
        return groups_of(labels)

    def _cut(self, k):
        """The k largest branches, at the height where the least of them is largest."""
        counts = np.geomspace(k, len(self.scores) / 2, 12).astype(int)
        cuts = (groups_of(fcluster(self._overlap_tree, each, "maxclust")) for each in counts)
        return max((sorted(each, key=len)[-k:] for each in cuts), key=lambda each: len(each[0]))


def _finest_branches(tree):
    """The largest branches that hold no fork between two of the smallest module's size."""
    root, nodes = to_tree(tree, rd=True)
    has_fork = {}
    for node in nodes:
        children = () if node.is_leaf() else (node.left, node.right)
        is_fork = bool(children) and all(each.count >= SMALLEST_MODULE for each in children)
        has_fork[node.id] = is_fork or any(has_fork[each.id] for each in children)
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if has_fork[node.id]:
            waiting += [node.left, node.right]
        elif node.count >= SMALLEST_MODULE:
            yield node.pre_order()
