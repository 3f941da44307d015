"""A value's precision, by its library (Ritchie et al. 2006) and its level (Law et al. 2014)."""

from typing import NamedTuple, Self

import numpy as np

from gpulag.stats.design import Design, Terms, indicators
from gpulag.stats.least_squares import fit_of_libraries, least_squares
from gpulag.stats.means import mean_of_present
from gpulag.stats.mixture import representative
from gpulag.stats.moderation import fit_prior, moderate
from gpulag_backends import Array, NumpyBackend

_ROUNDS = 6
_TREND_POINTS = 64
_ZERO, _LEAST_LEFT = 1e-9, 1e-3
# Of three replicates, the middle one could else take nearly all the weight.
_MOST_WEIGHT = 2.0
_CLEARLY_NOISIER = 2.0


class Weights(NamedTuple):
    libraries: Array
    """The median library has 1."""
    log_depths: Array | float = 0.0
    """What normalising took from each library's log2 values."""
    levels: Array | None = None
    variances: Array | None = None
    """The trend of the noise at those `levels`."""

    def trend(self, levels: Array) -> Array:
        if self.levels is None or self.variances is None:
            return np.ones(levels.shape)
        return np.interp(levels, self.levels, self.variances)

    def of_values(self, values: Array, groups: Array) -> Array:
        """[gene, library]. On average a gene's values have the variance 1 / `libraries`."""
        present = ~np.isnan(values)
        weights = present * self.libraries
        if self.levels is None:
            return weights
        member = indicators(groups)
        totals = weights @ member
        means = (np.where(present, values, 0) * weights) @ member / np.where(totals > 0, totals, 1)
        variances = self.trend(means[:, groups] + self.log_depths)
        usual = np.vecdot(variances, present) / np.maximum(present.sum(axis=1), 1)
        return weights * (usual[:, None] / variances)

    def with_trend(self, values: Array, design: Design) -> Self:
        """Low values are noisier. A trend the other way belongs to the genes, not their levels."""
        weights = ~np.isnan(values) * design.is_counted * self.libraries
        # Without replicates, most genes' spread over a sample is still their noise.
        terms = design.full if design.has_replicates else Terms(design.sample, design.nuisance)
        fit = least_squares(NumpyBackend.open(1), values, weights, terms)
        if not fit.squares.any():
            return self
        means = mean_of_present(values, axis=1)
        trend = fit_prior(fit.squares / np.maximum(fit.df, 1), fit.df, means).variance
        some = np.flatnonzero(fit.squares > 0)
        some = some[representative(means[some], _TREND_POINTS)]
        falling = np.maximum.accumulate(trend[some][::-1])[::-1]
        expected = np.interp(
            fit.means[:, terms.groups] + self.log_depths, means[some], np.log(falling)
        )
        slope = _slope_within_genes(expected, np.where(fit.squares[:, None], fit.residuals, 0))
        return self._replace(levels=means[some], variances=falling**slope)

    def with_quality(self, values: Array, design: Design) -> Self:
        """Make each library's weighted residuals as large as its leverage leads one to expect."""
        host, terms, found = NumpyBackend.open(1), design.full, self
        means = mean_of_present(values, axis=1)
        for _ in range(_ROUNDS):
            weights = found.of_values(values, terms.groups) * design.is_counted
            fit = least_squares(host, values, weights, terms)
            if not (is_noisy := fit.squares > 0).any():
                break
            precision = is_noisy / moderate(fit.squares / np.maximum(fit.df, 1), fit.df, means)
            df = is_noisy @ ((weights > 0) - fit.leverages(weights, terms))
            squares = precision @ (weights * fit.residuals**2) / found.libraries
            whole_df = np.rint(df).astype(np.int64)
            if not (is_judged := (whole_df > 0) & (squares > 0)).any():
                break
            variances = moderate(squares / np.maximum(df, 0.5), whole_df)[design.original]
            libraries = np.minimum(np.median(variances[is_judged]) / variances, _MOST_WEIGHT)
            found = found._replace(libraries=libraries)
        return found

    def tempered(self, values: Array, design: Design) -> Self:
        """Shrink the libraries' weights together, as far as they could differ by luck.

        Noise in a library moves many genes together, so thousands may be worth only a few. Two
        replicates can then agree by chance, and their condition would seem precise.
        """
        weights = self.of_values(values, design.condition) * design.is_counted
        fit = least_squares(NumpyBackend.open(1), values, weights, design.full)
        sizes = np.sqrt(np.where(fit.squares > 0, fit.squares, np.inf))
        found = fit.residuals * np.sqrt(weights) / sizes[:, None]
        libraries = self.libraries * design.is_counted
        expected = fit_of_libraries(libraries, design.full).residuals * np.sqrt(libraries)
        is_judged = (expected.diagonal() > _LEAST_LEFT) & found.any(axis=0)
        if np.count_nonzero(is_judged) < 3:
            return self
        apart = _cosines(found[:, is_judged]) - _cosines(expected[:, is_judged])
        is_other = design.condition[is_judged, None] != design.condition[is_judged]
        chance = np.sum(apart**2 * is_other) / max(is_other.sum(), 1)
        df = np.ceil(expected.diagonal() / max(chance, 1 / len(found))).astype(np.int64)
        variances = moderate(1 / self.libraries, df * is_judged)[design.original]
        return self._replace(libraries=np.median(variances[is_judged]) / variances)

    def balanced(self, design: Design) -> Self:
        """Replicates count alike unless one is clearly noisier, as in Huber's (1964) estimator.

        Slight differences gain little, and upset a design's balance over batches that no sheet has.
        """
        libraries = self.libraries.copy()
        for condition in range(design.condition.max() + 1):
            own = np.flatnonzero((design.condition == condition) & design.is_counted)
            shares = np.minimum(_CLEARLY_NOISIER * libraries[own] / np.median(libraries[own]), 1)
            # So that their sum is still the precision of their mean.
            libraries[own] = shares * shares.sum() / np.sum(shares**2 / libraries[own])
        return self._replace(libraries=libraries[design.original] / np.median(libraries))


def tied_on_floor(values: Array, is_present: Array, groups: Array) -> Array:
    """Flag replicates that are all at the lowest value, as zero counts are. They show no noise."""
    flags = is_present & (values == np.fmin.reduce(values, axis=None))
    genes, member = np.flatnonzero(flags.any(axis=1)), indicators(groups)
    counts = flags[genes] @ member
    flags[genes] &= ((counts > 1) & (counts == is_present[genes] @ member))[:, groups]
    return flags


def _cosines(columns: Array) -> Array:
    units = columns / np.linalg.norm(columns, axis=0)
    return units.T @ units


def _slope_within_genes(expected: Array, residuals: Array) -> float:
    """How far the log variances that the trend leads one to expect hold within a gene, 0 to 1.

    In log ratios, noisy genes have extreme means, which makes a trend that no gene follows.
    """
    used = np.abs(residuals) > _ZERO
    centres = np.vecdot(expected, used) / np.maximum(used.sum(axis=1), 1)
    within = (expected - centres[:, None]) * used
    spreads = np.vecdot(within, within)
    logs = np.log(residuals**2 + ~used)
    logs -= logs.sum(axis=0) / np.maximum(used.sum(axis=0), 1)  # a noisy library is extreme too
    # A flat gene's levels differ only by its noise, so the genes that move most must decide.
    found = spreads @ np.vecdot(within, logs)
    return float(np.clip(found / (spreads @ spreads + _ZERO), 0, 1))
