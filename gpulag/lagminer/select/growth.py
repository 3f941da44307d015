"""Growing a cluster, its windows kept, until no gene, sample or time point can be added."""

from itertools import combinations

import numpy as np

from gpulag.lagminer.rules.boxes import Boxes, triplets_of
from gpulag.lagminer.rules.tord import like_first
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.select.cluster import Cluster
from gpulag.lagminer.select.greedy import fill
from gpulag_backends import Array


def grow(data: Windows, cluster: Cluster) -> Cluster:
    # Each addition only adds conditions, so nothing refused earlier can fit later.
    return _add_times(data, _add_samples(data, add_genes(data, cluster)))


def trade_time_for_genes(data: Windows, cluster: Cluster) -> Cluster | None:
    """A shorter cluster with more genes, if one is found. The model weighs genes above time."""
    shortest = data.limits.min_times
    spare = cluster.length - shortest
    for skipped in sorted({0, spare // 2, spare}) if spare else ():
        shorter = add_genes(data, Cluster(cluster.samples, shortest, cluster.windows + skipped))
        if len(shorter.windows) > len(cluster.windows):
            return _add_times(data, shorter)
    return None


def add_genes(data: Windows, cluster: Cluster) -> Cluster:
    samples, length, windows = cluster
    tords = data.tords.values.reshape(data.n_samples, data.n_cells)
    alike = tords[samples[0]] == tords[samples[0], windows[0]]
    for sample in samples[1:4]:
        alike &= tords[sample] == tords[sample, windows[0]]
    others = np.flatnonzero(alike)
    others = others[
        data.fits(others, length) & ~np.isin(others // data.n_times, windows // data.n_times)
    ]

    # A few triplets rule out most windows, which spares measuring them on all the others.
    for few in dict.fromkeys([samples[:3], samples[:5], samples]):
        if len(few) < 3:
            others = others[data.is_usable(few, others, length)]
        hull = Boxes.measure(data, few, windows, length).hull()
        others = others[Boxes.measure(data, few, others, length).agree_with(hull, data.limits)]
        if len(others) == 0:
            return cluster

    everyone = np.concatenate([windows, others])
    everyone = everyone[like_first(data.gather(np.c_[list(samples)], everyone, length)).all(axis=0)]
    boxes = Boxes.measure(data, samples, everyone, length)
    chosen = fill(boxes, everyone // data.n_times, data.limits, chosen=np.arange(len(windows)))
    return cluster._replace(windows=np.sort(everyone[chosen]))


def _add_samples(data: Windows, cluster: Cluster) -> Cluster:
    samples, length, windows = cluster
    tords = data.tords.values.reshape(data.n_samples, data.n_cells)[:, windows]
    alike = np.flatnonzero((tords == tords[:, :1]).all(axis=1)).tolist()
    offered = [sample for sample in alike if sample not in samples]
    while offered and len(samples) < 3:
        wider = Cluster((*samples, offered.pop(0)), length, windows)
        if _holds(data, wider):
            samples = wider.samples
    if not offered:
        return cluster._replace(samples=tuple(sorted(samples)))

    # From here on, a sample is a position in `everyone`. All that are left are tested at once.
    everyone = np.array([*samples, *offered])
    values = data.gather(everyone[:, None], windows, length)
    kept = list(range(len(samples)))
    left = len(kept) + np.flatnonzero(like_first(values[:, len(kept) :]).all(axis=1))
    pairs = list(combinations(kept, 2))
    # One triplet rules out most samples.
    left = _agreeing(data, values, pairs[:1], left)
    while len(left := _agreeing(data, values, pairs, left)):
        pairs = [(each, left[0]) for each in kept]
        kept.append(left[0])
        left = left[1:]
    return cluster._replace(samples=tuple(sorted(everyone[kept].tolist())))


def _agreeing(data: Windows, values: Array, pairs: list[tuple[int, int]], thirds: Array) -> Array:
    """Those of `thirds` on which, with each of the `pairs`, all windows agree."""
    if len(thirds) == 0:
        return thirds
    triplets = np.c_[np.tile(pairs, (len(thirds), 1)), np.repeat(thirds, len(pairs))]
    tight = Boxes.of_values(data, values, triplets).tight_triplets(data.limits)
    return thirds[~tight.reshape(len(thirds), -1).any(axis=1)]


def _add_times(data: Windows, cluster: Cluster) -> Cluster:
    for backwards in (False, True):
        # The stride doubles while it succeeds, so a long run takes few tests.
        stride = 1
        while stride:
            starts = cluster.windows % data.n_times
            room = starts.min() if backwards else data.n_times - cluster.length - starts.max()
            windows = cluster.windows - stride * backwards
            longer = Cluster(cluster.samples, cluster.length + stride, windows)
            if stride <= room and _holds(data, longer):
                cluster, stride = longer, 2 * stride
            else:
                stride //= 2
    return cluster


def _holds(data: Windows, cluster: Cluster) -> bool:
    """Whether a cluster is valid."""
    samples, length, windows = cluster
    values = data.gather(np.c_[list(samples)], windows, length)
    if not like_first(values).all():
        return False
    if len(samples) < 3:
        return bool(data.is_usable(samples, windows, length).all())
    boxes = Boxes.of_values(data, values, triplets_of(len(samples)))
    return not boxes.tight_triplets(data.limits).any()
