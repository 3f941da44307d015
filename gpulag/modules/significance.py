"""From scores to p-values: of each gene against surrogates, and of a module as a whole."""

import math

import numpy as np

from gpulag.stats.fdr import benjamini_hochberg
from gpulag_backends import Array

# The highest null scores, whose exponential decay is continued beyond them.
_TAIL = 30
# The chance that the last gene admitted is false may be this many times the false discovery rate.
_LOCAL_RATE = 10
_BIN_EDGES = np.r_[0:12:0.5, 12:42:2]
_MEAN_SURPRISES = (4, 5.5, 7.5, 10, 14, 20, 35)
_SHAPES = (2, 6, 16)
_SHARES_TRIED = 12


def log_p_values(scores: Array, null: Array) -> Array:
    """The log of the share of `null` scores that are at least as high."""
    ordered = np.sort(null.astype(np.float64))
    logs, order = np.empty(len(scores)), np.argsort(scores)  # searching in order is much faster
    logs[order] = np.log(1 - np.searchsorted(ordered, scores[order]) / (len(null) + 1))
    if len(null) > _TAIL and np.isfinite(edge := ordered[-_TAIL - 1]):
        # No tail is taken to be lighter than that of independent normal values.
        decay = max(1.0, np.mean(ordered[-_TAIL:] - edge))
        beyond = scores > edge
        logs[beyond] = np.log((_TAIL + 1) / (len(null) + 1)) - (scores[beyond] - edge) / decay
    return logs


def admit(log_p: Array, fdr: float) -> tuple[Array, Array]:
    """The genes that pass, best first, and their q-values (Benjamini and Hochberg 1995).

    Where members stand well clear of the rest, the allowance for false ones is not used up.
    """
    hopeful = np.flatnonzero(log_p <= np.log(fdr))
    order = hopeful[np.argsort(log_p[hopeful], kind="stable")]
    false, ranks = len(log_p) * np.exp(log_p[order]), np.arange(1, len(order) + 1)
    q_values = benjamini_hochberg(np.exp(log_p[order]), len(log_p))
    worth = np.where(q_values <= fdr, ranks - false / min(1, _LOCAL_RATE * fdr), -1)
    count = int(np.argmax(np.r_[0, worth]))
    return order[:count], q_values[:count]


def log_likelihood_ratio(log_p: Array) -> float:
    """Of "some genes have small p-values" against "all are uniform", averaged over a grid.

    For a template that is fixed in advance, it passes log(1 / alpha) with a chance below alpha.
    """
    counts = np.histogram(-log_p, np.r_[_BIN_EDGES, np.inf])[0]
    null = -np.diff(np.r_[np.exp(-_BIN_EDGES), 0])
    members = np.array([_gamma_bins(mean, shape) for mean in _MEAN_SURPRISES for shape in _SHAPES])
    shares = np.geomspace(min(0.5, 5 / len(log_p)), 0.95, _SHARES_TRIED)[:, None, None]
    logs = np.log(1 - shares + shares * members / null) @ counts
    return float(np.logaddexp.reduce(logs.ravel()) - np.log(logs.size))


def log_templates(shape: tuple[int, int], within: tuple[int, int], correlations: Array) -> float:
    """The log of the number of templates of this `shape` that such members could tell apart."""
    (n_samples, length), (all_samples, all_times) = shape, within
    precision = np.sum(correlations**2) / np.mean(1 - correlations**2)
    patterns = (n_samples * (length - 1) - 1) / 2 * math.log1p(min(precision, 1e6))
    places = math.comb(all_samples, n_samples) * all_samples * all_times * (all_times - length + 1)
    return float(patterns + math.log(places))


def _gamma_bins(mean: float, shape: int) -> Array:
    rate = _BIN_EDGES * shape / mean
    above = np.exp(-rate) * sum(rate**term / math.factorial(term) for term in range(shape))
    return -np.diff(np.r_[above, 0])
