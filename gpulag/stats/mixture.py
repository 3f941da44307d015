"""A prior that is a mixture of fixed components, in shares that are estimated from all genes."""

import numpy as np

from gpulag_backends import Array

_STEPS = 40
_MOST_GENES = 2000


def representative(key: Array, most: int = _MOST_GENES) -> Array:
    """Enough genes to estimate what all share, evenly spaced in `key` and not in the table."""
    return np.argsort(key, kind="stable")[:: 1 + (len(key) - 1) // most]


def mixture_shares(
    log_likelihoods: Array, head_start: Array | float = 0.0, counts: Array | float = 1.0
) -> Array:
    """Maximise the likelihood of `[gene, component]` by expectation and maximisation.

    `head_start` counts genes in advance, for components that the data must argue against. A gene
    stands for its `counts`.
    """
    # The floor avoids subnormal numbers, on which a CPU is very slow.
    relative = log_likelihoods - log_likelihoods.max(axis=1, keepdims=True)
    likelihoods = np.exp(np.maximum(relative, -200))
    shares = np.full(likelihoods.shape[1], 1 / likelihoods.shape[1])
    for _ in range(_STEPS):
        shares = shares * ((counts / (likelihoods @ shares)) @ likelihoods) + head_start
        shares /= shares.sum()
    return shares


def posterior_chances(log_likelihoods: Array, shares: Array) -> Array:
    chances = log_likelihoods + np.log(shares)
    chances = np.exp(chances - chances.max(axis=1, keepdims=True))
    return chances / chances.sum(axis=1, keepdims=True)
