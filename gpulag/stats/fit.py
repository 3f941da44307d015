"""The weighted least-squares fit of scale and shift, in batches, on any back end.

`fit_all_pairs` is the fast form, for choosing among profiles. `fit_scale_and_shift` forms the
residuals, which keeps every digit, and gives the figures that are reported.
"""

from typing import Any, NamedTuple

import numpy as np

from gpulag_backends import Array, Backend

FEWEST_CONDITIONS = 3
"""A scale and a shift fit any two points."""


class Fit(NamedTuple):
    scale: Array
    """[...]"""
    shift: Array
    """[..., block]"""
    distance: Array
    """[...]: the weighted sum of squared residuals."""


class Pairs(NamedTuple):
    """Each is [..., profile, gene]."""

    scale: Array
    explained: Array
    """How much of the gene's weighted variance the fit removes."""
    profile_mean: Array
    """Under the gene's weights, as is the mean square."""
    profile_square: Array


def fit_all_pairs(
    backend: Backend, profiles: Array, weighted: Array, shares: Array, *, positive: bool
) -> Pairs:
    """Fit every gene to every one of `profiles[..., profile, point]`, by three matrix products.

    `shares[..., point, gene]` are weights that sum to 1 for each gene, and `weighted` is the shares
    times the values, centred on their weighted mean. `positive` holds the scale at 0 or above.
    """
    eps = float(backend.xp.finfo(profiles.dtype).eps)
    # Raised by its rounding error, the variance stays above 0 where a profile is flat.
    squares = backend.fused(
        _raised_square, profiles, 1 + 4 * profiles.shape[-1] ** 0.5 * eps, eps**2
    )
    mean, square, covariance = profiles @ shares, squares @ shares, profiles @ weighted
    scale, explained = backend.fused(
        _regress_upwards if positive else _regress, mean, square, covariance
    )
    return Pairs(scale, explained, mean, square)


def _raised_square(xp: Any, values: Array, factor: float, floor: float) -> Array:
    return values * values * factor + floor


def _regress(xp: Any, mean: Array, square: Array, covariance: Array) -> tuple[Array, Array]:
    scale = covariance / (square - mean * mean)
    return scale, scale * covariance


def _regress_upwards(xp: Any, mean: Array, square: Array, covariance: Array) -> tuple[Array, Array]:
    return _regress(xp, mean, square, xp.maximum(covariance, 0.0))


def fit_scale_and_shift(xp: Any, values: Array, profiles: Array, weights: Array) -> Fit:
    """Fit `values = scale * profiles + shift`, with one scale and a shift for each block.

    The arrays broadcast to `[..., block, point]`. A point of weight 0 is ignored, even if it is
    NaN. Where a profile is flat over the weighted points, the scale is 0.
    """
    values = xp.where(weights > 0, values, 0.0)
    totals = xp.sum(weights, axis=-1, keepdims=True)
    shares = weights / xp.where(totals > 0, totals, 1.0)
    value_means = xp.sum(shares * values, axis=-1, keepdims=True)
    profile_means = xp.sum(shares * profiles, axis=-1, keepdims=True)
    # Centring first keeps a large baseline from swamping the sums of products.
    values, centred = values - value_means, profiles - profile_means

    def total(terms: Array) -> Array:
        return xp.sum(weights * terms, axis=(-2, -1))

    spread = total(centred * centred)
    rounding = (8 * xp.finfo(spread.dtype).eps) ** 2 * total(profiles * profiles)
    scale = total(values * centred) / xp.where(spread > rounding, spread, xp.inf)
    residuals = values - scale[..., None, None] * centred
    shift = value_means[..., 0] - scale[..., None] * profile_means[..., 0]
    return Fit(scale, shift, total(residuals * residuals))


def majority_sign(scales: Array, cluster: Array | None = None, n_clusters: int = 1) -> Array:
    """For each cluster, the factor, 1 or -1, that gives most of its members a positive scale.

    A template and its scales can be turned over together, so this settles which way up they are.
    """
    members = np.zeros(len(scales), dtype=np.int64) if cluster is None else cluster
    return np.where(np.bincount(members, np.sign(scales), n_clusters) < 0, -1, 1)
