"""Growing a cluster, its windows kept, until no gene, sample or time point can be added."""

from itertools import combinations

import numpy as np

from gpulag.lagminer import tuning
from gpulag.lagminer.rules.boxes import Boxes
from gpulag.lagminer.rules.tord import like_first
from gpulag.lagminer.rules.triplet_ratios import Triplets, triplets_of
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.select.cluster import Cluster
from gpulag.lagminer.select.more_genes import GeneFinder
from gpulag_backends import Array


def grow(finder: GeneFinder, cluster: Cluster) -> Cluster:
    data = finder.data
    # Each addition only adds conditions, so nothing refused earlier can fit later.
    return _add_times(data, _add_samples(data, finder.add_genes(cluster)))


def trade_time_for_genes(finder: GeneFinder, cluster: Cluster) -> Cluster | None:
    """A shorter cluster with more genes, if one is found. The model weighs genes above time."""
    data, shortest = finder.data, finder.data.limits.min_times
    spare = cluster.length - shortest
    for skipped in sorted({0, spare // 2, spare}) if spare else ():
        shorter = finder.add_genes(Cluster(cluster.samples, shortest, cluster.windows + skipped))
        if len(shorter.windows) > len(cluster.windows):
            return _add_times(data, shorter)
    return None


def _add_samples(data: Windows, cluster: Cluster) -> Cluster:
    samples, length, windows = cluster
    tords = data.tords.values.reshape(data.n_samples, data.n_cells)[:, windows]
    alike = np.flatnonzero((tords == tords[:, :1]).all(axis=1)).tolist()
    offered = [sample for sample in alike if sample not in samples]
    while offered and len(samples) < 3:
        wider = Cluster((*samples, offered.pop(0)), length, windows)
        if holds(data, wider):
            samples = wider.samples
    if not offered:
        return cluster._replace(samples=tuple(sorted(samples)))

    # From here on, a sample is a position in `everyone`. All that are left are tested at once.
    everyone = np.array([*samples, *offered])
    values = data.gather(everyone[:, None], windows, length)
    kept = list(range(len(samples)))
    left = np.arange(len(kept), len(everyone))
    if length > data.limits.min_times:
        left = left[like_first(values[:, len(kept) :]).all(axis=1)]
    pairs = list(combinations(kept, 2))
    while len(left := _agreeing(data, values, pairs, left)):
        pairs = [(each, left[0]) for each in kept]
        kept.append(left[0])
        left = left[1:]
    return cluster._replace(samples=tuple(sorted(everyone[kept].tolist())))


def _agreeing(data: Windows, values: Array, pairs: list[tuple[int, int]], thirds: Array) -> Array:
    """Those of `thirds` on which, with each of the `pairs`, all windows agree."""
    # A few triplets rule out most samples.
    begin, count = 0, max(3, tuning.QUOTIENTS_AT_ONCE // max(1, values[:, 0].size * len(thirds)))
    while len(thirds) and (some := pairs[begin : begin + count]):
        members = np.array([(*pair, third) for third in thirds.tolist() for pair in some])
        tight = Boxes.hull_of_values(data, values, Triplets.of(members)).tight_triplets(data.limits)
        thirds = thirds[~tight.reshape(len(thirds), -1).any(axis=1)]
        begin, count = begin + count, 3 * count
    return thirds


def _add_times(data: Windows, cluster: Cluster) -> Cluster:
    for backwards in (False, True):
        # The stride doubles while it succeeds, so a long run takes few tests.
        stride, starts = 1, cluster.windows % data.n_times
        room = int(starts.min() if backwards else data.n_times - cluster.length - starts.max())
        while stride:
            windows = cluster.windows - stride * backwards
            longer = Cluster(cluster.samples, cluster.length + stride, windows)
            if stride <= room and holds(data, longer):
                cluster, room, stride = longer, room - stride, 2 * stride
            else:
                stride //= 2
    return cluster


def holds(data: Windows, cluster: Cluster) -> bool:
    """Whether a cluster is valid."""
    samples, length, windows = cluster
    values = data.gather(np.array(samples)[:, None], windows, length)
    if not (data.fits(windows, length).all() and like_first(values).all()):
        return False
    if len(samples) < 3:
        return bool(data.is_usable(samples, windows, length).all())
    boxes = Boxes.hull_of_values(data, values, triplets_of(len(samples)))
    return not boxes.tight_triplets(data.limits).any()
