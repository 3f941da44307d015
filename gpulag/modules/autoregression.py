"""Surrogates for one or two samples, where shuffling whole series would change too little.

Each series is taken as first-order autoregressive, with added white noise. One short series says
little about its coefficients, so their distribution is first estimated from all genes.
"""

import numpy as np

from gpulag.modules.measurements import Measurements
from gpulag_backends import Array

_PERSISTENCE = (-0.6, -0.3, 0, 0.2, 0.4, 0.55, 0.7, 0.8, 0.9, 0.999)
# The variance of the added noise, over that of the innovations.
_NOISE = (0, 0.5, 2)
_GENES_FOR_PRIOR = 3000
_EM_STEPS = 100
_FEWEST_FOR_SPREADS = 60


def autoregressive(
    data: Measurements, source: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Values and weights: the `source` genes' own innovations, in a random order and sign."""
    _, n_samples, n_times = data.values.shape
    colourings = _colourings(n_times)
    whitenings = np.linalg.inv(colourings)
    # A series' level is unknown, so its likelihood is that of what is left beside the level.
    levels = whitenings.sum(axis=2, keepdims=True)
    sizes = np.linalg.norm(levels, axis=1, keepdims=True)
    levels = (levels / sizes).astype(np.float32)
    log_volumes = np.linalg.slogdet(colourings)[1] + np.log(sizes[:, 0, 0])

    # A gene's samples share their draws, and so stay as alike as they were.
    order = rng.permuted(np.tile(np.arange(n_times), (len(source), 1)), axis=1)
    signs, draws = (
        rng.choice(np.array([-1, 1], np.float32), order.shape),
        rng.random((len(source), 1)),
    )
    values = np.empty((n_samples, len(source), n_times), dtype=np.float32)
    for made, series in zip(
        values, data.filled().transpose(1, 0, 2).astype(np.float32, order="C"), strict=True
    ):
        # Around the mean, flipping signs would smear an outlier over the other values.
        centred = series - np.median(series, axis=1, keepdims=True)
        innovations = centred @ whitenings.mT.astype(np.float32)
        squares = np.vecdot(innovations, innovations) - (innovations @ levels)[..., 0] ** 2
        posterior = _posterior(squares.T, log_volumes, n_times)
        models = (posterior.cumsum(axis=1)[source, :-1] < draws).sum(axis=1)
        for model in np.unique(models):
            rows = np.flatnonzero(models == model)
            own = innovations[model, source[rows]]
            spreads = _spreads(own)
            shuffled = (
                np.take_along_axis(own / spreads, order[rows], axis=1) * signs[rows] * spreads
            )
            made[rows] = shuffled @ colourings[model].T
        made -= made.mean(axis=1, keepdims=True)
    weights = data.compact_weights
    if len(weights) > 1:
        weights = np.take_along_axis(weights.astype(np.float32)[source], order[:, None, :], axis=2)
    return values.transpose(1, 0, 2), weights


def _spreads(innovations: Array) -> Array:
    """What all genes share at each time, such as a noisy library or a long step, stays there."""
    if len(innovations) < _FEWEST_FOR_SPREADS:
        return np.float32(1)
    # From square roots, so that neither outliers nor ties decide.
    spreads = np.sqrt(np.abs(innovations[:_GENES_FOR_PRIOR])).mean(axis=0) ** 2
    return spreads + 1e-3 * spreads.mean() + np.float32(1e-30)


def _colourings(n_times: int) -> Array:
    """[model, time, innovation]: the Cholesky factor of each model's covariance."""
    lags = np.abs(np.arange(n_times) - np.arange(n_times)[:, None])
    covariances = [
        phi**lags / (1 - phi**2) + noise * np.eye(n_times)
        for phi in _PERSISTENCE
        for noise in (_NOISE if phi > 0.5 else _NOISE[:1])
    ]
    return np.linalg.cholesky(covariances)


def _posterior(sizes: Array, log_volumes: Array, n_times: int) -> Array:
    """[gene, model], from the innovations' sums of squares, whatever the series' scale."""
    varies = sizes.min(axis=1) > 0
    logs = -0.5 * (n_times - 1) * np.log(np.where(varies[:, None], sizes, 1)) - log_volumes
    likelihoods = np.exp(logs - logs.max(axis=1, keepdims=True))
    prior = np.ones(len(log_volumes))
    some = likelihoods[varies][:: max(1, len(sizes) // _GENES_FOR_PRIOR)]
    for _ in range(_EM_STEPS if len(some) else 0):
        prior = prior * (1 / (some @ prior) @ some) / len(some) + 1e-12
    posterior = likelihoods * prior
    return posterior / posterior.sum(axis=1, keepdims=True)
