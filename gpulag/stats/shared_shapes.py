"""Profiles that many genes share, and whether they fit more than noise would. On the host."""

from typing import NamedTuple

import numpy as np

from gpulag_backends import Array

_PROFILES = 24
_GENES_PER_PROFILE = 5
_GENES_TO_LEARN_FROM = 3000
_STEPS = 6
# In standard errors. The largest of many nested comparisons is taken, and noise stays below this.
_LEAST_LEAD = 4
# In the log of what a profile leaves unexplained. Log-normal and Cauchy noise stay below it.
_SHUFFLED_GENES_CLUSTER = 0.75
_TINY = 1e-12


class ProfileFit(NamedTuple):
    """Of each gene to its best profile, with a positive scale."""

    explained: Array
    total: Array
    """The weighted sum of squares around a flat line."""

    @property
    def misfit(self) -> Array:
        """The log of the share that is left unexplained."""
        return np.log(np.maximum(1 - self.explained / np.maximum(self.total, _TINY**2), _TINY))


def unit(vectors: Array) -> Array:
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return vectors / np.where(lengths > 0, lengths, 1)


def relative_weights(means: Array, errors: Array | None, typical: Array | None = None) -> Array:
    """1 for a `typical` error, by default the median; and 0 for a gap."""
    present = np.isfinite(means)
    if errors is None:
        return present * 1.0
    if typical is None:
        typical = np.median(errors[present & np.isfinite(errors)])
    return np.where(present, np.minimum(typical / errors, 1 / _TINY) ** 2, 0)


def centre(values: Array, weights: Array) -> Array:
    """Around each gene's weighted mean, and 0 where the weight is."""
    values = np.where(weights > 0, values, 0)
    return (values - (np.vecdot(values, weights) / (weights.sum(axis=1) + _TINY**4))[:, None]) * (
        weights > 0
    )


def learn_profiles(centred: Array, rng: np.random.Generator) -> Array:
    """[half, profile, condition]. Each half of the genes gets the profiles of the other.

    So no gene is compared with a profile that its own noise has shaped.
    """
    count = int(np.clip(len(centred) // 2 // _GENES_PER_PROFILE, 1, _PROFILES))
    return np.stack([_k_means(centred[1 - half :: 2], count, rng) for half in (0, 1)])


def _k_means(centred: Array, count: int, rng: np.random.Generator) -> Array:
    """Strong genes, and those near a profile, count for more: most of the others may be flat."""
    centred = centred[rng.permutation(np.flatnonzero(centred.any(axis=1)))[:_GENES_TO_LEARN_FROM]]
    shapes, strength = unit(centred), np.vecdot(centred, centred)
    strength = np.minimum(strength, np.quantile(strength, 0.95))
    profiles, nearest = np.empty((count, shapes.shape[1])), np.zeros(len(shapes))
    for at in range(count):
        wanted = strength * (1 - nearest) ** 2
        profiles[at] = shapes[np.argmax(wanted / rng.exponential(size=len(shapes)))]
        nearest = np.maximum(nearest, shapes @ profiles[at])
    for _ in range(_STEPS):
        r = profiles @ shapes.T
        profiles = unit((r == r.max(axis=0)) * r * r * r * strength @ shapes)
    return profiles


def fit_profiles(centred: Array, weights: Array, profiles: Array) -> ProfileFit:
    weighted, explained = centred * weights, np.empty(len(centred))
    for half, own in enumerate(profiles):
        w = weights[half::2].T
        squares = own**2 @ w
        spread = squares - (own @ w) ** 2 / (w.sum(axis=0) + _TINY**4) + _TINY * (squares + _TINY)
        explained[half::2] = (np.maximum(own @ weighted[half::2].T, 0) ** 2 / spread).max(axis=0)
    return ProfileFit(explained, np.vecdot(weighted, centred))


def fits_better(data: ProfileFit, null: ProfileFit) -> bool:
    """Whether the data holds clearly more than half of the best fits, at any depth of the list."""
    order = np.argsort(np.concatenate([null.misfit, data.misfit + 1e-9]), kind="stable")
    lead = np.cumsum(np.where(order < len(null.total), -1, 1))
    return bool((lead > _LEAST_LEAD * np.sqrt(np.arange(1, len(lead) + 1))).any())


def beats_shuffling(
    centred: Array, weights: Array, profiles: Array, rng: np.random.Generator
) -> bool:
    """Whether the genes fit the profiles better than with each one's values in a random order."""
    present = weights > 0
    order = np.argsort(np.where(present, rng.random(weights.shape), 2), axis=1)
    order = np.take_along_axis(order, np.argsort(np.argsort(~present, stable=True)), axis=1)
    errors = np.where(present, weights, 1) ** -0.5
    data, shuffled, normal = (
        fit_profiles(centre(each, weights), weights, profiles)
        for each in (
            centred,
            np.take_along_axis(centred / errors, order, axis=1) * errors,
            rng.standard_normal(weights.shape) * errors,
        )
    )
    # Genes that are each high in just one condition are still so once shuffled.
    keeps_clusters = np.median(normal.misfit) - np.median(shuffled.misfit) > _SHUFFLED_GENES_CLUSTER
    return fits_better(data, normal if keeps_clusters else shuffled)
