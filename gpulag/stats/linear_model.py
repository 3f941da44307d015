"""The one linear model, with moderated tests of any contrast (Smyth 2004)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gpulag.stats.design import Design, Terms
from gpulag.stats.least_squares import RIDGE, UNKNOWN, Fit, least_squares
from gpulag.stats.means import mean_of_present
from gpulag.stats.moderation import Prior, fit_prior, shrunk
from gpulag.stats.subjects import Covariances, subject_covariances
from gpulag.stats.weights import Weights
from gpulag_backends import Array, Backend, NumpyBackend

# A covariance less likely than this for a gene cannot move a p-value that matters.
_LEAST_CHANCE = 1e-7


class Estimates(NamedTuple):
    """Of some contrasts, for each gene."""

    values: Array
    """[gene, contrast]"""
    unscaled: Array
    """[gene, contrast, contrast]: their covariance, for independent noise of variance 1."""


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
        each = weights.of_values(values, terms.groups) * design.is_counted
        fit = least_squares(backend, values, each, terms)
        of_libraries = weights.libraries * design.is_counted
        return cls(backend, design, terms, values, each, of_libraries, fit, is_moderated)

    @property
    def has_errors(self) -> bool:
        """Whether the residuals say anything about the noise. All below needs that."""
        return bool(self.fit.squares.any())

    @cached_property
    def prior(self) -> Prior:
        variances = self.fit.squares / np.maximum(self.fit.df, 1)
        if not self.is_moderated:
            return Prior(variances, 0)
        return fit_prior(variances, self.fit.df, mean_of_present(self.values, axis=1))

    @cached_property
    def variances(self) -> Array:
        """Each gene's moderated variance, in a library of weight 1."""
        return shrunk(self.fit.squares / np.maximum(self.fit.df, 1), self.fit.df, self.prior)

    @cached_property
    def noise(self) -> Covariances:
        fit, design = self.fit, self.design
        if n_subjects := design.subject_effects.shape[1]:
            precision = self.weights / np.where(design.is_counted, self.library_weights, 1)
            deviations = fit.residuals * np.sqrt(precision)
            deviations += fit.effects[:, -n_subjects:] @ design.subject_effects.T
            return subject_covariances(
                design, self.terms, self.library_weights, deviations, fit.df, self.prior
            )
        variances = self.variances[:, None]
        df = np.minimum(fit.df + self.prior.df, fit.df.sum())
        return Covariances(np.ones(1), None, np.ones_like(variances), variances, df)

    def estimate(self, contrasts: Array, genes: Array | slice) -> Estimates:
        """`contrasts[contrast, coefficient]` are over the groups' means and then the effects."""
        return _estimate(self.fit, contrasts, genes)

    def with_covariance(self, contrasts: Array, genes: Array | slice) -> tuple[Array, Array]:
        """The estimates, and their covariance with the gene's noise and what its subjects add."""
        (values, unscaled), noise = self.estimate(contrasts, genes), self.noise
        scales = noise.chances[genes] * noise.variances[genes]
        covariance = unscaled * (scales @ noise.own)[:, None, None]
        if noise.shared is not None:
            loadings = self._loadings(contrasts)
            covariance += np.tensordot(scales, loadings.T @ noise.shared @ loadings, 1)
        return values, covariance

    def each_unscaled(self, contrasts: Array) -> tuple[Array, Array]:
        """[gene, contrast]: the estimates, NaN if unknown, and their variances for a noise of 1."""
        alone = [self.estimate(each[None], slice(None)) for each in contrasts]
        unscaled = np.hstack([each.unscaled[:, 0] for each in alone])
        values = np.hstack([each.values for each in alone])
        return np.where(unscaled < UNKNOWN, values, np.nan), unscaled

    def each_with_variance(self, contrasts: Array) -> tuple[Array, Array]:
        alone = (self.with_covariance(each[None], slice(None))[1][:, 0] for each in contrasts)
        return self.each_unscaled(contrasts)[0], np.hstack(list(alone))

    def test(self, contrasts: Array) -> Array:
        """The p-value that all these contrasts are 0. NaN if a gene's gaps leave none known."""
        tiles = self.backend.tiles(len(self.values), 16 * len(contrasts) ** 2)
        found = self.backend.map_tiles(
            lambda genes: _wald(self.backend, self.estimate(contrasts, genes)), tiles
        )
        squares, df = map(np.concatenate, zip(*found, strict=True))
        return self._p_values(squares, df, lambda: np.linalg.qr(self._loadings(contrasts))[0])

    def test_against(self, smaller: Terms, share: float = 1) -> Array:
        """The same test from a second fit, which suits thousands of conditions.

        Only this `share` of the degrees of freedom counts.
        """
        reduced = least_squares(self.backend, self.values, self.weights, smaller)
        squares = np.maximum(reduced.squares - self.fit.squares, 0)

        def directions() -> Array:
            left = self._fit_libraries(smaller).residuals - self._fit_of_libraries.residuals
            sizes, axes = np.linalg.eigh(left * np.sqrt(self.library_weights))
            return axes[:, sizes > 0.5]

        return self._p_values(squares, reduced.df - self.fit.df, directions, share)

    def _p_values(
        self, squares: Array, df: Array, directions: Callable[[], Array], share: float = 1
    ) -> Array:
        """`directions` gives an orthonormal `[library, direction]` basis of what is tested."""
        from scipy.special import fdtrc

        noise, mean, largest = self.noise, np.ones(1), np.ones(1)
        if noise.shared is not None and (basis := directions()).shape[1]:
            sizes = noise.own[:, None] + np.linalg.eigvalsh(basis.T @ noise.shared @ basis)
            mean, largest = sizes.mean(axis=1), sizes.max(axis=1)
        elif noise.shared is not None:
            return np.full(len(squares), np.nan)
        # Unequal variances leave fewer degrees of freedom (Box 1954). The largest sets the tail.
        gene, case = np.nonzero((noise.chances > _LEAST_CHANCE) & (df > 0)[:, None])
        ratios = squares[gene] / (df[gene] * mean[case] * noise.variances[gene, case])
        tails = fdtrc(share * df[gene] * (mean / largest)[case], share * noise.df[gene], ratios)
        p_values = np.bincount(gene, noise.chances[gene, case] * tails, len(squares))
        return np.where(df > 0, np.minimum(p_values, 1), np.nan)

    def _loadings(self, contrasts: Array) -> Array:
        """[library, contrast]"""
        return _estimate(self._fit_of_libraries, contrasts, slice(None)).values

    @cached_property
    def _fit_of_libraries(self) -> Fit:
        return self._fit_libraries(self.terms)

    def _fit_libraries(self, terms: Terms) -> Fit:
        """Each "gene" is one library's noise alone, which shows where that noise goes."""
        weights = self.library_weights
        noise = np.diag(np.where(weights > 0, weights, np.inf) ** -0.5)
        return least_squares(NumpyBackend.open(1), noise, np.tile(weights, (len(noise), 1)), terms)


def _estimate(fit: Fit, contrasts: Array, genes: Array | slice) -> Estimates:
    of_means, of_effects = np.hsplit(contrasts, [fit.means.shape[1]])
    used = np.flatnonzero(of_means.any(axis=0))
    of_means = of_means[:, used]
    values = fit.means[genes][:, used] @ of_means.T + fit.effects[genes] @ of_effects.T
    variances = 1 / np.maximum(fit.totals[genes][:, used], RIDGE)
    scaled = (variances[:, None, :] * of_means).reshape(len(values) * len(contrasts), len(used))
    unscaled = (scaled @ of_means.T).reshape(len(values), len(contrasts), len(contrasts))
    if of_effects.size:
        loadings = of_effects - of_means @ fit.imbalance[genes][:, used]
        unscaled += loadings @ fit.inverse[genes] @ loadings.mT
    return Estimates(values, unscaled)


def _wald(backend: Backend, estimates: Estimates) -> tuple[Array, Array]:
    """The sum of squares that the contrasts explain, and how many of them the data can tell."""
    values, unscaled = estimates
    is_known = unscaled.diagonal(axis1=1, axis2=2) < UNKNOWN
    df, has_gaps = is_known.sum(axis=1), ~is_known.all(axis=1)
    if values.shape[1] == 1:
        return values[:, 0] ** 2 / np.maximum(unscaled[:, 0, 0], RIDGE), df
    df[has_gaps] = np.count_nonzero(np.linalg.eigvalsh(unscaled[has_gaps]) < UNKNOWN, axis=1)
    values = backend.to_device(values)
    solved = backend.xp.linalg.solve(backend.to_device(unscaled), values[:, :, None])
    return backend.to_host(backend.xp.vecdot(solved[:, :, 0], values)), df
