"""What the libraries of one subject share, beyond what the linear model removes.

A subject that drifts does so in all its libraries, so they are less evidence than they seem. Genes
differ in this, so each gets a posterior over a few covariances between the libraries.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import product
from typing import NamedTuple, Self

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


class Blocks(NamedTuple):
    """Covariances that join only the libraries of one subject, scaled to equal noise."""

    libraries: Array
    """[subject, place]. A subject with fewer libraries is padded with -1."""
    shared: Array
    """[covariance, subject, place, place]: what each adds to the identity."""

    @classmethod
    def candidates(cls, design: Design, roots: Array) -> Self:
        assert design.subject is not None
        own = [np.flatnonzero(design.subject == each) for each in np.unique(design.subject)]
        most = max(map(len, own))
        at = np.array([np.pad(each, (0, most - len(each)), constant_values=-1) for each in own])

        def paired(values: Array, operation: np.ufunc) -> Array:
            return operation(values[at][:, :, None], values[at][:, None, :])

        is_real = (at >= 0)[:, :, None] & (at >= 0)[:, None, :]
        time, same_sample = design.time / max(design.time.max(), 1), paired(design.sample, np.equal)
        courses = paired(time, np.multiply), paired(time, np.minimum)  # a line, and a random walk
        is_in_one_sample = np.bincount(design.original)[design.original] == 1
        kinds = [
            paired(time, np.equal),
            same_sample & paired(is_in_one_sample, np.logical_and),
            *(course * scope for scope in (1, same_sample) for course in courses),
        ]
        # Many are alike in a given design, or are just a library's own noise or a subject's level.
        masked = (1.0 * each * is_real for each in kinds)
        distinct = {each.tobytes(): each for each in masked if np.triu(each, 1).any()}
        distinct.pop((1.0 * is_real).tobytes(), None)
        drifts = [0.0, *(size * kind for kind in distinct.values() for size in _SIZES)]
        levels = [0.0, *_SIZES] if design.is_nested else [0.0]
        shared = np.array([level * is_real + drift for level, drift in product(levels, drifts)])
        return cls(at, shared * paired(roots, np.multiply))

    def by_subject(self, columns: Array) -> Array:
        """From `[library, column]` to `[subject, place, column]`."""
        return columns[self.libraries] * (self.libraries >= 0)[:, :, None]

    def within(self, basis: Array) -> Array:
        """[covariance, direction, direction]: the shared parts, along the columns of `basis`."""
        blocks, shape = self.by_subject(basis), (self.libraries.size, basis.shape[1])
        flat = blocks.reshape(shape)
        return np.array([flat.T @ (each @ blocks).reshape(shape) for each in self.shared])


class Covariances(NamedTuple):
    blocks: Blocks | None
    """None without subjects."""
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
    roots, columns = np.sqrt(weights), np.hstack([indicators(terms.groups), terms.columns])
    blocks, n_counted = Blocks.candidates(design, roots), np.count_nonzero(weights)
    # Only between nested subjects do the levels matter, and only there do they count as noise.
    n_kept = design.subject_effects.shape[1] * design.is_nested
    whole = _orthonormal(roots[:, None] * columns)
    fixed = _orthonormal(roots[:, None] * columns[:, : columns.shape[1] - n_kept])
    scaled, whole_df = deviations * roots, df + n_kept
    scaled -= scaled @ fixed @ fixed.T
    residuals = scaled - scaled @ whole @ whole.T
    variances = np.vecdot(residuals, residuals) / np.maximum(df, 1)
    some = representative(variances)

    # Restricted maximum likelihood: whiten, and project out the fixed effects again.
    factors = np.linalg.cholesky(np.eye(blocks.libraries.shape[1]) + blocks.shared)
    whiteners = np.linalg.inv(factors)
    whitened = whiteners @ blocks.by_subject(fixed)
    bases, triangles = np.linalg.qr(whitened.reshape(len(whiteners), -1, fixed.shape[1]))
    log_sizes = np.log(factors.diagonal(axis1=2, axis2=3)).sum(axis=(1, 2))
    log_sizes += np.log(np.abs(triangles.diagonal(axis1=1, axis2=2))).sum(axis=1)
    log_sizes /= n_counted - fixed.shape[1]

    def squares_of(genes: Array, case: int) -> Array:
        white = (whiteners[case] @ genes).reshape(bases.shape[1], -1)
        fitted = bases[case].T @ white
        return np.abs(np.einsum("lg,lg->g", white, white) - np.einsum("eg,eg->g", fitted, fitted))

    of_all, few = cache(partial(squares_of, blocks.by_subject(scaled.T))), scaled[some].T
    of_some = np.column_stack(
        [*map(partial(squares_of, blocks.by_subject(few)), range(len(bases)))]
    )

    def judge(prior: Prior, sizes: Array) -> tuple[Covariances, Array]:
        """`sizes` scale the prior for each covariance. Returns the genes' own variances too."""
        prior_df, shares = min(prior.df, whole_df.sum()), np.full(len(sizes), 1 / len(sizes))
        total_df = prior_df + whole_df[:, None]

        def evidence(genes: Array | slice, used: Array, squares: Array) -> tuple[Array, Array]:
            moderated = prior_df * prior.variance[genes, None] * sizes[used] + squares
            moderated /= total_df[genes]
            logs = prior_df * np.log(sizes[used]) - total_df[genes] * np.log(moderated)
            return logs / 2 - whole_df[genes, None] * log_sizes[used], moderated

        if prior_df:  # there are other genes to learn from
            shares = mixture_shares(evidence(some, shares > 0, of_some)[0])
            shares[shares < min(_FEWEST_GENES / len(some), shares.max())] = 0
        used = shares > 0
        squares = np.column_stack([of_all(case) for case in np.flatnonzero(used)])
        logs, moderated = evidence(slice(None), used, squares)
        chances, kept = posterior_chances(logs, shares[used]), blocks.shared[used]
        found = Covariances(blocks._replace(shared=kept), chances, moderated, total_df[:, 0])
        return found, np.vecdot(chances, squares) / np.maximum(whole_df, 1)

    # The residuals hold the drift too. They give a first prior, and that a prior without it.
    drifts = np.linalg.trace(blocks.shared).sum(axis=1) - np.linalg.trace(blocks.within(whole))
    _, own = judge(prior_of(variances, df), 1 / (1 + drifts / (n_counted - whole.shape[1])))
    return judge(prior_of(own, whole_df), np.ones(len(drifts)))[0]


def _orthonormal(columns: Array) -> Array:
    axes, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return axes[:, sizes > _ZERO]
