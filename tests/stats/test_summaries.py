"""False discovery rates, means with gaps, and the sign convention."""

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from gpulag.stats.fdr import benjamini_hochberg
from gpulag.stats.fit import majority_sign
from gpulag.stats.means import mean_of_present, replicate_means


def test_q_values_equal_scipys_also_with_gaps_and_unlisted_tests():
    p_values = np.random.default_rng(0).random(200).round(2) ** 3
    expected = false_discovery_control(p_values)
    np.testing.assert_allclose(benjamini_hochberg(np.r_[np.nan, p_values]), np.r_[np.nan, expected])
    padded = false_discovery_control(np.r_[p_values, np.ones(300)])
    np.testing.assert_allclose(benjamini_hochberg(p_values, 500), padded[:200])


def test_a_mean_skips_gaps_and_is_missing_where_all_are():
    values = np.array([[1, 2, 6], [1, np.nan, 3], [np.nan] * 3])
    np.testing.assert_array_equal(mean_of_present(values, axis=1), [3, 2, np.nan])


def test_most_members_get_a_positive_scale():
    scales, cluster = np.array([-1, -1, 9, 1, -1.0]), np.array([0, 0, 0, 1, 1])
    assert majority_sign(scales, cluster, 3).tolist() == [-1, 1, 1]


def test_replicate_means_skip_gaps_and_ignore_the_order_of_columns():
    rng = np.random.default_rng(0)
    condition = rng.permutation(np.repeat([0, 1, 2, 4, 5], [1, 3, 3, 6, 9]))
    columns = np.where(rng.random((9000, 22)) < 0.3, np.nan, rng.normal(size=(9000, 22)))
    means = replicate_means(columns, condition, 6)
    expected = pd.DataFrame(columns.T).groupby(condition).mean().reindex(range(6)).T
    np.testing.assert_allclose(means, expected, atol=1e-14)
    np.testing.assert_array_equal(replicate_means(columns[:, ::-1], condition[::-1], 6), means)
