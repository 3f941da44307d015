"""The moderated F-tests."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gpulag.stats.change import f_tests

LIMMA = Path(__file__).parents[1] / "cases" / "limma"


@pytest.mark.parametrize("case", ["plain", "adjusted"])
def test_p_values_equal_limma_with_gaps_and_unequal_replicates(case):
    design, limma = (pd.read_csv(LIMMA / name, sep="\t") for name in ("design.tsv", "tests.tsv"))
    found = f_tests(
        limma.filter(regex=r"^c\d").to_numpy(),
        pd.factorize(design["sample"])[0],
        design.time.to_numpy(),
        {"batch": design.batch} if case == "adjusted" else None,
        weights=design.weight.to_numpy() if case == "adjusted" else np.ones(len(design)),
    )
    for name, p in found._asdict().items():
        np.testing.assert_allclose(p, limma[f"{case}.{name}"], rtol=1e-5)


def test_a_noisy_condition_with_few_replicates_is_no_change():
    rng, time = np.random.default_rng(0), np.repeat(np.arange(5), [2, 4, 4, 3, 1])
    columns = rng.normal(size=(20_000, 14)) * np.where(time == 0, 3, 1)
    p = f_tests(columns * rng.lognormal(0, 0.4, (20_000, 1)), 0 * time, time).change
    assert np.mean(p < 0.05) == pytest.approx(0.05, abs=0.01)
    assert np.mean(p < 0.001) < 0.002


def test_what_the_design_or_the_gaps_cannot_test_is_nan():
    columns, four = np.random.default_rng(0).normal(size=(50, 8)), np.arange(8) // 2
    over_time, between = f_tests(columns, 0 * four, four), f_tests(columns, four, 0 * four)
    assert np.isnan([over_time.differs, over_time.interaction, between.interaction]).all()
    np.testing.assert_array_equal([between.change, between.differs], [over_time.change] * 2)
    columns[0, :2], columns[1] = np.nan, np.nan
    tests = np.array(f_tests(columns, four // 2, four % 2))
    assert np.isnan(tests[:, :3]).T.tolist() == [[False] * 3 + [True], [True] * 4, [False] * 4]


def test_without_replicates_that_differ_there_are_no_tests():
    columns, time = np.random.default_rng(0).normal(size=(50, 4)), np.arange(4)
    assert f_tests(columns, 0 * time, time) is None
    assert f_tests(columns.repeat(2, axis=1), np.zeros(8, int), time.repeat(2)) is None
