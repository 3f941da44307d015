"""Which genes change, without replicates: those that a shared profile fits better than a line."""

import numpy as np

from gpulag.stats.means import mean_of_present
from gpulag.stats.moderation import fit_prior
from gpulag.stats.shared_shapes import (
    beats_shuffling,
    centre,
    fit_profiles,
    learn_profiles,
    relative_weights,
)
from gpulag_backends import Array

_FLAT_GENES_DRAWN = 10_000
_TINY = 1e-12


def beats_flat_line(means: Array, errors: Array | None, rng: np.random.Generator) -> Array:
    """Flag the genes of `means[gene, condition]` that are more likely to change than not.

    Only the ratios of the `errors` matter: the size of the noise comes from the residuals.
    """
    # The halves alternate, and so might the rows of a table.
    order = rng.permutation(len(means))
    means, weights = means[order], relative_weights(means, errors)[order]
    centred = centre(means, weights)
    level = mean_of_present(means, axis=1)
    centred /= np.median(np.abs(centred).max(axis=1)) or 1
    profiles = learn_profiles(centred, rng)
    changes = np.zeros(len(means), dtype=bool)
    if beats_shuffling(centred, weights, profiles, rng):
        likely = _likely_to_change(_p_values(centred, weights, level, profiles, rng))
        # Again, with profiles that flat genes have not blurred.
        if min(likely[::2].sum(), likely[1::2].sum()) > 1:
            profiles = learn_profiles(centred * likely[:, None], rng)
            likely = _likely_to_change(_p_values(centred, weights, level, profiles, rng))
        changes[order] = likely
    return changes


def _p_values(
    centred: Array, weights: Array, level: Array, profiles: Array, rng: np.random.Generator
) -> Array:
    """Of the best profile's moderated t, against flat genes that have the same choice."""
    from scipy.special import digamma, stdtr

    df = np.maximum(np.count_nonzero(weights, axis=1) - 2, 1)
    like = np.arange(_FLAT_GENES_DRAWN) % (len(centred) // 2 * 2)
    noise = rng.standard_normal((len(like), weights.shape[1]))
    noise = centre(noise / np.sqrt(np.where(weights > 0, weights, 1))[like], weights[like])
    data, flat = (
        fit_profiles(centred, weights, profiles),
        fit_profiles(noise, weights[like], profiles),
    )
    left, flat_left = (each.total * np.exp(each.misfit) for each in (data, flat))
    # The best of many profiles leaves less than one would, which must not pass for low noise.
    bias = np.exp(np.mean(np.log(flat_left / 2 + _TINY**2) - digamma(df[like] / 2)))
    prior = fit_prior(left / bias / df + _TINY**2, df, level)
    prior_df = min(prior.df, df.sum())

    def tail(explained: Array, left: Array, df: Array, expected: Array) -> Array:
        variance = (left / bias + prior_df * expected) / (df + prior_df)
        return stdtr(df + prior_df, -np.sqrt(explained / variance))

    expected = rng.chisquare(prior_df, len(like)) / prior_df
    null = np.sort(tail(flat.explained, flat_left, df[like], expected))
    return np.searchsorted(null, tail(data.explained, left, df, prior.variance)) / len(null)


def _likely_to_change(p_values: Array) -> Array:
    """Cut the list where flat genes, whose p-values are even, begin to outnumber the others."""
    n_flat, cuts = min(2 * int(np.sum(p_values > 0.5)), len(p_values)), np.sort(p_values)
    gain = np.arange(1, len(cuts) + 1) - 2 * n_flat * cuts
    return (p_values <= cuts[np.argmax(gain)]) & (gain.max() > 0)
