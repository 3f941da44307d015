"""From scores to p-values: of each gene against surrogates, and of a module as a whole."""

import math
from functools import cache
from typing import Any

import numpy as np

from gpulag.modules import tuning
from gpulag_backends import Array

N_BINS = 512
"""Null scores are counted in bins, which widen in proportion for large scores."""
_BINS_PER_UNIT, _BIN_OF_ZERO, _EVEN_SCORES = 64, 32, 4
_EDGES = _EVEN_SCORES * np.sinh((np.arange(N_BINS) - _BIN_OF_ZERO) / _BINS_PER_UNIT)
# Members' -log p is modelled by gamma distributions with these means and shapes, on these bins.
_SURPRISE_EDGES = np.r_[0:12:0.5, 12:42:2]
_MEAN_SURPRISES = (2.5, 4, 5.5, 7.5, 10, 14, 20, 35)
_SHAPES = (2, 6, 16)
_SHARES_TRIED = 12


def bin_of(xp: Any, scores: Array) -> Array:
    """With the place within the bin as its fraction."""
    place = xp.asinh(scores / _EVEN_SCORES) * _BINS_PER_UNIT + _BIN_OF_ZERO
    return xp.minimum(xp.maximum(place, 0.0), N_BINS - 1.0)


def log_p_values(scores: Array, counts: Array) -> Array:
    """The log of the share of the null scores, `counts[bin]`, that are at least as high."""
    above = np.cumsum(counts[::-1])[::-1]
    logs = np.log((above + 1) / (above[0] + 1))
    last = max(int(np.count_nonzero(above >= tuning.TAIL)) - 1, 0)
    # Beyond the last bin with enough scores the tail is exponential, and no lighter than that of
    # independent normal values.
    excess = counts[last:] @ (_EDGES[last:] - _EDGES[last]) / max(above[last], 1)
    logs[last:] = logs[last] - (_EDGES[last:] - _EDGES[last]) / max(1.0, excess)
    place = bin_of(np, scores)
    low = np.minimum(place.astype(np.int64), N_BINS - 2)
    return logs[low] + (place - low) * np.diff(logs)[low]


def admit(log_p: Array, fdr: float) -> tuple[Array, Array]:
    """The genes that pass, best first, and their q-values (Benjamini and Hochberg 1995).

    Where members stand well clear of the rest, the allowance for false ones is not used up.
    """
    hopeful = np.flatnonzero(log_p <= np.log(fdr))
    order = hopeful[np.argsort(log_p[hopeful], kind="stable")]
    false, ranks = len(log_p) * np.exp(log_p[order]), np.arange(1, len(order) + 1)
    q_values = np.minimum.accumulate((false / ranks)[::-1])[::-1]
    worth = np.where(q_values <= fdr, ranks - false / min(1, tuning.LOCAL_RATE * fdr), -1)
    count = int(np.argmax(np.r_[0, worth]))
    return order[:count], q_values[:count]


def log_likelihood_ratio(log_p: Array) -> float:
    """Of "some genes have small p-values" against "all are uniform", averaged over a grid.

    For a template that is fixed in advance, it passes log(1 / alpha) with a chance below alpha.
    """
    counts = np.histogram(-log_p, np.r_[_SURPRISE_EDGES, np.inf])[0]
    shares = np.geomspace(min(0.5, 5 / len(log_p)), 0.95, _SHARES_TRIED)[:, None, None]
    logs = np.log(1 - shares + shares * _member_odds()) @ counts
    return float(np.logaddexp.reduce(logs.ravel()) - np.log(logs.size))


def log_templates(free_values: float, places: float, correlations: Array) -> float:
    """The log of the number of templates that members with these `correlations` could tell apart.

    `places` counts the sets of samples and times that the search could have chosen.
    """
    precision = np.sum(correlations**2) / max(np.mean(1 - correlations**2), 1e-6)
    return float(max(free_values - 1, 0) / 2 * math.log1p(min(precision, 1e6)) + math.log(places))


@cache
def _member_odds() -> Array:
    def in_bins(mean: float, shape: int) -> Array:
        rate = _SURPRISE_EDGES * shape / mean
        above = np.exp(-rate) * sum(rate**term / math.factorial(term) for term in range(shape))
        return -np.diff(np.r_[above, 0])

    return np.array(
        [in_bins(mean, shape) for mean in _MEAN_SURPRISES for shape in _SHAPES]
    ) / in_bins(1, 1)
