"""Where the curves start: at genes that together resemble as many of the others as they can."""

from typing import Any

import numpy as np

from gpulag.modules.courses.mixture import Courses, Mixture
from gpulag.modules.model.background import GENES_TO_LEARN_FROM
from gpulag.stats.directions import highest, take_rows
from gpulag_backends import Array

NEIGHBOURS = 8
"""A start is the mean of so many genes: fewer than the smallest module has by default."""


def starts(mixture: Mixture, count: int) -> Courses:
    """They are chosen greedily, with no random numbers."""
    backend, xp = mixture.backend, mixture.backend.xp
    points, n_genes = mixture.directions, len(mixture.genes)
    n_seeds = min(n_genes, GENES_TO_LEARN_FROM // 2)
    correlations = points[:n_seeds, :] @ points.T
    correlations *= xp.astype(
        backend.arange(n_seeds)[:, None] != backend.arange(n_genes), xp.float32
    )
    correlations = xp.maximum(correlations, 0.0) if mixture.positive else correlations
    gains = backend.fused(_gain, correlations, mixture.df / 2)
    covered, chosen = xp.zeros_like(mixture.counts), []
    for _ in range(min(count, n_seeds)):
        best = xp.argmax(xp.sum(xp.maximum(gains, covered), axis=1), keepdims=True)
        covered = xp.maximum(covered, xp.take(gains, best, axis=0)[0, :])
        chosen.append(best)
    seeds = xp.concat(chosen)
    close = xp.take(correlations, seeds, axis=0)
    nearest = highest(backend, xp.abs(close), min(NEIGHBOURS, n_genes))
    signs = xp.sign(xp.take_along_axis(close, nearest, axis=1))
    patterns = xp.mean(signs[..., None, None] * take_rows(backend, mixture.values, nearest), axis=1)
    courses = mixture.start(patterns, np.ones(len(chosen)), spread=3)
    # As tight as its own genes. A loose start could lose them all to a background that is close.
    members = xp.sum(xp.astype(nearest[..., None] == backend.arange(n_genes), xp.float32), axis=1)
    return Courses(*courses[:-3], *mixture.step(courses, members)[-3:])


def _gain(xp: Any, correlations: Array, half_df: float) -> Array:
    """Roughly a gene's evidence for a seed, less what the best of many seeds gets by chance."""
    logs = -half_df * xp.log(1 - 0.95 * correlations * correlations)
    return xp.maximum(logs - 4, 0.0)
