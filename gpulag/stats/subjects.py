"""What the libraries of one subject share, beyond what the linear model removes.

A subject that drifts does so in all its libraries, so they are less evidence than they seem. Genes
differ in this, so each gets a posterior over a few covariances between the libraries.
"""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from gpulag.stats.design import Design, Terms, indicators
from gpulag.stats.mixture import mixture_shares, posterior_chances
from gpulag.stats.moderation import Prior
from gpulag_backends import Array, Backend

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
        time, same_sample = design.time, paired(design.sample, np.equal)
        # A line and a random walk, by steps and by the clock, which differ on uneven times.
        clocks = (each - each.min() for each in (time, design.clock) if each is not None)
        shares = [np.round(each / (each.max() or 1), 9) for each in clocks]
        courses = [paired(each, how) for each in shares for how in (np.multiply, np.minimum)]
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
    host: Backend,
    design: Design,
    terms: Terms,
    weights: Array,
    deviations: Callable[[Array | slice], Array],
    df: Array,
    some: Array,
    prior_of: Callable[[Array, Array], Prior],
) -> Covariances:
    """`deviations` of genes are residuals with `df`, plus the subjects' levels.

    What all genes share is learned from `some` of them.
    """
    roots, columns = np.sqrt(weights), np.hstack([indicators(terms.groups), terms.columns])
    blocks, n_counted = Blocks.candidates(design, roots), np.count_nonzero(weights)
    # Only between nested subjects do the levels matter, and only there do they count as noise.
    n_kept = design.subject_effects.shape[1] * design.is_nested
    whole = _orthonormal(roots[:, None] * columns)
    fixed = _orthonormal(roots[:, None] * columns[:, : columns.shape[1] - n_kept])
    full_df = max(n_counted - whole.shape[1], 1)
    whole_df = df + np.rint(n_kept * df / full_df).astype(np.int64)

    # Restricted maximum likelihood: whiten, and project out the fixed effects again.
    factors = np.linalg.cholesky(np.eye(blocks.libraries.shape[1]) + blocks.shared)
    whiteners = np.linalg.inv(factors)
    whitened = whiteners @ blocks.by_subject(fixed)
    bases, triangles = np.linalg.qr(whitened.reshape(len(whiteners), -1, fixed.shape[1]))
    log_sizes = np.log(factors.diagonal(axis1=2, axis2=3)).sum(axis=(1, 2))
    log_sizes += np.log(np.abs(triangles.diagonal(axis1=1, axis2=2))).sum(axis=1)
    log_sizes /= n_counted - fixed.shape[1]

    def squares_of(genes: Array | slice, cases: Array) -> Array:
        """[gene, case]"""
        by_subject, squares = blocks.by_subject((deviations(genes) * roots).T), []
        for case in cases:
            white = (whiteners[case] @ by_subject).reshape(bases.shape[1], -1)
            fitted = bases[case].T @ white
            squares.append(_column_squares(white) - _column_squares(fitted))
        return np.abs(np.column_stack(squares))

    def judged(
        genes: Array | slice, cases: Array, squares: Array, prior: Prior, sizes: Array | float
    ) -> tuple[Array, Array]:
        """The log evidence and the moderated variances. `sizes` scale the prior for each case."""
        prior_df = min(prior.df, whole_df.sum())
        total_df = prior_df + whole_df[genes, None]
        moderated = (prior_df * prior.variance[genes, None] * sizes + squares) / total_df
        logs = prior_df * np.log(sizes) - total_df * np.log(moderated)
        return logs / 2 - whole_df[genes, None] * log_sizes[cases], moderated

    every = np.arange(len(bases))
    of_some = squares_of(some, every)

    def learn(prior: Prior, sizes: Array | float) -> tuple[Array, Array, Array]:
        """The cases that are used, their shares, and their chances in `some` genes."""
        logs, shares = judged(some, every, of_some, prior, sizes)[0], np.ones(len(every))
        if prior.df:  # there are other genes to learn from
            shares = mixture_shares(logs)
        used = np.flatnonzero(shares >= min(_FEWEST_GENES / len(some), shares.max()))
        return used, shares[used], posterior_chances(logs[:, used], shares[used])

    def prior_from(own: Array, own_df: Array) -> Prior:
        """`own` are the sums of squares of `some` genes."""
        variances, counted = np.zeros(len(df)), np.zeros_like(df)
        variances[some], counted[some] = own / np.maximum(own_df[some], 1), own_df[some]
        return prior_of(variances, counted)

    # The residuals hold the drift too. They give a first prior, and that a prior without it.
    drifts = np.linalg.trace(blocks.shared).sum(axis=1) - np.linalg.trace(blocks.within(whole))
    without_drift = 1 / (1 + drifts / full_df)
    residuals = deviations(some) * roots
    residuals -= residuals @ whole @ whole.T
    used, _, chances = learn(prior_from(np.vecdot(residuals, residuals), df), without_drift)
    own = np.vecdot(chances, of_some[:, used])
    used, shares, _ = learn(prior := prior_from(own, whole_df), 1.0)

    def judge_tile(genes: slice) -> tuple[Array, Array]:
        logs, moderated = judged(genes, used, squares_of(genes, used), prior, 1.0)
        return posterior_chances(logs, shares), moderated

    tiles = host.tiles(len(df), 32 * len(weights))
    chances, moderated = map(np.concatenate, zip(*host.map_tiles(judge_tile, tiles), strict=True))
    total_df = min(prior.df, whole_df.sum()) + whole_df
    return Covariances(blocks._replace(shared=blocks.shared[used]), chances, moderated, total_df)


def _column_squares(matrix: Array) -> Array:
    return np.einsum("lg,lg->g", matrix, matrix)


def _orthonormal(columns: Array) -> Array:
    axes, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return axes[:, sizes > _ZERO]
