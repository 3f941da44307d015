"""The one linear model, with moderated tests of any contrast (Smyth 2004)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gpulag.stats.design import Design, Terms, indicators
from gpulag.stats.fdr import benjamini_hochberg
from gpulag.stats.least_squares import RIDGE, UNKNOWN, Fit, fit_of_libraries, least_squares
from gpulag.stats.means import mean_of_present
from gpulag.stats.mixture import representative
from gpulag.stats.moderation import Prior, fit_prior, shrunk
from gpulag.stats.subjects import Covariances, subject_covariances
from gpulag.stats.weights import Weights, tied_on_floor
from gpulag_backends import Array, Backend

# A covariance that adds less than this share to a p-value is not worth its F-test.
_LEAST_SHARE = 1e-3


class Estimates(NamedTuple):
    """Of some contrasts, for each gene."""

    values: Array
    """[gene, contrast]"""
    unscaled: Array
    """[gene, contrast, contrast]: their covariance, for independent noise of variance 1."""


class Measures(NamedTuple):
    """Each is `[gene, contrast]`."""

    values: Array
    """NaN where a gene's gaps leave one unknown."""
    variances: Array
    df: Array

    @property
    def q_values(self) -> Array:
        """Over all genes and contrasts together."""
        from scipy.special import stdtr

        p_values = 2 * stdtr(self.df, -np.abs(self.values) / np.sqrt(self.variances))
        return benjamini_hochberg(p_values.ravel()).reshape(p_values.shape)


@dataclass(frozen=True, eq=False)
class LinearModel:
    backend: Backend
    design: Design
    terms: Terms
    values: Array
    """[gene, library]"""
    weights: Array
    """Likewise, and 0 in a gap."""
    library_weights: Array
    fit: Fit
    is_moderated: bool

    @classmethod
    def of(
        cls,
        backend: Backend,
        values: Array,
        design: Design,
        weights: Weights,
        terms: Terms | None = None,
        *,
        is_moderated: bool = True,
    ) -> Self:
        """By default there is a mean for each condition. Other `terms` end with the nuisance."""
        terms = terms or design.full
        tiles = backend.tiles(len(values), 16 * values.shape[1])
        parts = backend.map_tiles(lambda at: weights.of_values(values[at], terms.groups), tiles)
        each = np.concatenate(list(parts)) * design.is_counted
        fit = least_squares(backend, values, each, terms)
        of_libraries = weights.libraries * design.is_counted
        return cls(backend, design, terms, values, each, of_libraries, fit, is_moderated)

    @property
    def has_errors(self) -> bool:
        """Whether the residuals say anything about the noise. All below needs that."""
        return bool(self.fit.squares.any())

    @cached_property
    def levels(self) -> Array:
        """Each gene's mean over the libraries that count."""
        return mean_of_present(self.values[:, self.library_weights > 0], axis=1)

    @cached_property
    def df(self) -> Array:
        is_tied = tied_on_floor(self.values, self.weights > 0, self.terms.groups)
        genes, df = np.flatnonzero(is_tied.any(axis=1)), self.fit.df.copy()
        lost = np.maximum(is_tied[genes] @ indicators(self.terms.groups) - 1, 0).sum(axis=1)
        df[genes] = np.maximum(df[genes] - lost, np.minimum(df[genes], 1))
        return df

    @cached_property
    def prior(self) -> Prior:
        return self._prior_of(self.fit.squares / np.maximum(self.df, 1), self.df)

    def _prior_of(self, variances: Array, df: Array) -> Prior:
        return fit_prior(variances, df, self.levels) if self.is_moderated else Prior(variances, 0)

    @cached_property
    def variances(self) -> Array:
        """Each gene's moderated variance, in a library of weight 1."""
        return shrunk(self.fit.squares / np.maximum(self.df, 1), self.df, self.prior)

    @cached_property
    def noise(self) -> Covariances:
        if self.design.subject is not None:
            some = representative(self.fit.squares / np.maximum(self.df, 1))
            return subject_covariances(
                self.backend,
                self.design,
                self.terms,
                self.library_weights,
                self._deviations,
                self.df,
                some,
                self._prior_of,
            )
        variances = self.variances[:, None]
        df = np.minimum(self.df + self.prior.df, self.df.sum())
        return Covariances(None, np.ones_like(variances), variances, df)

    def _deviations(self, genes: Array | slice) -> Array:
        """[gene, library]: residuals of equal precision, with the subjects' levels put back."""
        subjects, libraries = self.design.subject_effects, self.library_weights
        precision = self.weights[genes] / np.where(libraries, libraries, 1)
        effects = self.fit.effects[genes]
        levels = effects[:, effects.shape[1] - subjects.shape[1] :] @ subjects.T
        # Gaps thin out the residuals and blur the levels, which must not seem to stand out more.
        seen = np.count_nonzero(precision, axis=1) / np.count_nonzero(libraries)
        seen *= self.df[genes] / max(self._fit_of_libraries.df.max(), 1)
        return self.fit.residuals[genes] * np.sqrt(precision) + levels * np.sqrt(seen)[:, None]

    def estimate(self, contrasts: Array, genes: Array | slice) -> Estimates:
        """`contrasts[contrast, coefficient]` are over the groups' means and then the effects."""
        return _estimate(self.fit, contrasts, genes)

    def with_covariance(self, contrasts: Array, genes: Array | slice) -> tuple[Array, Array]:
        """The estimates, and their covariance with the gene's noise and what its subjects add."""
        (values, unscaled), noise = self.estimate(contrasts, genes), self.noise
        scales = noise.chances[genes] * noise.variances[genes]
        covariance = unscaled * scales.sum(axis=1)[:, None, None]
        if noise.blocks is not None:
            covariance += np.tensordot(scales, noise.blocks.within(self._loadings(contrasts)), 1)
        return values, covariance

    def each_unscaled(self, contrasts: Array) -> tuple[Array, Array]:
        """[gene, contrast]: the estimates, NaN if unknown, and their variances for a noise of 1."""

        def diagonal(genes: slice) -> tuple[Array, Array]:
            values, unscaled = self.estimate(contrasts, genes)
            return values, unscaled.diagonal(axis1=1, axis2=2).copy()

        values, unscaled = self._over_tiles(diagonal, len(contrasts))
        return np.where(unscaled < UNKNOWN, values, np.nan), unscaled

    def each(self, contrasts: Array) -> Measures:
        """Each contrast on its own, as one t distribution with the mixture's first two moments."""
        (values, unscaled), noise = self.each_unscaled(contrasts), self.noise
        sizes = np.ones((1, len(contrasts)))
        if noise.blocks is not None:
            loadings = self._loadings(contrasts)
            loadings /= np.maximum(np.linalg.norm(loadings, axis=0), RIDGE)
            sizes = 1 + noise.blocks.within(loadings).diagonal(axis1=1, axis2=2)
        mean, square = ((noise.chances * noise.variances**n) @ sizes**n for n in (1, 2))
        df = 2 / (2 / noise.df[:, None] + np.maximum(square / mean**2 - 1, 0))
        return Measures(values, unscaled * mean, df)

    def _over_tiles(
        self, task: Callable[[slice], tuple[Array, Array]], n_contrasts: int
    ) -> tuple[Array, Array]:
        """A covariance for every gene at once could fill the memory."""
        tiles = self.backend.tiles(len(self.values), 16 * n_contrasts * max(n_contrasts, 12))
        first, second = zip(*self.backend.map_tiles(task, tiles), strict=True)
        return np.concatenate(first), np.concatenate(second)

    def explained(self, contrasts: Array) -> tuple[Array, Array]:
        """The contrasts' sum of squares, and how many of them a gene's gaps leave known."""
        squares, df = self._over_tiles(
            lambda genes: _wald(self.backend, self.estimate(contrasts, genes)), len(contrasts)
        )
        return squares, df - (len(contrasts) - np.linalg.matrix_rank(contrasts))

    def test(self, contrasts: Array, share: float = 1) -> Array:
        """The p-value that all these contrasts are 0. NaN if none is known.

        Only this `share` of the degrees of freedom counts.
        """
        squares, df = self.explained(contrasts)

        def tested() -> tuple[Array, Array]:
            basis, sizes, axes = np.linalg.svd(self._loadings(contrasts), full_matrices=False)
            kept, values = sizes > RIDGE, _values(self.fit, contrasts, slice(None))
            return basis[:, kept], values @ axes[kept].T / sizes[kept]

        return self._p_values(squares, df, tested, share)

    def test_against(self, smaller: Terms) -> Array:
        """The same test from a second fit, which suits thousands of conditions."""
        reduced = least_squares(self.backend, self.values, self.weights, smaller)
        squares, roots = (
            np.maximum(reduced.squares - self.fit.squares, 0),
            self.library_weights**0.5,
        )

        def tested() -> tuple[Array, Array]:
            left = fit_of_libraries(self.library_weights, smaller).residuals
            sizes, axes = np.linalg.eigh((left - self._fit_of_libraries.residuals) * roots)
            basis = axes[:, sizes > 0.5]
            return basis, (reduced.residuals - self.fit.residuals) * roots @ basis

        return self._p_values(squares, reduced.df - self.fit.df, tested)

    def _p_values(
        self, squares: Array, df: Array, tested: Callable[[], tuple[Array, Array]], share: float = 1
    ) -> Array:
        """An F-test under each covariance of the libraries, averaged by their chances.

        `tested` gives an orthonormal `[library, direction]` basis of what is tested, and each
        gene's place in it.
        """
        from scipy.special import fdtrc

        noise = self.noise
        ratios = (squares / np.maximum(df, 1))[:, None] / noise.variances
        if noise.blocks is not None:
            basis, places = tested()
            units = places / np.maximum(np.linalg.norm(places, axis=1, keepdims=True), RIDGE)
            for ratio, shared in zip(ratios.T, noise.blocks.within(basis), strict=True):
                inverse = np.linalg.inv(np.eye(basis.shape[1]) + shared)
                ratio *= np.vecdot(units @ inverse, units)

        def mixed(genes: slice) -> Array:
            chances, own_df, noise_df = noise.chances[genes], df[genes], noise.df[genes]
            # Far out, a tail is about this power of the ratio.
            rough = np.log1p(ratios[genes] * (own_df / noise_df)[:, None]) * noise_df[:, None]
            rough = chances * np.exp(share / 2 * (rough.min(axis=1, keepdims=True) - rough))
            matters = rough >= _LEAST_SHARE * rough.max(axis=1, keepdims=True)
            gene, case = np.nonzero(matters & (own_df > 0)[:, None])
            tails = fdtrc(share * own_df[gene], share * noise_df[gene], ratios[genes][gene, case])
            return np.bincount(gene, chances[gene, case] * tails, len(chances))

        tiles = self.backend.tiles(len(df), 100 * ratios.shape[1])
        p_values = np.concatenate(list(self.backend.map_tiles(mixed, tiles)))
        return np.where(df > 0, np.minimum(p_values, 1), np.nan)

    def _loadings(self, contrasts: Array) -> Array:
        """[library, contrast]"""
        return _values(self._fit_of_libraries, contrasts, slice(None))

    @cached_property
    def _fit_of_libraries(self) -> Fit:
        return fit_of_libraries(self.library_weights, self.terms)


def _values(fit: Fit, contrasts: Array, genes: Array | slice) -> Array:
    of_means, of_effects = np.hsplit(contrasts, [fit.means.shape[1]])
    used = np.flatnonzero(of_means.any(axis=0))
    return fit.means[genes][:, used] @ of_means[:, used].T + fit.effects[genes] @ of_effects.T


def _estimate(fit: Fit, contrasts: Array, genes: Array | slice) -> Estimates:
    of_means, of_effects = np.hsplit(contrasts, [fit.means.shape[1]])
    used = np.flatnonzero(of_means.any(axis=0))
    of_means = of_means[:, used]
    values = _values(fit, contrasts, genes)
    variances = 1 / np.maximum(fit.totals[genes][:, used], RIDGE)
    scaled = (variances[:, None, :] * of_means).reshape(len(values) * len(contrasts), len(used))
    unscaled = (scaled @ of_means.T).reshape(len(values), len(contrasts), len(contrasts))
    if of_effects.size:
        loadings = of_effects - of_means @ fit.imbalance[genes][:, used]
        unscaled += loadings @ fit.inverse[genes] @ loadings.mT
    # Conditions that share their libraries differ by exactly 0, which would leave no inverse.
    unscaled += RIDGE * np.eye(len(contrasts))
    return Estimates(values, unscaled)


def _wald(backend: Backend, estimates: Estimates) -> tuple[Array, Array]:
    """The sum of squares that the contrasts explain, and how many of them the data can tell."""
    values, unscaled = estimates
    is_known = unscaled.diagonal(axis1=1, axis2=2) < UNKNOWN
    df, has_gaps = is_known.sum(axis=1), ~is_known.all(axis=1)
    if values.shape[1] == 1:
        return values[:, 0] ** 2 / unscaled[:, 0, 0], df
    df[has_gaps] = np.count_nonzero(np.linalg.eigvalsh(unscaled[has_gaps]) < UNKNOWN, axis=1)
    values = backend.to_device(values)
    solved = backend.xp.linalg.inv(backend.to_device(unscaled)) @ values[:, :, None]
    return backend.to_host(backend.xp.vecdot(solved[:, :, 0], values)), df
