"""Without replicates: noise is what no smooth curve explains, and a change is what one does."""

from itertools import product

import numpy as np

from gpulag.stats.kernels import change_kernels
from gpulag.stats.linear_model import LinearModel
from gpulag.stats.means import mean_of_present
from gpulag.stats.mixture import mixture_shares, posterior_chances, representative
from gpulag.stats.moderation import fit_prior
from gpulag.timing.responses import Response, widened_for
from gpulag.timing.spectra import spectra
from gpulag_backends import Array

# A curve's variance over that of the noise. Smaller curves could not be told from none.
_SIZES = 4.0 ** np.arange(1, 8)
# The prior on a gene's noise: its degrees of freedom, and its size beside a first guess.
_PRIOR_DF = 2.0, 4.0, 8.0, 16.0
_PRIOR_SIZES = 2.0 ** np.arange(-4, 2.5, 0.5)
_GENES_FOR_PRIOR = 1000
# Counted as flat in advance, so that a doubt goes against a change.
_SHARE_FLAT, _GENES_FLAT = 0.1, 5
_ROUNDING = 1e-12


def by_smoothness(model: LinearModel, contrasts: Array, times: Array) -> Response:
    """The q-values are the mean posterior chance of being flat, among genes as sure or surer."""
    changes, unscaled = model.each_unscaled(contrasts)
    df = np.count_nonzero(np.isfinite(changes), axis=1)
    left, prices = _fit_curves(model, contrasts, times)
    variances, q_values = np.ones(len(df)), np.where(df > 1, 1, np.nan)
    total_df = np.ones(len(df))
    if len(genes := np.flatnonzero((df > 1) & (left[:, 0] > 0))):
        levels = mean_of_present(model.values[genes], axis=1)
        chances, variances[genes], total_df[genes] = _judge(
            left[genes], prices[genes], df[genes], levels
        )
        order = np.argsort(chances[:, 0], kind="stable")
        q_values[genes[order]] = np.cumsum(chances[order, 0]) / np.arange(1, len(genes) + 1)
    widened = variances * widened_for(total_df)

    def of_genes(genes: Array | slice) -> tuple[Array, Array]:
        estimates, covariance = model.estimate(contrasts, genes)
        return estimates, covariance * widened[genes, None, None]

    return Response(times, changes, unscaled * variances[:, None], q_values, of_genes)


def _fit_curves(model: LinearModel, contrasts: Array, times: Array) -> tuple[Array, Array]:
    """[gene, curve]: the sum of squares that each kind leaves, and its price. The first is flat."""
    backend, kernels = model.backend, change_kernels(times, jagged=False)
    sizes = backend.to_device(_SIZES)

    def fit(genes: slice) -> tuple[Array, Array]:
        found, squares = spectra(backend, *model.estimate(contrasts, genes), kernels)
        none = backend.xp.zeros_like(squares)[:, None]
        fits = zip((none, none), *(each.fit(backend, sizes) for each in found), strict=True)
        explained, prices = (backend.xp.concat(each, axis=1) for each in fits)
        left = backend.xp.maximum(squares[:, None] - explained, _ROUNDING * squares[:, None])
        return backend.to_host(left), backend.to_host(prices)

    tiles = backend.tiles(len(model.values), 8 * len(times) * (len(times) + len(_SIZES)))
    left, prices = map(np.concatenate, zip(*backend.map_tiles(fit, tiles), strict=True))
    return left, prices


def _judge(left: Array, prices: Array, df: Array, levels: Array) -> tuple[Array, Array, Array]:
    """Each gene's chance of each kind of curve, its noise's variance, and the df of that."""
    from scipy.special import gammaln

    # Rough, but near enough for every gene: what the smallest random walk leaves.
    guess = fit_prior(left[:, 1] / df, df, levels).variance

    def evidence(genes: Array | slice, prior_df: float, size: float) -> Array:
        prior, total = prior_df * size * guess[genes, None], prior_df + df[genes, None]
        logs = prior_df * np.log(prior) - total * np.log(prior + left[genes]) - prices[genes]
        return logs / 2 + gammaln(total / 2) - gammaln(prior_df / 2)

    some, best = representative(levels, _GENES_FOR_PRIOR), []
    head_start = np.full(left.shape[1], 1 / left.shape[1])
    head_start[0] = _SHARE_FLAT * len(some) + _GENES_FLAT
    for prior_df, size in product(_PRIOR_DF, _PRIOR_SIZES):
        logs = evidence(some, prior_df, size)
        shares, highest = mixture_shares(logs, head_start), logs.max(axis=1, keepdims=True)
        total = np.log(np.exp(logs - highest) @ shares).sum() + highest.sum()
        best.append((total + head_start @ np.log(shares), prior_df, size, shares))
    _, prior_df, size, shares = max(best, key=lambda each: each[0])
    chances = posterior_chances(evidence(slice(None), prior_df, size), shares)
    variances = (prior_df * size * guess + np.vecdot(chances, left)) / (prior_df + df)
    return chances, variances, prior_df + df / 2
