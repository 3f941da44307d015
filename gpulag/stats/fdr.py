"""False discovery rates."""

import numpy as np

from gpulag_backends import Array


def benjamini_hochberg(p_values: Array, n_tests: int | None = None) -> Array:
    """The q-values of Benjamini and Hochberg (1995). NaN is no test, and stays NaN.

    With `n_tests`, the tests that are not listed have a p-value of 1. SciPy's version takes
    neither that nor NaN, and loading it would double the time of a small run.
    """
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    raised = p_values[order] * (n_tests or len(order)) / np.arange(1, len(order) + 1)
    q_values = np.full(len(p_values), np.nan)
    q_values[order] = np.minimum(np.minimum.accumulate(raised[::-1])[::-1], 1)
    return q_values
