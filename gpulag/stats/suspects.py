"""Libraries that look swapped or wrong, and the condition that each resembles."""

from typing import NamedTuple

import numpy as np

from gpulag.stats.design import Design
from gpulag.stats.linear_model import LinearModel
from gpulag.stats.means import mean_of_present
from gpulag.stats.mixture import representative
from gpulag.stats.weights import Weights, tied_on_floor
from gpulag_backends import Array, NumpyBackend

# A swap shows only in the genes that change, so those that vary most are judged on their own.
_TELLING_GENES, _FEWEST_GENES = 500, 20
_VALUES_FITTED, _GENES_FITTED = 2_000_000, (200, 2000)
# A library is suspect if its variance is this many times the usual one: in all genes, in the
# telling ones, or in those if it also resembles another condition.
_ODD_OVERALL, _ODD_IN_TELLING, _ODD_IF_LIKE_ANOTHER = 5, 10, 4
# The ratio of two variances that counts as a clear difference.
_CLEARLY = 2
# Of the distance between the quartiles.
_SPREADS_OUT = 2.5
# A correlation.
_ALIKE = 0.5


class Suspect(NamedTuple):
    library: int
    resembles: int | None
    """A library of the other condition that it is like, if there is one."""


def weigh_libraries(
    values: Array, design: Design, log_depths: Array | float = 0.0
) -> tuple[Weights, list[Suspect]]:
    """A wrong library is left out, since no one weight suits the genes that it spoils and the rest.

    Of two replicates that disagree, either may be at fault, so both stay with a low weight.
    """
    some, condition = enough_genes(values, design), design.condition
    some[tied_on_floor(some, ~np.isnan(some), condition)] = np.nan
    weights = Weights(np.ones(len(condition)), log_depths).with_trend(some, design)
    weights = weights.with_quality(some, design)
    model = LinearModel.of(NumpyBackend.open(1), _most_varied(values, weights), design, weights)
    if len(values) < _FEWEST_GENES or not model.has_errors:
        return weights.balanced(design), []
    distances = _distances(model, weights)
    own = distances[np.arange(len(condition)), condition]
    usual, nearest = np.median(own[own > 0]), distances.min(axis=1)
    oddness = own / usual
    is_like_another = (_CLEARLY * nearest < own) & (nearest < _ODD_IF_LIKE_ANOTHER * usual)
    is_wrong = oddness > np.where(is_like_another, _ODD_IF_LIKE_ANOTHER, _ODD_IN_TELLING)
    # A subject that goes its own way is evidence of how subjects differ, and must count in full.
    looks_swapped = is_wrong & is_like_another
    is_subjects = _is_own_way(model, looks_swapped)
    weights = weights._replace(libraries=np.maximum(weights.libraries, is_subjects))
    is_odd = is_wrong | ((1 / weights.libraries > _ODD_OVERALL) & (own > 0))

    # A condition may be noisy throughout, which is no fault of one library.
    variances, least = np.maximum(oddness, 1 / weights.libraries), np.full(len(condition), np.inf)
    np.minimum.at(least, condition[own > 0], variances[own > 0])
    # Nor is any library at fault if many differ as widely.
    logs = np.log(oddness[own > 0])
    spread = np.diff(np.quantile(logs, [0.25, 0.75]))
    is_odd &= np.log(variances) > np.median(logs) + _SPREADS_OUT * spread
    if design.subject is not None:  # a subject's arms are swapped at all times or none
        is_odd |= looks_swapped & np.isin(design.subject, design.subject[is_odd & looks_swapped])
    is_pair = np.bincount(condition, own > 0)[condition] == 2
    named = np.flatnonzero(
        is_odd & ~is_subjects & (is_pair | (variances > _CLEARLY * least[condition]))
    )
    libraries = weights.tempered(some, design).balanced(design).libraries
    doubted = np.where(is_like_another, 1 / variances, weights.libraries)
    libraries[named] = np.where(is_wrong & ~is_pair, 0, doubted)[named]
    like = np.unique(condition, return_index=True)[1][distances.argmin(axis=1)].tolist()
    # The good one of a pair is also far from its own condition, and as near to any that is alike.
    is_like_another &= ~is_pair | (_CLEARLY * nearest < np.median(distances, axis=1))
    suspects = [Suspect(at, like[at] if is_like_another[at] else None) for at in named.tolist()]
    return weights._replace(libraries=libraries[design.original]), suspects


def enough_genes(values: Array, design: Design) -> Array:
    """To judge the libraries by. They are fewer where many subjects make each fit costly."""
    count = np.clip(_VALUES_FITTED // (1 + design.nuisance.size), *_GENES_FITTED)
    return values[representative(mean_of_present(values, axis=1), count)]


def _most_varied(values: Array, weights: Weights) -> Array:
    """For the noise at their level, whatever the labels."""
    means = mean_of_present(values, axis=1, keepdims=True)
    variances = mean_of_present((values - means) ** 2, axis=1) / weights.trend(means[:, 0])
    return values[np.argsort(-variances)[:_TELLING_GENES]]


def _is_own_way(model: LinearModel, looks_swapped: Array) -> Array:
    """For each library, whether another of its subject strays alike, and none looks swapped."""
    subject, residuals = model.design.subject, model.fit.residuals
    if subject is None:
        return np.zeros(residuals.shape[1], dtype=bool)
    units = residuals / np.maximum(np.linalg.norm(residuals, axis=0), 1e-300)
    is_kin = (subject[:, None] == subject) & ~np.eye(len(subject), dtype=bool)
    is_shared = ((units.T @ units > _ALIKE) & is_kin).any(axis=1)[model.design.original]
    return is_shared & ~np.isin(subject, subject[looks_swapped])


def _distances(model: LinearModel, weights: Weights) -> Array:
    """[library, condition]: mean squares. Its own is without it, and 0 if it has no replicate."""
    fit, condition = model.fit, model.design.condition
    levels = np.nan_to_num(model.levels)[:, None]
    trend, squares = weights.trend(levels), fit.residuals**2
    variances = trend * np.median(squares.mean(axis=1, keepdims=True) / trend)
    # So that one wild value cannot condemn its library.
    variances = np.maximum(variances, 2 * squares.max(axis=1, keepdims=True) / len(squares))
    precision = (model.weights > 0) / np.where(variances > 0, variances, np.inf)
    values = np.nan_to_num(fit.adjusted(model.values, model.terms) - levels)
    is_known = 1.0 * (fit.totals > 0)
    means = (fit.means - levels) * is_known
    squares = (precision * values**2).T @ is_known + precision.T @ means**2
    squares -= 2 * (precision * values).T @ means
    counts = (precision > 0).T @ is_known
    distances = np.where(counts > 0, squares / np.maximum(counts, 1), np.inf)
    totals = fit.totals[:, condition]
    others = totals - model.weights
    precision *= others > 1e-9 * totals
    apart = fit.residuals * totals / np.where(precision > 0, others, 1)
    own = np.sum(precision * apart**2, axis=0) / np.maximum(np.count_nonzero(precision, axis=0), 1)
    distances[np.arange(len(condition)), condition] = own
    return distances
