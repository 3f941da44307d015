"""Variances shrunk towards a prior that is estimated from all of them (Smyth 2004)."""

from typing import NamedTuple

import numpy as np

from gpulag_backends import Array, NumpyBackend

_TREND_KNOTS = 4
_VARIANCES_PER_KNOT = 50
_FEWEST_VARIANCES = 3
_NEWTON_STEPS = 50
_BYTES_PER_POINT = 128


class Prior(NamedTuple):
    variance: Array
    """One for each estimate."""
    df: float
    """What the prior is worth, in degrees of freedom. It may be infinite."""


def moderate(variances: Array, df: Array, covariate: Array | None = None) -> Array:
    """The posterior variances. With no degrees of freedom, that is the prior alone."""
    prior = fit_prior(variances, df, covariate)
    share = df / (df + prior.df)
    return (1 - share) * prior.variance + share * np.where(df > 0, variances, 0)


def fit_prior(variances: Array, df: Array, covariate: Array | None = None) -> Prior:
    """Match the mean and variance of the log variances to those of a scaled F distribution.

    With a `covariate`, the prior follows it along a natural cubic spline. Variances of 0 come from
    ties and detection limits, and are left out. At least one must be above 0.
    """
    from scipy.special import digamma, polygamma

    used = (df > 0) & (variances > 0)
    # The special functions are slow, and degrees of freedom are a few whole numbers.
    counts = np.bincount(df[used])
    occurring = np.flatnonzero(counts)
    bias = np.zeros(len(counts))
    bias[occurring] = digamma(occurring / 2) - np.log(occurring / 2)
    logs = np.log(variances[used]) - bias[df[used]]
    if len(logs) < _FEWEST_VARIANCES:
        return Prior(np.full(variances.shape, variances[used].mean()), np.inf)
    trend, n_terms = np.full(variances.shape, logs.mean()), 1
    if covariate is not None:
        trend, n_terms = _spline(covariate[used], logs, covariate)
    excess = np.sum((logs - trend[used]) ** 2) / (len(logs) - n_terms)
    excess -= counts[occurring] @ polygamma(1, occurring / 2) / len(logs)
    if excess <= 0:
        return Prior(np.exp(trend), np.inf)
    half = _inverse_trigamma(excess)
    return Prior(np.exp(trend + digamma(half) - np.log(half)), 2 * half)


def _spline(x: Array, y: Array, wanted: Array) -> tuple[Array, int]:
    """A least-squares natural spline at `wanted`, level beyond `x`; and its number of terms."""
    n_knots = min(_TREND_KNOTS, len(x) // _VARIANCES_PER_KNOT)
    knots = np.unique(np.quantile(x, np.linspace(0, 1, n_knots)))
    if len(knots) < 2:
        return np.full(wanted.shape, y.mean()), 1
    lowest, span = knots[0], knots[-1] - knots[0]
    inner = (knots[:-1] - lowest) / span

    def basis(points: Array) -> Array:
        at = np.clip(np.nan_to_num((points - lowest) / span), 0, 1)
        ramps = [np.maximum(at - knot, 0) for knot in inner]
        bends = [ramp * ramp * ramp / (1 - knot) for ramp, knot in zip(ramps, inner, strict=True)]
        return np.stack([np.ones_like(at), at, *(bend - bends[-1] for bend in bends[:-1])])

    # In tiles, since the basis of a whole genome's cells would leave the cache many times over.
    host, products, targets = NumpyBackend.open(), 0, 0
    for tile in host.tiles(len(x), _BYTES_PER_POINT):
        terms = basis(x[tile])
        products, targets = products + terms @ terms.T, targets + terms @ y[tile]
    coefficients, points = np.linalg.lstsq(products, targets)[0], wanted.ravel()
    fitted = [coefficients @ basis(points[at]) for at in host.tiles(len(points), _BYTES_PER_POINT)]
    return np.concatenate(fitted).reshape(wanted.shape), len(knots)


def _inverse_trigamma(target: float) -> float:
    from scipy.special import polygamma

    # Newton's method on 1 / trigamma, which is nearly straight.
    root = 0.5 + 1 / target
    for _ in range(_NEWTON_STEPS):
        value = polygamma(1, root)
        root += value * (1 - value / target) / polygamma(2, root)
    return float(root)
