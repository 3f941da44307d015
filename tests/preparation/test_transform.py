"""Normalisation, and setting aside genes that are not expressed."""

from dataclasses import replace

import numpy as np
import pytest

import gpulag
from gpulag.preparation.normalisation import size_factors
from gpulag.preparation.transform import prepare


def as_table(values, **changes):
    return replace(gpulag.Cube.from_array(values), is_table=True, **changes)


@pytest.fixture
def counts():
    """The same 300 genes, sequenced to depths of 1, 2, 4 and 2."""
    return np.arange(300.0)[:, None, None] * np.array([[1, 2], [4, 2]])


def test_counts_are_normalised_before_replicates_are_averaged(counts):
    prepared = prepare(as_table(counts, slots=np.array([0, 0, 1, 1]), times=("0",)), "auto", None)
    np.testing.assert_allclose(prepared.values[7], [[14], [14]])
    assert prepared.parameters == {"transform": "counts", "min_expression": 1}
    assert np.flatnonzero(~prepared.expressed).tolist() == [0]


def test_arrays_small_tables_and_other_data_are_left_alone(counts):
    for cube in (gpulag.Cube.from_array(counts), as_table(counts[:50]), as_table(counts - 1)):
        prepared = prepare(cube, "auto", None)
        assert prepared.values is cube.values
        assert prepared.expressed.all()


def test_low_abundances_are_set_aside_but_low_logs_are_not(counts):
    assert (~prepare(as_table(counts / 10), "auto", None).expressed).sum() == 3
    assert prepare(as_table(counts / 100), "auto", None).expressed.all()
    assert (~prepare(as_table(counts / 100), "auto", 0.1).expressed).sum() == 3


def test_log2():
    prepared = prepare(gpulag.Cube.from_array([[[-2, 0, 7, np.nan]]]), "log2", None)
    np.testing.assert_array_equal(prepared.values, [[[0, 0, 3, np.nan]]])


def test_size_factors_resist_outliers_empty_columns_and_sparsity(counts):
    columns = counts.reshape(300, 4)
    columns[5, 0], columns[:, 3] = 1e9, 0
    np.testing.assert_allclose(size_factors(columns)[0], [0.5, 1, 2, 1])
    np.testing.assert_allclose(size_factors(np.array([[2.0, 0], [0, 8]]))[0], [0.5, 2])
    with pytest.raises(gpulag.InputError, match="negative"):
        size_factors(-columns)


def test_one_failed_library_does_not_decide_the_others_depths():
    columns = np.full((1000, 4), 50.0)
    columns[:, 3], columns[0] = 0, [500, 50, 50, 1]
    factors, method = size_factors(columns)
    np.testing.assert_allclose(factors[:3], factors[1], rtol=0.01)
    assert "totals" in method


def on_log_scale(values):
    prepared = prepare(as_table(values), "auto", None, log_scale=True)
    return prepared.values, prepared.parameters["transform"], prepared.parameters["median_centred"]


@pytest.fixture
def intensities():
    """Log intensities, whose columns have offsets."""
    return np.random.default_rng(0).normal(8, 2, (301, 1, 1)) + np.array([[0, 0.5], [1, 3]])


def test_counts_and_abundances_become_logarithms(counts):
    values, *done = on_log_scale(counts)
    np.testing.assert_allclose(values[7], np.log2(15))
    assert done == ["counts", False]
    counts[:30] = 0
    values, *done = on_log_scale(counts / 7)
    np.testing.assert_allclose(values, np.log2(counts / 7 + 1))
    assert done == ["log2", False]


def test_intensities_are_centred_whether_logged_linear_or_less_a_background(intensities):
    for values, transform in (
        (intensities, "none"),
        (2**intensities, "log2"),
        (2**intensities - 60, "log2"),
    ):
        centred, *done = on_log_scale(values)
        assert done == [transform, True]
        assert np.ptp(np.median(centred, axis=0)) < 1e-12


def test_log_ratios_and_logged_abundances_are_left_alone_despite_a_stray_value(intensities):
    for values in (intensities - 9, np.maximum(intensities - 8, 0), 100 * (intensities - 9)):
        values[0, 0, 0] = 999
        assert on_log_scale(values)[1:] == ("none", False)


def test_a_few_genes_are_logged_but_never_normalised(intensities):
    assert on_log_scale(np.round(2 ** intensities[:60]))[1:] == ("log2", False)
    assert on_log_scale(intensities[:60])[1:] == ("none", False)
