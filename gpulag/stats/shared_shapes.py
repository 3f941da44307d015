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
# In the log of what one high value leaves unexplained. Log-normal and Cauchy noise stay below it.
_SHUFFLED_GENES_CLUSTER = 1.5
_TINY = 1e-12


class ProfileFit(NamedTuple):
    """Of each gene to its best profile, with a positive scale."""

    explained: Array
    total: Array
    """The weighted sum of squares around a flat line."""
    best: Array
    """The profile's number, counted through both halves."""

    @property
    def misfit(self) -> Array:
        """The log of the share that is left unexplained."""
        return np.log(np.maximum(1 - self.explained / np.maximum(self.total, _TINY**2), _TINY))

    @property
    def left(self) -> Array:
        return np.maximum(self.total - self.explained, _TINY * self.total)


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
    return np.minimum(typical / np.where(present, errors, np.inf), 1 / _TINY) ** 2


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
    strength = np.minimum(strength, np.quantile(strength, 0.99))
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
    """Alternate genes belong to the two halves of `profiles`."""
    weighted = centred * weights
    explained, best = np.empty(len(centred)), np.empty(len(centred), dtype=np.int64)
    for half, own in enumerate(profiles):
        w = weights[half::2]
        squares = w @ (own**2).T
        spread = squares - (w @ own.T) ** 2 / (w.sum(axis=1, keepdims=True) + _TINY**4)
        each = np.maximum(weighted[half::2] @ own.T, 0) ** 2 / (spread + _TINY * (squares + _TINY))
        explained[half::2], best[half::2] = each.max(axis=1), each.argmax(axis=1) + half * len(own)
    return ProfileFit(explained, np.vecdot(weighted, centred), best)


def shuffled(centred: Array, weights: Array, rng: np.random.Generator) -> Array:
    """Each gene's values, in units of their errors, in a random order. Gaps stay in place."""
    present = weights > 0
    errors = np.where(present, weights, 1) ** -0.5
    normal = centre(rng.standard_normal(weights.shape) * errors, weights)
    # Genes that are each high in just one condition are still so once shuffled.
    spikes = np.stack([np.eye(weights.shape[1])] * 2)
    own, by_chance = (np.median(fit_profiles(x, weights, spikes).misfit) for x in (centred, normal))
    if by_chance - own > _SHUFFLED_GENES_CLUSTER:
        sizes = np.vecdot(centred * weights, centred) / (
            np.vecdot(normal * weights, normal) + _TINY
        )
        return normal * np.sqrt(sizes)[:, None]
    order = np.argsort(np.where(present, rng.random(weights.shape), 2), axis=1)
    order = np.take_along_axis(order, np.argsort(np.argsort(~present, stable=True)), axis=1)
    return centre(np.take_along_axis(centred / errors, order, axis=1) * errors, weights)


def fits_better(data: ProfileFit, null: ProfileFit) -> bool:
    """Whether the data holds clearly more than half of the best fits, in all or of one profile."""
    votes, best = _ranked(data, null)
    of_profiles = (_lead(votes[best == at]) for at in np.unique(best))
    return _lead(votes) >= _LEAST_LEAD or max(of_profiles) >= _LEAST_LEAD + 1


def real_profiles(data: ProfileFit, null: ProfileFit, shape: tuple[int, ...]) -> Array:
    """[half, profile]: whether it holds more of the data than of the null, by a lower bar."""
    votes, best = _ranked(data, null)
    count = shape[0] * shape[1]
    bar = min(_LEAST_LEAD - 1, np.sqrt(len(data.best) / count / 2))
    return np.array([_lead(votes[best == at]) >= bar for at in range(count)]).reshape(shape[:2])


def _ranked(data: ProfileFit, null: ProfileFit) -> tuple[Array, Array]:
    """From the best fit down: 1 for the data's and -1 for the null's; and the profiles."""
    both = ProfileFit(*map(np.concatenate, zip(null, data, strict=True)))
    is_data = np.arange(len(both.best)) >= len(null.best)
    ratio = both.explained / (both.left + np.median(both.left) + _TINY**2)
    # The null wins ties, which small counts have many of.
    order = np.argsort(-ratio * (1 - 1e-9 * is_data))
    return 2 * is_data[order] - 1, both.best[order]


def _lead(votes: Array) -> float:
    """In standard errors, at the depth of the list where it is largest."""
    return float((np.cumsum(votes) / np.sqrt(np.arange(len(votes)) + 1)).max(initial=0))
