"""Planted clusters among flat genes."""

import numpy as np

from gpulag import Cube
from gpulag.simulation.profiles import distinct_profiles


def mostly_flat(genes=600, flat=5400, conditions=12, clusters=4, noise=0.3, gaps=0, unevenness=0):
    """Means and labels, with the flat genes last and labelled -1. Patterns have an SD near 1."""
    rng = np.random.default_rng(0)
    labels = np.r_[np.arange(genes) % clusters, np.full(flat, -1)]
    profiles = np.r_[distinct_profiles(rng, clusters, conditions), np.zeros((1, conditions))]
    means = profiles[labels] * conditions**0.5 * 2 ** rng.uniform(-1, 1, (len(labels), 1))
    means += rng.normal(0, noise * rng.lognormal(0, unevenness, means.shape))
    means[rng.random(means.shape) < gaps] = np.nan
    return means + rng.normal(size=(len(labels), 1)), labels


def with_replicates(means, noise, n_times=1, columns=None):
    """A cube with three columns for each condition: these, or the means plus noise."""
    slots = np.arange(3 * means.shape[1]) // 3
    if columns is None:
        columns = np.random.default_rng(1).normal(means[:, slots], noise)
    return Cube(
        columns,
        slots,
        tuple(f"g{row}" for row in range(len(means))),
        tuple(f"s{at}" for at in range(means.shape[1] // n_times)),
        tuple(map(str, range(n_times))),
    )
