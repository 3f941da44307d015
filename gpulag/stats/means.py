"""Averages of data with gaps."""

import numpy as np

from gpulag_backends import Array


def mean_of_present(values: Array, axis: int, *, keepdims: bool = False) -> Array:
    """The mean of the values that are not NaN. Where there are none it is NaN, with no warning."""
    present = ~np.isnan(values)
    if present.all():
        return values.mean(axis=axis, keepdims=keepdims)
    counts = np.count_nonzero(present, axis=axis, keepdims=keepdims)
    sums = np.where(present, values, 0).sum(axis=axis, keepdims=keepdims)
    return sums / np.where(counts > 0, counts, np.nan)
