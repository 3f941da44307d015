"""Standard errors of replicate means, from variances that borrow strength from each other."""

import numpy as np

from gpulag.stats.means import mean_of_present, sorted_replicates
from gpulag.stats.moderation import log_prior, moderate
from gpulag_backends import Array

# The trend is trusted in full until this much evidence within genes speaks against it.
_TRUST_IN_TREND = 5.0


def standard_errors(columns: Array, condition: Array, means: Array) -> Array | None:
    """[gene, condition], or None if no replicates differ. `condition` numbers each column.

    A variance is a trend in the mean, times a factor for the gene, one for the condition, and one
    for the cell. Each factor is moderated, so it counts as far as the data shows such differences.
    """
    counts, squares = np.empty(means.shape, dtype=np.int32), np.empty(means.shape)
    for cells, replicates in sorted_replicates(columns, condition):
        deviations = replicates - means[cells]
        counts[cells] = len(replicates) - np.isnan(deviations).sum(axis=0, dtype=np.int32)
        deviations *= deviations
        squares[cells] = np.fmax(deviations, 0, out=deviations).sum(axis=0)
    df = np.maximum(counts - 1, 0)
    if not (squares > 0).any():
        return None
    variances = squares / np.maximum(df, 1)
    levels = mean_of_present(means, axis=1)

    expected = _trend_within_genes(variances, df, means)
    for axis, covariate in ((1, levels), (0, None)):
        pooled_df = df.sum(axis=axis)
        pooled = (squares / expected).sum(axis=axis) / np.maximum(pooled_df, 1)
        expected *= np.expand_dims(moderate(pooled, pooled_df, covariate), axis)
    variances /= expected
    expected *= moderate(variances, df)
    expected /= np.maximum(counts, 1)
    return np.sqrt(expected, out=expected)


def _trend_within_genes(variances: Array, df: Array, means: Array) -> Array:
    """The trend of variance with the mean, as far as it holds between the cells of one gene.

    Noisy genes have extreme means, which bends the plain trend where no cell is noisier for it.
    """
    used = variances > 0
    trend, _ = log_prior(variances, df, means)
    centres = np.einsum("gc,gc->g", trend, used) / np.maximum(used.sum(axis=1), 1)
    within = trend - centres[:, None]
    within *= used
    logs = np.log(variances + ~used)
    slope = (np.vdot(within, logs) + _TRUST_IN_TREND) / (np.vdot(within, within) + _TRUST_IN_TREND)
    return np.exp(np.clip(slope, 0, 1) * trend)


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
