"""Variances that borrow strength from each other."""

import numpy as np
import pytest

from gpulag.stats.moderation import fit_prior, moderate


def test_the_prior_is_recovered_with_unequal_replicates_and_a_trend():
    rng = np.random.default_rng(0)
    df, level = rng.integers(0, 5, 100_000), rng.uniform(0, 3, 100_000)
    truth = np.exp(-level) * 6 / rng.chisquare(6, len(df))
    variances = truth * rng.chisquare(np.maximum(df, 1)) / np.maximum(df, 1)
    variances[df == 0], variances[:100] = np.nan, 0
    prior = fit_prior(variances, df, level)
    assert prior.df == pytest.approx(6, rel=0.1)
    np.testing.assert_allclose(prior.variance, np.exp(-level), rtol=0.06)
    posterior = moderate(variances, df, level)
    np.testing.assert_array_equal(posterior[df == 0], prior.variance[df == 0])
    assert (posterior > 0).all()
