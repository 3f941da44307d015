"""Standard errors of replicate means, from variances that borrow strength from each other."""

import numpy as np

from gpulag.stats.design import indicators
from gpulag.stats.linear_model import LinearModel
from gpulag.stats.means import mean_of_present
from gpulag.stats.moderation import moderate
from gpulag_backends import Array

_ZERO = 1e-12


def standard_errors(model: LinearModel, unscaled: Array) -> Array:
    """[gene, condition], from the variances that the means would have for a noise of 1.

    Beside the gene's variance, each has a factor for its own replicates' spread. That is moderated
    too, so it counts only as far as the data shows such differences.
    """
    fit, member = model.fit, indicators(model.terms.groups)
    df = np.maximum((model.weights > 0) @ member - 1, 0)
    # Effects take their degrees of freedom from all conditions.
    expected = (model.variances * fit.df / np.maximum(df.sum(axis=1), 1))[:, None] * df
    spreads = (model.weights * fit.residuals**2) @ member / np.where(expected > 0, expected, np.inf)
    spreads[spreads < _ZERO] = 0
    factors = moderate(spreads, np.where(expected > 0, df, 0).astype(np.int64))
    return np.sqrt(model.variances[:, None] * factors * unscaled)


def widen(means: Array, errors: Array, misfit: float) -> Array:
    """Add to each squared error the share `misfit` of its gene's variance."""
    counts = np.count_nonzero(np.isfinite(means), axis=1, keepdims=True)
    centred = means - mean_of_present(means, axis=1, keepdims=True)
    variances = np.nansum(centred * centred, axis=1, keepdims=True) / np.maximum(counts - 1, 1)
    return np.sqrt(errors * errors + misfit * variances)


def without_unknown_errors(means: Array, errors: Array) -> tuple[Array, int]:
    """Give each value an error above 0, and count those that needed one.

    An error of 0 becomes the gene's smallest, and a missing one its largest. A gene with no usable
    error gets the median of all.
    """
    unknown = ~(errors > 0)
    rows = np.flatnonzero(unknown.any(axis=1)) if unknown.any() else np.arange(0)
    if not len(rows):
        return errors, 0
    usable = ~unknown & np.isfinite(errors) & np.isfinite(means)
    typical = np.median(errors[usable], overwrite_input=True) if usable.any() else 1.0
    known = np.where(usable[rows], errors[rows], np.nan)
    stand_in = np.where(
        errors[rows] == 0,
        np.fmin.reduce(known, axis=1, keepdims=True),
        np.fmax.reduce(known, axis=1, keepdims=True),
    )
    mended = errors.copy()
    mended[rows] = np.where(unknown[rows], np.nan_to_num(stand_in, nan=typical), errors[rows])
    return mended, int(np.count_nonzero(unknown & np.isfinite(means)))
