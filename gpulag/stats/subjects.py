"""What the libraries of one subject share, beyond what the linear model removes.

A subject that drifts does so in all its libraries, so they are less evidence than they seem. Genes
differ in this, so each gets a posterior over a few covariances between the libraries.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np

from gpulag.stats.design import Design, Terms, indicators
from gpulag.stats.mixture import mixture_shares, posterior_chances, representative
from gpulag.stats.moderation import Prior
from gpulag_backends import Array

# Of the subjects' variance, over that of a library's own noise.
_SIZES = 4.0 ** np.arange(-1, 5)
# A covariance that fewer genes than this would follow is dropped.
_FEWEST_GENES = 0.5
_ZERO = 1e-9


class Covariances(NamedTuple):
    """Each is the identity plus a `shared` part, for libraries that are scaled to equal noise."""

    shared: Array | None
    """[covariance, library, library]. None without subjects."""
    chances: Array
    """[gene, covariance]"""
    variances: Array
    """[gene, covariance]: the moderated variance of a library's own noise under each."""
    df: Array
    """[gene]: of those variances."""


def subject_covariances(
    design: Design,
    terms: Terms,
    weights: Array,
    deviations: Array,
    df: Array,
    prior_of: Callable[[Array, Array], Prior],
) -> Covariances:
    """`deviations[gene, library]` are residuals with `df`, plus the subjects' levels."""
    roots, whole = np.sqrt(weights), np.hstack([indicators(terms.groups), terms.columns])
    # Only between nested subjects do the levels matter, and only there do they count as noise.
    n_kept = design.subject_effects.shape[1] * design.is_nested
    within = _residual_basis(whole, roots)
    basis = _residual_basis(whole[:, : whole.shape[1] - n_kept], roots)
    shared = np.array([roots[:, None] * each * roots for each in _candidates(design)])
    factors = np.linalg.cholesky(np.eye(basis.shape[1]) + basis.T @ shared @ basis)
    whiteners = np.linalg.solve(factors, basis.T * roots)
    log_sizes = np.log(factors.diagonal(axis1=1, axis2=2)).mean(axis=1)
    residuals, whole_df = deviations @ (roots[:, None] * within), df + n_kept
    some = representative(np.vecdot(residuals, residuals))

    def squares_of(genes: Array | slice, case: int) -> Array:
        whitened = deviations[genes] @ whiteners[case].T
        return np.vecdot(whitened, whitened)

    of_all = cache(partial(squares_of, slice(None)))
    of_some = np.column_stack([squares_of(some, case) for case in range(len(shared))])

    def judge(prior: Prior, sizes: Array) -> tuple[Covariances, Array]:
        """`sizes` scale the prior for each covariance. Returns the genes' own variances too."""
        prior_df, shares = min(prior.df, whole_df.sum()), np.full(len(sizes), 1 / len(sizes))
        total_df = prior_df + whole_df[:, None]

        def evidence(genes: Array | slice, used: Array, squares: Array) -> tuple[Array, Array]:
            variances = prior_df * prior.variance[genes, None] * sizes[used] + squares
            variances /= total_df[genes]
            logs = prior_df * np.log(sizes[used]) - total_df[genes] * np.log(variances)
            return logs / 2 - whole_df[genes, None] * log_sizes[used], variances

        if prior_df:  # there are other genes to learn from
            shares = mixture_shares(evidence(some, shares > 0, of_some)[0])
            shares[shares < min(_FEWEST_GENES / len(some), shares.max())] = 0
        used = shares > 0
        squares = np.column_stack([of_all(case) for case in np.flatnonzero(used)])
        logs, variances = evidence(slice(None), used, squares)
        chances = posterior_chances(logs, shares[used])
        own = np.vecdot(chances, squares) / np.maximum(whole_df, 1)
        return Covariances(shared[used], chances, variances, total_df[:, 0]), own

    # The residuals hold the drift too. They give a first prior, and that a prior without it.
    own_shares = 1 / (1 + np.einsum("cij,ij->c", shared, within @ within.T) / within.shape[1])
    _, own = judge(prior_of(np.vecdot(residuals, residuals) / np.maximum(df, 1), df), own_shares)
    return judge(prior_of(own, whole_df), np.ones(len(shared)))[0]


def _candidates(design: Design) -> list[Array]:
    assert design.subject is not None
    time = design.time / max(design.time.max(), 1)
    same_subject = design.subject[:, None] == design.subject
    same_series = same_subject & (design.sample[:, None] == design.sample)
    line, walk = np.outer(time, time), np.minimum.outer(time, time)
    is_own = np.bincount(design.original)[design.original] == 1
    kinds = [
        same_subject & (design.time[:, None] == design.time),
        same_series & np.outer(is_own, is_own),
        *(same * course for same in (same_subject, same_series) for course in (line, walk)),
    ]
    # Many are alike in a given design, or are just a library's own noise or a subject's level.
    distinct = {each.astype(float).tobytes(): each for each in kinds if np.triu(each, 1).any()}
    distinct.pop(same_subject.astype(float).tobytes(), None)
    drifts = [0.0, *(size * kind for kind in distinct.values() for size in _SIZES)]
    levels = [0.0, *_SIZES] if design.is_nested else [0.0]
    return [level * same_subject + drift for level, drift in product(levels, drifts)]


def _residual_basis(columns: Array, roots: Array) -> Array:
    """[library, direction]: orthonormal, for libraries that are scaled to equal noise."""
    counted = roots > 0
    axes, sizes, _ = np.linalg.svd((roots[:, None] * columns)[counted])
    axes = axes[:, np.count_nonzero(sizes > _ZERO) :]
    basis = np.zeros((len(roots), axes.shape[1]))
    basis[counted] = axes
    return basis
