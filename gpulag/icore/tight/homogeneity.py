"""Which groups are only parts of one cloud of noise around one profile. On the host.

A fixed graph cuts such a cloud alike in every run, so recurrence alone cannot tell.
"""

from itertools import compress

import numpy as np

from gpulag.icore.tight import tuning
from gpulag.stats.shared_shapes import (
    fit_profiles,
    fits_better,
    learn_profiles,
    shuffled,
    unit,
)
from gpulag_backends import Array

_TYLER_STEPS = 10
_TINY = 1e-6


def find_clouds(centred: Array, label: Array, rng: np.random.Generator) -> Array:
    """For each group: the lowest number among the groups of its cloud, or -1 if it is in none.

    The groups are put in a tree by their profiles. A branch is one cloud if the genes do not thin
    out at any of its forks, it stands apart, and its residuals spread evenly.
    """
    from scipy.cluster.hierarchy import linkage

    shapes, cloud = unit(centred), np.full(label.max() + 1, -1)
    genes = [np.flatnonzero(label == group) for group in range(len(cloud))]
    groups, is_unbroken = [[group] for group in range(len(cloud))], [True] * len(cloud)
    profiles = unit(np.array([shapes[each].sum(axis=0) for each in genes], dtype=np.float64))
    for left, right in linkage(profiles, "average")[:, :2].astype(int) if len(cloud) > 1 else ():
        groups.append(groups[left] + groups[right])
        genes.append(np.concatenate([genes[left], genes[right]]))
        is_unbroken.append(
            is_unbroken[left]
            and is_unbroken[right]
            and not _thins_out(shapes[genes[left]], shapes[genes[right]])
        )
    for own_groups, own_genes in compress(zip(groups, genes, strict=True), is_unbroken):
        some = rng.permutation(own_genes)[: tuning.GENES_IN_TEST]
        others = np.delete(profiles, own_groups, axis=0)
        if _stands_apart(centred[own_genes], others) and _spreads_evenly(shapes[some]):
            cloud[own_groups] = min(own_groups)
    return cloud


def _stands_apart(centred: Array, others: Array) -> bool:
    """Whether the stronger half of the genes fit their own profile better than any of `others`.

    A patch of a continuum can also spread evenly, but the genes at its edge resemble the groups
    next to it. Noise does that only to weak genes.
    """
    shapes, strength = unit(centred), np.vecdot(centred, centred)
    strong = shapes[strength >= np.median(strength)]
    is_at_home = strong @ unit(shapes.sum(axis=0)) >= (strong @ others.T).max(axis=1, initial=-1)
    return bool(is_at_home.mean() >= tuning.LEAST_AT_HOME_IN_CLOUD)


def _thins_out(first: Array, second: Array) -> bool:
    """Whether, on the line between two groups, some stretch holds fewer genes than both ends."""
    axis = first.mean(axis=0, dtype=np.float64) - second.mean(axis=0, dtype=np.float64)
    along = first @ axis, second @ axis
    high, low = map(np.median, along)
    if high - low < _TINY:
        return False
    step = (high - low) / 3
    counts = np.histogram(np.concatenate(along), 4, (low - step / 2, high + step / 2))[0]
    valley, peak = counts[1:3].min(), counts[[0, 3]].min()
    is_apart = peak >= tuning.FEWEST_GENES and not counts[1:3].any()
    return bool(is_apart or peak - valley > tuning.VALLEY_ERRORS * np.sqrt(peak + valley))


def _spreads_evenly(shapes: Array) -> bool:
    """Whether the residuals around the mean profile are uncorrelated between the conditions."""
    n_genes, n_conditions = shapes.shape
    profile = unit(shapes.sum(axis=0, dtype=np.float64))
    across = np.eye(n_conditions) - 1 / n_conditions - np.outer(profile, profile)
    residuals = shapes @ across
    if np.abs(residuals).max() < 100 * _TINY:
        return True
    # Directions alone, since weak genes stray farther.
    residuals = unit(residuals)
    ridge = _TINY**0.5 * np.eye(n_conditions)
    variances = np.linalg.solve(across**2 + ridge, np.mean(residuals**2, axis=0))
    even = 1 / (n_conditions - 2)
    variances = np.clip(variances, even / tuning.MOST_UNEVENNESS, even * tuning.MOST_UNEVENNESS)
    expected = across * variances @ across + _TINY * np.eye(n_conditions)
    white = np.linalg.solve(np.linalg.cholesky(expected), residuals.T)
    widest = np.linalg.eigvalsh(white @ white.T)[-1] / n_genes
    # The upper edge of the Marchenko-Pastur law.
    return bool(widest < tuning.MOST_SPREAD * (1 + np.sqrt((n_conditions - 2) / n_genes)) ** 2)


def has_structure(shapes: Array, rng: np.random.Generator) -> bool:
    """Whether genes share profiles more than shuffled genes do, and more than smooth noise does.

    The genes are in random order.
    """
    looks = tuning.GENES_AT_FIRST_LOOK, tuning.GENES_AT_SECOND_LOOK
    counts = sorted({min(count, len(shapes)) for count in looks})
    return any(_beats_noise(shapes[:count].astype(np.float64), rng) for count in counts)


def _beats_noise(shapes: Array, rng: np.random.Generator) -> bool:
    weights, profiles = np.ones_like(shapes), learn_profiles(shapes, rng)
    data = fit_profiles(shapes, weights, profiles)
    smooth = unit(rng.standard_normal(shapes.shape) @ _tyler_root(shapes))
    nulls = shuffled(shapes, weights, rng), smooth
    return all(fits_better(data, fit_profiles(each, weights, profiles)) for each in nulls)


def _tyler_root(shapes: Array) -> Array:
    """The root of the covariance of normal noise whose directions are most like these."""
    shapes = shapes[: tuning.GENES_AT_FIRST_LOOK]
    weighted = shapes
    for _ in range(_TYLER_STEPS):
        sizes, axes = np.linalg.eigh(weighted.T @ weighted)
        roots = np.sqrt(sizes / sizes.max() + _TINY**2)
        weighted = shapes / np.linalg.norm(shapes @ (axes / roots), axis=1, keepdims=True)
    return (axes * roots).T
