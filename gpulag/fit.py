"""The weighted least-squares fit of scale and shift, in batches, on any back end."""

from typing import Any, NamedTuple

from gpulag_backends import Array


class Fit(NamedTuple):
    scale: Array
    """[...]"""
    shift: Array
    """[..., block]"""
    distance: Array
    """[...]: the weighted sum of squared residuals."""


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
