"""From replicates to standard errors: moderation, and the removal of array and dye effects."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpulag
from gpulag.stats.moderation import fit_prior, moderate
from gpulag.stats.nuisance import _fit, _indicators, adjust
from gpulag.stats.replicates import standard_errors
from support.designs import loop_design


def test_moderated_variances_equal_limma():
    limma = pd.read_csv(Path(__file__).parents[1] / "cases/limma/variances.tsv", sep="\t")
    variances, df, means = (limma[name].to_numpy() for name in ("var", "df", "mean"))
    np.testing.assert_allclose(moderate(variances, df), limma.post, rtol=1e-9)
    np.testing.assert_allclose(moderate(variances, df, means), limma.post_trend, rtol=1e-9)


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


def errors_of(columns, condition):
    table = pd.DataFrame(columns.T)
    return standard_errors(columns, condition, table.groupby(condition).mean().to_numpy().T)


def test_equal_noise_gives_errors_that_depend_only_on_the_replicate_count():
    condition = np.repeat(np.arange(4), [1, 2, 3, 4])
    columns = np.random.default_rng(0).normal(0, 2, (5000, 10))
    columns[0, 1:3], columns[1, 6:] = 1.5, [np.nan, np.nan, np.nan, 1]
    expected = np.tile(2 / np.sqrt([1, 2, 3, 4]), (5000, 1))
    expected[1, 3] = 2
    np.testing.assert_allclose(errors_of(columns, condition), expected, rtol=0.15)


@pytest.mark.parametrize("shape", [(2000, 1), (1, 8), (2000, 8)])
def test_errors_follow_noise_that_differs_by_gene_condition_or_cell(shape):
    rng, condition = np.random.default_rng(0), np.repeat(np.arange(8), 3)
    deviations = np.broadcast_to(rng.lognormal(0, 0.7, shape), (2000, 8))
    columns = rng.normal(0, deviations[:, condition])
    raw = columns.reshape(2000, 8, 3).std(axis=2, ddof=1)
    ours, plain = (
        np.log(each / deviations) for each in (errors_of(columns, condition) * 3**0.5, raw)
    )
    assert np.mean(ours**2) < (0.6 if shape == (2000, 8) else 0.1) * np.mean(plain**2)


def test_identical_replicates_give_no_errors():
    assert errors_of(np.arange(12.0).reshape(4, 3).repeat(2, axis=1), np.arange(6) // 2) is None


def test_adjustment_equals_a_least_squares_fit_of_each_gene():
    rng, (condition, factors) = np.random.default_rng(0), loop_design()
    columns = rng.normal(size=(60, 24)) + 1e6
    columns[rng.random(columns.shape) < 0.15] = np.nan
    member = np.arange(4)[:, None] == condition
    levels = _indicators(member, factors)
    means, unit_variances, squares, df, _ = _fit(columns, member, levels)
    for gene, values in enumerate(columns):
        seen = ~np.isnan(values)
        design = np.c_[member.T[seen], levels[seen] - levels[seen].mean(axis=0)]
        solver = np.linalg.pinv(design, rcond=1e-10)
        fitted = solver @ (values[seen] - 1e6)
        np.testing.assert_allclose(means[gene] - 1e6, fitted[:4], atol=1e-8)
        np.testing.assert_allclose(unit_variances[gene], (solver @ solver.T).diagonal()[:4])
        assert squares[gene] == pytest.approx(np.sum((values[seen] - 1e6 - design @ fitted) ** 2))
        assert df[gene] == seen.sum() - np.linalg.matrix_rank(design)


def test_planted_effects_are_removed_and_the_errors_are_true():
    rng, (condition, factors) = np.random.default_rng(0), loop_design()
    truth = rng.normal(size=(3000, 4))
    effects = rng.normal(0, 5, (3000, 12)).repeat(2, axis=1) + np.tile(
        rng.normal(0, 5, (3000, 2)), 12
    )
    means, errors = adjust(
        truth[:, condition] + effects + rng.normal(0, 0.1, (3000, 24)), condition, factors
    )
    wrong = means - truth - effects.mean(axis=1, keepdims=True)
    assert np.std(wrong / errors) == pytest.approx(1, abs=0.05)
    assert errors.max() < 0.1


def test_a_condition_that_gaps_cut_off_is_missing_for_that_gene():
    condition, batch = np.array([0, 1, 2, 3, 3, 0, 1, 2, 3]), list("aaabbaaaa")
    columns = np.random.default_rng(0).normal(size=(3, 9))
    columns[0, 8], columns[2] = np.nan, np.nan
    missing = np.isnan(adjust(columns, condition, {"batch": batch}).means)
    assert missing.tolist() == [[False, False, False, True], [False] * 4, [True] * 4]


@pytest.mark.parametrize(
    ("factors", "message"),
    [
        ({"fine": "xyxyxy", "batch": "aaaabb"}, "^'batch' is confounded"),
        ({"rin": "123456"}, "^'rin' is confounded"),
        ({"day": "aaaaab", "lane": "xxxxyx"}, "'day', 'lane' together are confounded"),
    ],
)
def test_a_confounded_factor_is_named(factors, message):
    with pytest.raises(gpulag.InputError, match=message):
        adjust(np.ones((2, 6)), np.arange(6) // 2, {n: list(f) for n, f in factors.items()})
