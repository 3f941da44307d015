"""Figures that describe clusters and decide nothing: S²Score, and members' scale and shift."""

from collections import defaultdict
from math import comb
from typing import NamedTuple

import numpy as np

from gpulag.lagminer import tuning
from gpulag.lagminer.rules.boxes import Boxes
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.select.cluster import Cluster
from gpulag.stats.fit import fit_scale_and_shift, majority_sign
from gpulag_backends import Array

_SCORE_DECIMALS = 12  # the digits beyond are rounding error


class Description(NamedTuple):
    s2score: Array
    """For each cluster."""
    scale: Array
    """For each member of each cluster, in order."""
    shift: Array


def describe(data: Windows, clusters: list[Cluster]) -> Description:
    sizes = np.array([len(cluster.windows) for cluster in clusters], dtype=np.int64)
    offsets = np.cumsum(sizes) - sizes
    described = Description(np.empty(len(sizes)), np.empty(sizes.sum()), np.empty(sizes.sum()))
    alike = defaultdict(list)
    for number, cluster in enumerate(clusters):
        alike[cluster.samples, cluster.length].append(number)

    for (samples, length), numbers in alike.items():
        load = np.cumsum(sizes[numbers]) * max(len(samples) * length, comb(len(samples), 3))
        for batch in np.split(
            numbers, np.flatnonzero(np.diff(load // tuning.VALUES_DESCRIBED_AT_ONCE)) + 1
        ):
            # Near-copies share most of their windows.
            members = np.concatenate([clusters[number].windows for number in batch])
            windows, member = np.unique(members, return_inverse=True)
            firsts = np.cumsum(sizes[batch]) - sizes[batch]
            low, high = Boxes.measure(data, samples, windows, length).take(member)
            spans = np.maximum.reduceat(high, firsts, axis=1) - np.minimum.reduceat(
                low, firsts, axis=1
            )
            described.s2score[batch] = spans.max(axis=0, initial=0).round(_SCORE_DECIMALS)

            values = data.gather(np.c_[list(samples)], windows, length).T[member]
            rows = np.repeat(offsets[batch] - firsts, sizes[batch]) + np.arange(len(members))
            described.scale[rows], described.shift[rows] = _fit_members(
                values, firsts, sizes[batch]
            )
    return described


def _fit_members(values: Array, firsts: Array, sizes: Array) -> tuple[Array, Array]:
    """Fit `values[member, sample, time]` to the template of each member's cluster."""
    if values.shape[2] == 1:  # a shift for each sample would leave nothing to fit
        values = values.transpose(0, 2, 1)
    shapes = _unit(values - values.mean(axis=2, keepdims=True))
    templates = np.repeat(shapes[firsts], sizes, axis=0)
    for _ in range(tuning.TEMPLATE_ROUNDS):
        loadings = np.einsum("mst,mst->m", shapes, templates)
        sums = np.add.reduceat(shapes * loadings[:, None, None], firsts)
        templates = np.repeat(_unit(sums), sizes, axis=0)
    with np.errstate(over="ignore"):  # only in the distance, which is not used
        fit = fit_scale_and_shift(np, values, templates, np.ones_like(values))
    cluster = np.repeat(np.arange(len(sizes)), sizes)
    return fit.scale * majority_sign(fit.scale, cluster)[cluster], fit.shift.mean(axis=1)


def _unit(shapes: Array) -> Array:
    # Scaled down first, so that no square overflows or underflows.
    peaks = np.abs(shapes).max(axis=(1, 2), keepdims=True)
    shapes = shapes / np.where(peaks > 0, peaks, 1)
    norms = np.sqrt(np.einsum("mst,mst->m", shapes, shapes))
    return shapes / np.where(norms > 0, norms, 1)[:, None, None]
