"""Which genes a profile that others share fits better than a flat line."""

import numpy as np

from gpulag.stats.fdr import benjamini_hochberg
from gpulag.stats.means import mean_of_present
from gpulag.stats.moderation import fit_prior
from gpulag.stats.shared_shapes import (
    ProfileFit,
    centre,
    fit_profiles,
    fits_better,
    learn_profiles,
    real_profiles,
    relative_weights,
    shuffled,
)
from gpulag_backends import Array

_FLAT_GENES_DRAWN = 10_000
# At the cut. Above a half, since losing a gene that changes costs more than keeping a flat one.
_MOST_FLAT = 0.6
_LONE_DISCOVERY_RATE = 0.05
_TINY = 1e-12


def beats_flat_line(means: Array, errors: Array | None, rng: np.random.Generator) -> Array:
    """Flag the genes of `means[gene, condition]` that are likely to change.

    Only the ratios of the `errors` matter: the size of the noise comes from the residuals.
    """
    # The halves alternate, and so might the rows of a table.
    order = rng.permutation(len(means))
    means, weights = means[order], relative_weights(means, errors)[order]
    centred = centre(means, weights)
    level = np.argsort(np.argsort(mean_of_present(means, axis=1))) / len(means)
    centred /= np.median(np.abs(centred).max(axis=1)) or 1
    null = shuffled(centred, weights, rng)
    likely = np.ones(len(means), dtype=bool)
    # The second time, flat genes no longer blur the profiles.
    for is_first in (True, False):
        profiles = learn_profiles(centred * likely[:, None], rng)
        fits = fit_profiles(centred, weights, profiles), fit_profiles(null, weights, profiles)
        if is_first and not fits_better(*fits):
            return ~likely
        # Outliers make profiles too, but those fit shuffled genes as well.
        profiles *= real_profiles(*fits, profiles.shape)[..., None]
        of_profile, of_variance = _p_values(centred, weights, level, profiles, rng)
        likely = _likely_to_change(of_profile)
        likely[~likely] = benjamini_hochberg(of_variance[~likely]) < _LONE_DISCOVERY_RATE
        if not (likely[::2].any() and likely[1::2].any()):
            break
    return likely[np.argsort(order)]


def follows_profile(
    means: Array, errors: Array, df: int, changing: Array, rng: np.random.Generator
) -> Array:
    """P-values for the best of the profiles that the `changing` genes share, against a flat line.

    The `errors` come from replicates, with at least `df` degrees of freedom. One contrast has
    more power than an F-test, which spreads it over every possible shape.
    """
    order = rng.permutation(len(means))
    weights = relative_weights(means, errors, np.ones(1))[order]
    centred, changing = centre(means[order], weights), changing[order]
    if not (changing[::2].any() and changing[1::2].any()):
        return np.ones(len(means))
    profiles = learn_profiles(centred * changing[:, None], rng)
    flat = _fit_flat_genes(weights, profiles, rng)[0].explained
    null = flat / (rng.chisquare(df, len(flat)) / df)
    explained = fit_profiles(centred, weights, profiles).explained[np.argsort(order)]
    return (1 + np.searchsorted(np.sort(-null), -explained, "right")) / (1 + len(null))


def _fit_flat_genes(
    weights: Array, profiles: Array, rng: np.random.Generator
) -> tuple[ProfileFit, Array]:
    """Simulated ones, and the real gene whose weights each has."""
    like = np.arange(_FLAT_GENES_DRAWN) % (len(weights) // 2 * 2)
    weights = weights[like]
    noise = rng.standard_normal(weights.shape) / np.sqrt(np.where(weights > 0, weights, 1))
    return fit_profiles(centre(noise, weights), weights, profiles), like


def _p_values(
    centred: Array, weights: Array, level: Array, profiles: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Of the best profile's moderated t; and of the gene's variance, for a shape of its own.

    The t is ranked among those of simulated flat genes, which have the same choice of profiles.
    """
    from scipy.special import digamma, fdtrc, stdtr

    df = np.maximum(np.count_nonzero(weights, axis=1) - 2, 1)
    data = fit_profiles(centred, weights, profiles)
    flat, like = _fit_flat_genes(weights, profiles, rng)
    # The best of many profiles leaves less than one would, which must not pass for low noise.
    bias = np.exp(np.mean(np.log(flat.left / 2 + _TINY**2) - digamma(df[like] / 2)))
    prior = fit_prior(data.left / bias / df + _TINY**2, df, level)
    prior_df = min(prior.df, df.sum())

    def tail(fit: ProfileFit, df: Array, expected: Array) -> Array:
        variance = (fit.left / bias + prior_df * expected) / (df + prior_df)
        return stdtr(df + prior_df, -np.sqrt(fit.explained / variance))

    null = np.sort(tail(flat, df[like], rng.chisquare(prior_df, len(like)) / prior_df))
    ranks = np.searchsorted(null, tail(data, df, prior.variance), "right")
    return ranks / len(null), fdtrc(df + 1, prior_df, data.total / (df + 1) / prior.variance)


def _likely_to_change(p_values: Array) -> Array:
    """Cut the list where flat genes, whose p-values are even, begin to far outnumber the others."""
    n_flat, cuts = min(2 * int(np.sum(p_values > 0.5)), len(p_values)), np.sort(p_values)
    gain = np.arange(1, len(cuts) + 1) - n_flat * cuts / _MOST_FLAT
    return (p_values <= cuts[np.argmax(gain)]) & (gain.max() > 0)
