"""Libraries that look swapped or wrong, and the condition that each resembles."""

from typing import NamedTuple

import numpy as np

from gpulag.stats.design import Design
from gpulag.stats.linear_model import LinearModel
from gpulag.stats.means import mean_of_present
from gpulag.stats.moderation import fit_prior
from gpulag.stats.weights import Weights
from gpulag_backends import Array, NumpyBackend

# A swap shows only in the genes that change, so those that vary most are judged on their own.
_TELLING_GENES = 500
# Weights below which a library is named: by all genes, and by those that vary most.
_LOW_OVERALL, _LOW_IN_TELLING = 0.2, 0.1
_CLEARLY = 2
"""The ratio of two weights or squared distances that counts as a clear difference."""


class Suspect(NamedTuple):
    library: int
    resembles: int | None
    """A library of the other condition that it is like, if there is one."""


def find_suspects(values: Array, design: Design, weights: Weights) -> tuple[list[Suspect], Weights]:
    """They get the lower of their two weights, since a swap does its harm where genes change."""
    condition = design.condition
    sizes = np.bincount(condition, design.is_counted)[condition]
    if sizes.max() < 2 or not len(values := _most_varied(values)):
        return [], weights
    telling = weights.with_quality(values, design).libraries
    lower = np.minimum(weights.libraries, telling)
    best = np.zeros(condition.max() + 1)
    np.maximum.at(best, condition, lower)
    # A condition may be noisy throughout. But of two replicates, one bad one spoils both weights.
    stands_out = (sizes == 2) | (_CLEARLY * lower < best[condition])
    is_low = (weights.libraries < _LOW_OVERALL) | (telling < _LOW_IN_TELLING)
    named = np.flatnonzero(is_low & stands_out & design.is_counted)
    if not len(named):
        return [], weights
    libraries = weights.libraries.copy()
    libraries[named] = lower[named]
    model = LinearModel.of(
        NumpyBackend.open(1), values, design, weights._replace(libraries=libraries[design.original])
    )
    suspects = [Suspect(at, _resembles(model, at)) for at in named.tolist()]
    return suspects, weights._replace(libraries=libraries[design.original])


def _most_varied(values: Array) -> Array:
    """For their level, whatever the labels."""
    means = mean_of_present(values, axis=1)
    df = np.maximum(np.count_nonzero(~np.isnan(values), axis=1) - 1, 0)
    variances = np.nansum((values - means[:, None]) ** 2, axis=1) / np.maximum(df, 1)
    if not variances.any():
        return values[:0]
    order = np.argsort(fit_prior(variances, df, means).variance / (variances + 1e-300))
    return values[order[:_TELLING_GENES]]


def _resembles(model: LinearModel, library: int) -> int | None:
    fit, condition = model.fit, model.design.condition
    own, weights = condition[library], model.weights[:, library]
    others = fit.totals[:, own] - weights
    genes = (weights > 0) & (others > 1e-9 * weights) & (fit.totals > 0).all(axis=1)
    if not genes.any():
        return None
    residuals = fit.residuals[genes, library]
    apart = (fit.means[genes, own] + residuals)[:, None] - fit.means[genes]
    apart[:, own] = residuals * fit.totals[genes, own] / others[genes]  # from its replicates alone
    distances = (1 / model.prior.variance[genes]) @ apart**2
    nearest = distances.argmin()
    if _CLEARLY * distances[nearest] > distances[own]:
        return None
    return int(np.argmax(condition == nearest))
