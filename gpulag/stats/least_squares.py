"""One weighted least-squares fit for each gene, all at once."""

from typing import NamedTuple

import numpy as np

from gpulag.limits import require_memory
from gpulag.stats.design import Terms, indicators
from gpulag_backends import Array, Backend, NumpyBackend

RIDGE = 1e-7
"""Keeps a fit solvable whatever its gaps. What they leave unknown gets a huge variance."""
UNKNOWN = 1e4
"""A variance above this, in units of one library's, is of something that the data leaves open."""
_ROUNDING = 1e-12


class Fit(NamedTuple):
    means: Array
    """[gene, group], with the effects at their average."""
    effects: Array
    """[gene, effect]"""
    totals: Array
    """[gene, group]: the sum of its weights."""
    average: Array
    """[gene, effect]: the weighted mean of each column."""
    imbalance: Array
    """[gene, group, effect]: how far the group's mean of each column lies from the overall one."""
    inverse: Array
    """[gene, effect, effect]: the effects' covariance, for a noise of variance 1."""
    residuals: Array
    """[gene, library], and 0 in a gap."""
    squares: Array
    """[gene]: their weighted sum of squares."""
    df: Array

    def adjusted(self, values: Array, terms: Terms) -> Array:
        """[gene, library], with the effects at their average."""
        at_average = np.vecdot(self.effects, self.average)[:, None]
        return values - self.effects @ terms.columns.T + at_average

    def leverages(self, weights: Array, terms: Terms) -> Array:
        """[gene, library]: the share of a value in its own fitted value."""
        within = terms.columns - self.average[:, None] - self.imbalance[:, terms.groups]
        of_group = 1 / (self.totals[:, terms.groups] + RIDGE)
        return weights * (of_group + np.vecdot(within @ self.inverse, within))


def least_squares(backend: Backend, values: Array, weights: Array, terms: Terms) -> Fit:
    """Fit `values[gene, library]`, in which a gap has a weight of 0. All arrays are the host's."""
    n_effects = terms.columns.shape[1]
    n_bytes = 16 * len(values) * n_effects * (n_effects + terms.groups.max())
    require_memory(f"a fit of {n_effects:,} subjects and effects", n_bytes, "genes or subjects")
    member = backend.to_device(indicators(terms.groups))
    columns = backend.to_device(terms.columns)

    def fit_tile(genes: slice) -> list[Array]:
        tile = backend.to_device(values[genes]), backend.to_device(weights[genes])
        return [backend.to_host(each) for each in _fit(backend, *tile, member, columns)]

    tiles = backend.tiles(len(values), 4 * len(terms.groups) * (2 + terms.columns.shape[1]))
    return Fit(*map(np.concatenate, zip(*backend.map_tiles(fit_tile, tiles), strict=True)))


def _fit(backend: Backend, values: Array, weights: Array, member: Array, columns: Array) -> Fit:
    """The groups are projected out first, which leaves equations only for the few effects."""
    xp, (n_genes, n_libraries), n_effects = backend.xp, values.shape, columns.shape[1]
    is_present = weights > 0
    present = xp.astype(is_present, xp.float64)
    values = xp.where(is_present, values, xp.zeros_like(values))
    totals = weights @ member
    total = xp.maximum(xp.sum(totals, axis=1, keepdims=True), RIDGE)
    level = xp.vecdot(weights, values)[:, None] / total
    size = xp.vecdot(weights, values * values)
    values = values - level
    divisors = xp.where(totals > 0, totals, xp.ones_like(totals))
    means = (weights * values) @ member / divisors
    residuals = values - means @ member.T
    df = xp.sum(present, axis=1) - xp.sum(xp.astype(totals > 0, xp.float64), axis=1)
    effects = xp.zeros((n_genes, n_effects), dtype=xp.float64, device=backend.device)
    imbalance = means[:, :, None] * effects[:, None, :]
    inverse = effects[:, :, None] * effects[:, None, :]
    average = effects
    if n_effects:
        average = weights @ columns / total
        weighted = xp.reshape(weights[:, None, :] * columns.T, (-1, n_libraries))
        averages = xp.reshape(weighted @ member, (n_genes, n_effects, -1)) / divisors[:, None, :]
        spread = xp.reshape(averages, (n_genes * n_effects, -1)) @ member.T
        within = columns.T - xp.reshape(spread, (n_genes, n_effects, n_libraries))
        weighted = within * weights[:, None, :]
        ridge = RIDGE * xp.eye(n_effects, dtype=xp.float64, device=backend.device)
        inverse = xp.linalg.inv(weighted @ within.mT + ridge)
        effects = (inverse @ (weighted @ residuals[:, :, None]))[:, :, 0]
        residuals = residuals - (effects[:, None, :] @ within)[:, 0, :]
        imbalance = averages.mT - average[:, None, :]
        means = means - (imbalance @ effects[:, :, None])[:, :, 0]
        df = df - xp.round(n_effects - xp.sum(inverse * ridge, axis=(1, 2)))
    residuals = residuals * present
    squares = xp.vecdot(weights * residuals, residuals)
    is_noise = squares > _ROUNDING * (xp.vecdot(weights, values * values) + _ROUNDING * size)
    squares = xp.where(is_noise & (df > 0), squares, xp.zeros_like(squares))
    df = xp.astype(df, xp.int64)
    return Fit(means + level, effects, totals, average, imbalance, inverse, residuals, squares, df)


def fit_of_libraries(weights: Array, terms: Terms) -> Fit:
    """Each "gene" is one library's noise alone, which shows where a fit puts that noise."""
    noise = np.diag(np.where(weights > 0, weights, np.inf) ** -0.5)
    return least_squares(NumpyBackend.open(1), noise, np.tile(weights, (len(noise), 1)), terms)


def comparable_means(fit: Fit) -> tuple[Array, Array]:
    """The groups' means, and their variances for a noise of 1.

    Gaps can cut some groups off from the rest, with effects that they alone have. Those are NaN.
    """
    is_known = fit.totals > 0
    variances = 1 / np.where(is_known, fit.totals, 1)
    if fit.effects.shape[1]:
        solved = fit.imbalance @ fit.inverse
        # What is left of an imbalance along the directions that the data leaves open.
        drift = RIDGE * solved
        sizes = np.where(is_known, np.vecdot(drift, drift), np.inf)
        apart = drift - drift[np.arange(len(drift)), sizes.argmin(axis=1), None]
        is_known &= np.vecdot(apart, apart) < 1 / UNKNOWN
        settled = fit.imbalance - drift
        variances += np.vecdot(settled @ fit.inverse, settled)
    return np.where(is_known, fit.means, np.nan), variances
