"""Variances shrunk towards a prior that is estimated from all of them (Smyth 2004)."""

from typing import NamedTuple

import numpy as np

from gpulag_backends import Array, NumpyBackend

# As in limma, the trend gains a knot at each of these numbers of variances.
_VARIANCES_FOR_KNOTS = 1, 3, 6, 30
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
    return shrunk(variances, df, fit_prior(variances, df, covariate))


def shrunk(variances: Array, df: Array, prior: Prior) -> Array:
    """The prior, plus the estimate's share of the way from there."""
    posterior = np.where(df > 0, variances, 0.0)
    posterior -= prior.variance
    posterior *= df / (df + prior.df)
    posterior += prior.variance
    return posterior


def fit_prior(variances: Array, df: Array, covariate: Array | None = None) -> Prior:
    """Match the mean and variance of the log variances to those of a scaled F distribution.

    With a `covariate`, the prior follows it along a natural cubic spline. Variances of 0 come from
    ties and detection limits, and are left out. At least one must be above 0.
    """
    logs, prior_df = log_prior(variances, df, covariate)
    return Prior(np.broadcast_to(np.exp(logs), variances.shape), prior_df)


def log_prior(variances: Array, df: Array, covariate: Array | None) -> tuple[Array, float]:
    """`fit_prior`, with the log of its variance: which can be one number if it has no trend."""
    from scipy.special import digamma, polygamma

    is_used = (df > 0) & (variances > 0)
    used = slice(None) if is_used.all() else is_used.ravel()
    variances, df = variances.ravel()[used], df.ravel()[used]
    # The special functions are slow, and degrees of freedom are a few whole numbers.
    counts = np.bincount(df)
    occurring = np.flatnonzero(counts)
    bias = np.zeros(len(counts))
    bias[occurring] = digamma(occurring / 2) - np.log(occurring / 2)
    if len(variances) < _FEWEST_VARIANCES:
        return np.full(is_used.shape, np.log(variances.mean())), np.inf
    logs = np.log(variances)
    logs -= bias[df]
    trend, n_terms = logs.mean(), 1
    if covariate is not None:
        trend, n_terms = _spline(covariate.ravel()[used], logs, covariate)
    logs -= trend if covariate is None else trend.ravel()[used]
    excess = logs @ logs / (len(logs) - n_terms)
    excess -= counts[occurring] @ polygamma(1, occurring / 2) / len(logs)
    if excess <= 0:
        return trend, np.inf
    half = _inverse_trigamma(excess)
    return trend + (digamma(half) - np.log(half)), 2 * half


def _spline(x: Array, y: Array, wanted: Array) -> tuple[Array, int]:
    """A least-squares natural spline at `wanted`, level beyond `x`; and its number of terms."""
    n_knots = sum(len(x) >= each for each in _VARIANCES_FOR_KNOTS)
    knots = np.unique(np.quantile(x, np.linspace(0, 1, n_knots)))
    if len(knots) < 2:
        return np.full(wanted.shape, y.mean()), 1
    lowest, span = knots[0], knots[-1] - knots[0]
    inner = (knots[:-1] - lowest) / span

    def basis(points: Array) -> Array:
        at = np.fmax(np.clip((points - lowest) / span, 0, 1), 0)  # and 0 for NaN
        ramps = (at - inner[:, None]).clip(min=0)
        bends = ramps * ramps * ramps * (1 / (1 - inner[:, None]))
        return np.concatenate([[np.ones_like(at), at], bends[:-1] - bends[-1]])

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
