"""Without replicates: noise is what no smooth curve explains, and a change is what one does."""

from collections.abc import Callable
from functools import cache, partial
from itertools import product
from math import log
from typing import NamedTuple, Self

import numpy as np

from gpulag.stats.fdr import benjamini_hochberg
from gpulag.stats.kernels import change_kernels
from gpulag.stats.linear_model import LinearModel
from gpulag.stats.mixture import mixture_shares, posterior_chances, representative
from gpulag.stats.moderation import fit_prior
from gpulag.timing.responses import Response, widened_for
from gpulag.timing.spectra import Whitened
from gpulag_backends import Array, Backend

# A curve's variance over that of the noise. Smaller curves could not be told from none.
_SIZES = 4.0 ** np.arange(1, 8)
# The kinds of curve begin with a flat line, and that with one stray value of each size.
_N_FLAT = 1 + len(_SIZES)
# The prior on a gene's noise: its degrees of freedom, and its size beside the trend. They are
# few, since curves take up the noisiest genes, which makes the rest look too alike.
_PRIOR_DF = 2.0, 3.5, 6.0
_PRIOR_SIZES = 2.0 ** np.arange(-2, 1, 0.25)
# Twice the log of a likelihood ratio.
_PLAINLY_BETTER = 6
_GENES_FOR_PRIOR, _FLAT_GENES_DRAWN = 1000, 5000
# Counted as flat in advance, so that a doubt goes against a change.
_SHARE_FLAT, _GENES_FLAT = 0.1, 5
_MOST_RISE = 1.5
_ROUNDING = 1e-12


class _Fits(NamedTuple):
    left: Array
    """[gene, kind of curve]: the sum of squares that it leaves."""
    penalties: Array
    """Likewise: the log determinant of its covariance."""
    df: Array
    """[gene]"""

    def take(self, genes: Array) -> "_Fits":
        return _Fits(*(each[genes] for each in self))

    def evidence(self, prior: Array, prior_df: float) -> Array:
        """The log likelihoods, over all variances that a gene's noise could have."""
        from scipy.special import gammaln

        squares, total_df = prior_df * prior[:, None], prior_df + self.df[:, None]
        logs = prior_df * np.log(squares) - total_df * np.log(squares + self.left) - self.penalties
        return logs / 2 + gammaln(total_df / 2) - gammaln(prior_df / 2)


class _Noise(NamedTuple):
    prior: Array
    """[gene]: the variance to expect."""
    df: float
    shares: Array
    """Of the kinds of curve."""

    @classmethod
    def learn(cls, fits: _Fits, levels: Array) -> Self:
        some = representative(levels, _GENES_FOR_PRIOR)
        # A gene that plainly changes would bend the trend. Its shape alone shows that, so leaving
        # it out does not favour small or large variances. If all do, their residuals must serve.
        misfits = fits.df[:, None] * np.log(fits.left) + fits.penalties
        is_plain = misfits.min(axis=1) < misfits[:, 0] - _PLAINLY_BETTER
        squares = np.where(is_plain, 0, fits.left[:, 0])
        if np.count_nonzero(squares) < _SHARE_FLAT * len(squares):
            squares = fits.left[np.arange(len(misfits)), misfits.argmin(axis=1)]
        trend = _falling(fit_prior(squares / fits.df, fits.df, levels).variance, levels)
        few, head_start = fits.take(some), np.full(fits.left.shape[1], 1 / fits.left.shape[1])
        head_start[0] = _SHARE_FLAT * len(some) + _GENES_FLAT

        @cache
        def tried(df: float, size: int) -> tuple[float, Array]:
            logs = few.evidence(_PRIOR_SIZES[size] * trend[some], df)
            shares = mixture_shares(logs, head_start)
            return _log_mixture(logs, shares).sum() + head_start @ np.log(shares), shares

        # Uphill over the grid, which takes a third of the fits.
        best, last = (_PRIOR_DF[-1], 2 * len(_PRIOR_SIZES) // 3), None
        while best != last:
            last, sizes = best, range(max(best[1] - 1, 0), min(best[1] + 2, len(_PRIOR_SIZES)))
            dfs = [each for each in _PRIOR_DF if 0.5 < each / best[0] < 2]
            best = max([best, *product(dfs, sizes)], key=lambda each: tried(*each)[0])
        return cls(_PRIOR_SIZES[best[1]] * trend, best[0], tried(*best)[1])

    def squares(self, fits: _Fits) -> Array:
        chances = posterior_chances(fits.evidence(self.prior, self.df), self.shares)
        return np.vecdot(chances, fits.left)

    def log_bayes_factors(self, fits: _Fits) -> Array:
        logs = fits.evidence(self.prior, self.df)
        flat, smooth = (
            _log_mixture(logs[:, kinds], self.shares[kinds] / self.shares[kinds].sum())
            for kinds in (slice(_N_FLAT), slice(_N_FLAT, None))
        )
        return smooth - flat


def by_smoothness(model: LinearModel, contrasts: Array, times: Array) -> Response:
    changes, unscaled = model.each_unscaled(contrasts)
    squares, df = model.explained(contrasts)
    variances, total_df = np.ones((2, len(df)))
    p_values = np.where(df > 1, 1, np.nan)
    if len(genes := np.flatnonzero((df > 1) & (squares > 0))):
        fits = _fit(
            model.backend, times, df[genes], lambda at: model.estimate(contrasts, genes[at])
        )
        noise = _Noise.learn(fits, model.levels[genes])
        variances[genes] = (noise.df * noise.prior + noise.squares(fits)) / (noise.df + fits.df)
        total_df[genes] = noise.df + fits.df / 2
        # Flat genes are drawn with the errors and gaps of real ones.
        like = np.resize(representative(model.levels[genes], _FLAT_GENES_DRAWN), _FLAT_GENES_DRAWN)
        drawn = noise._replace(prior=noise.prior[like])
        errors = partial(_flat_genes, model, contrasts, genes[like], _flat_noise(drawn, len(times)))
        null = drawn.log_bayes_factors(_fit(model.backend, times, fits.df[like], errors))
        p_values[genes] = _p_values(noise.log_bayes_factors(fits), null)
    widened = variances * widened_for(total_df)

    def of_genes(genes: Array | slice) -> tuple[Array, Array]:
        estimates, covariance = model.estimate(contrasts, genes)
        return estimates, covariance * widened[genes, None, None]

    q_values = benjamini_hochberg(p_values)
    untested = np.full(changes.shape, np.nan)
    return Response(times, changes, unscaled * variances[:, None], q_values, untested, of_genes)


def _falling(trend: Array, levels: Array) -> Array:
    """Noise hardly grows with the level, though two things can make it seem to.

    A gene with a read or two is mostly 0, and so seems steady. And genes that rise have high means.
    """
    low, high = np.array_split(np.argsort(levels), 2)
    falling = trend.copy()
    falling[low[::-1]] = np.maximum.accumulate(trend[low[::-1]])
    falling[high] = np.minimum(trend[high], _MOST_RISE * trend[low[-1]])
    return falling


def _fit(
    backend: Backend, times: Array, df: Array, of_genes: Callable[[slice], tuple[Array, Array]]
) -> _Fits:
    xp, kernels, sizes = backend.xp, change_kernels(times, jagged=False), backend.to_device(_SIZES)

    def fit(genes: slice) -> tuple[Array, Array]:
        whitened = Whitened.of(backend, *of_genes(genes))
        found, spikes, squares = (
            map(whitened.spectrum, kernels),
            whitened.spikes(),
            whitened.squares,
        )
        none = xp.zeros_like(squares)[:, None]
        stray = (
            xp.max(spikes.variances(sizes) * spikes.scores[:, None, :] ** 2, axis=2),
            xp.log(1 + sizes * xp.max(spikes.precisions, axis=1)[:, None]) + 2 * log(len(times)),
        )
        fits = zip((none, none), stray, *(each.fit(backend, sizes) for each in found), strict=True)
        explained, penalties = (xp.concat(each, axis=1) for each in fits)
        left = xp.maximum(squares[:, None] - explained, _ROUNDING * squares[:, None])
        return backend.to_host(left), backend.to_host(penalties)

    tiles = backend.tiles(len(df), 8 * len(times) * (len(times) + len(_SIZES)))
    left, penalties = map(np.concatenate, zip(*backend.map_tiles(fit, tiles), strict=True))
    return _Fits(left, penalties, df)


def _flat_noise(noise: _Noise, n_times: int) -> tuple[Array, Array]:
    """[gene, time]: standard noise at each gene's scale, and its stray values."""
    # Not the user's seed: which genes change is to depend on the data alone.
    rng, count = np.random.default_rng(0), len(noise.prior)
    scales = np.sqrt(noise.prior * noise.df / rng.chisquare(noise.df, count))[:, None]
    shares = noise.shares[:_N_FLAT] / noise.shares[:_N_FLAT].sum()
    strays = np.sqrt(rng.choice([0, *_SIZES], (count, 1), p=shares))
    strays = strays * (rng.integers(n_times, size=(count, 1)) == np.arange(n_times))
    return scales * rng.normal(size=strays.shape), scales * strays * rng.normal(size=strays.shape)


def _flat_genes(
    model: LinearModel, contrasts: Array, genes: Array, noise: tuple[Array, Array], tile: slice
) -> tuple[Array, Array]:
    covariance = model.estimate(contrasts, genes[tile]).unscaled
    normal, strays = (each[tile] for each in noise)
    changes = (np.linalg.cholesky(covariance) @ normal[:, 1:, None])[:, :, 0]
    return changes + strays[:, 1:] - strays[:, :1], covariance


def _p_values(found: Array, null: Array) -> Array:
    """By rank. Beyond the flat genes that were drawn, a Bayes factor bounds its own tail."""
    ranks = 1 + np.searchsorted(np.sort(-null), -found, "right")
    return np.minimum(ranks / (1 + len(null)), np.exp(-np.maximum(found, 0)))


def _log_mixture(logs: Array, shares: Array) -> Array:
    highest = logs.max(axis=1)
    return np.log(np.exp(logs - highest[:, None]) @ shares) + highest
