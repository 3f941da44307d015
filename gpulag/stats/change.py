"""Whether a gene changes, by moderated F-tests between nested linear models (Smyth 2004)."""

from typing import NamedTuple

import numpy as np

from gpulag.stats.linear_model import LinearModel
from gpulag.stats.shared_shapes import centre, relative_weights
from gpulag_backends import Array


class ChangeTests(NamedTuple):
    """A p-value for each gene: NaN where the design, or the gene's gaps, leave nothing to test."""

    overall: Array
    """Any difference between conditions."""
    change: Array
    """Over time in some sample or, with one time, between the samples."""
    differs: Array
    """Between samples, in level or course."""
    interaction: Array
    """Between samples, in course alone."""


def f_tests(model: LinearModel) -> ChangeTests:
    design, overall = model.design, model.test_against(model.design.without("overall"))
    untested = np.full(len(overall), np.nan)
    if len(set(design.sample) - {design.control}) == 1:
        return ChangeTests(overall, overall, untested, untested)
    if not np.ptp(design.time):
        return ChangeTests(overall, overall, overall, untested)
    others = (model.test_against(design.without(name)) for name in ChangeTests._fields[1:])
    return ChangeTests(overall, *others)


def chi_squared_test(means: Array, errors: Array) -> Array:
    """The p-value of a flat line through `means[gene, condition]`, whose errors are known."""
    from scipy.special import chdtrc

    smallest = np.nanmin(np.where(np.isfinite(means), errors, np.inf), axis=1)
    weights = relative_weights(means, errors, smallest[:, None])
    with np.errstate(over="ignore"):
        squares = np.vecdot(weights, (centre(means, weights) / smallest[:, None]) ** 2)
    return chdtrc(np.maximum(np.count_nonzero(weights, axis=1) - 1, 1), squares)
