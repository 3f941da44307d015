"""Inputs and peers for the benchmarks of `cluster`."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from gpulag.simulation.profiles import distinct_profiles


def planted(genes, conditions, k, noise, rng):
    """Means, their true and uneven errors, and labels. Built in place, to measure memory fairly."""
    labels = rng.integers(k, size=genes)
    means = (distinct_profiles(rng, k, conditions) * conditions**0.5)[labels]
    means *= rng.uniform(0.5, 2, (genes, 1))
    means += rng.normal(size=(genes, 1))
    errors = rng.lognormal(np.log(noise), 0.7, means.shape)
    for column in range(conditions):
        means[:, column] += rng.normal(0, errors[:, column])
    return means, errors, labels


def z_scores(means):
    centred = means - np.nanmean(means, axis=1, keepdims=True)
    spread = np.nanstd(means, axis=1, keepdims=True)
    return np.nan_to_num(centred / np.where(spread > 0, spread, 1))


def average_linkage(means, k):
    return fcluster(linkage(z_scores(means), "average", "correlation"), k, "maxclust")
