"""Normalisation, and setting aside genes that are not expressed."""

from dataclasses import replace

import numpy as np
import pytest

import gpulag
from gpulag.transform import prepare, size_factors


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
