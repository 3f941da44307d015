"""The linear model: its fit, its errors and its tests. test_limma.py holds it against limma."""

from dataclasses import replace

import numpy as np
import pytest

from gpulag.stats.change import f_tests
from gpulag.stats.design import Design, first_listings, indicators
from gpulag.stats.least_squares import comparable_means, least_squares
from gpulag.stats.linear_model import LinearModel
from gpulag.stats.replicates import standard_errors
from gpulag.stats.suspects import weigh_libraries
from gpulag_backends import NumpyBackend
from support.designs import loop_design

HOST = NumpyBackend.open(1)


def design_of(time, sample=0, factors=None):
    effects = {name: indicators(list(each))[:, 1:] for name, each in (factors or {}).items()}
    return Design(sample + 0 * time, time, np.arange(len(time)), effects)


def fitted(columns, design):
    return LinearModel.of(HOST, columns, design, weigh_libraries(columns, design)[0])


def means_and_errors(columns, design):
    model = fitted(columns, design)
    means, unscaled = comparable_means(model.fit)
    return means, standard_errors(model, unscaled)


def test_the_fit_equals_a_weighted_fit_of_each_gene(backend):
    rng, (condition, factors) = np.random.default_rng(0), loop_design()
    columns, design = rng.normal(size=(60, 24)) + 1e6, design_of(condition, 0, factors)
    weights = rng.uniform(0.3, 3, columns.shape) * (rng.random(columns.shape) > 0.15)
    fit = least_squares(backend, np.where(weights > 0, columns, np.nan), weights, design.full)
    means, variances = comparable_means(fit)
    for gene, (values, own) in enumerate(zip(columns - 1e6, weights, strict=True)):
        centred = design.nuisance - np.average(design.nuisance, axis=0, weights=own)
        matrix = np.c_[indicators(condition), centred] * np.sqrt(own)[:, None]
        solver = np.linalg.pinv(matrix, rcond=1e-10)
        estimates = solver @ (values * np.sqrt(own))
        left = values * np.sqrt(own) - matrix @ estimates
        if np.isnan(means[gene]).any():  # its gaps have cut the loop
            assert np.linalg.matrix_rank(matrix) < 4 + np.linalg.matrix_rank(centred[own > 0])
            continue
        np.testing.assert_allclose(means[gene] - 1e6, estimates[:4], atol=1e-5)
        np.testing.assert_allclose(variances[gene], (solver @ solver.T).diagonal()[:4], rtol=1e-5)
        assert fit.squares[gene] == pytest.approx(left @ left)
        assert fit.df[gene] == np.count_nonzero(own) - np.linalg.matrix_rank(matrix)


def test_planted_effects_are_removed_and_the_errors_are_true():
    rng, (condition, factors) = np.random.default_rng(0), loop_design()
    truth = rng.normal(size=(3000, 4))
    effects = rng.normal(0, 5, (3000, 12)).repeat(2, axis=1)
    effects += np.tile(rng.normal(0, 5, (3000, 2)), 12)
    columns = truth[:, condition] + effects + rng.normal(0, 0.1, (3000, 24))
    model = fitted(columns, design_of(condition, 0, factors))
    means, errors = means_and_errors(columns, model.design)
    wrong = means - truth - np.average(effects, axis=1, weights=model.weights)[:, None]
    assert np.std(wrong / errors) == pytest.approx(1, abs=0.05)
    assert errors.max() < 0.1


def test_a_condition_that_gaps_cut_off_is_missing_for_that_gene():
    design = design_of(np.array([0, 1, 2, 3, 3, 0, 1, 2, 3]), 0, {"batch": "aaabbaaaa"})
    columns = np.random.default_rng(0).normal(size=(3, 9))
    columns[0, 8], columns[2] = np.nan, np.nan
    means, _ = comparable_means(
        least_squares(HOST, columns, 1.0 * np.isfinite(columns), design.full)
    )
    assert np.isnan(means).tolist() == [[False, False, False, True], [False] * 4, [True] * 4]


def test_equal_noise_gives_errors_that_depend_only_on_the_replicate_count():
    design = design_of(np.repeat(np.arange(4), [1, 2, 3, 4]))
    columns = np.random.default_rng(0).normal(0, 2, (5000, 10))
    columns[0, 1:3], columns[1, 6:] = 1.5, [np.nan, np.nan, np.nan, 1]
    expected = np.tile(2 / np.sqrt([1, 2, 3, 4]), (5000, 1))
    expected[1, 3] = 2
    np.testing.assert_allclose(means_and_errors(columns, design)[1], expected, rtol=0.15)


@pytest.mark.parametrize("shape", [(2000, 1), (1, 8), (2000, 8)])
def test_errors_follow_noise_that_differs_by_gene_condition_or_cell(shape):
    rng, condition = np.random.default_rng(0), np.repeat(np.arange(8), 3)
    deviations = np.broadcast_to(rng.lognormal(0, 0.7, shape), (2000, 8))
    columns = rng.normal(0, deviations[:, condition])
    raw = columns.reshape(2000, 8, 3).std(axis=2, ddof=1)
    errors = means_and_errors(columns, design_of(condition))[1]
    ours, plain = (np.log(each / deviations) for each in (errors * 3**0.5, raw))
    assert np.mean(ours**2) < (0.6 if shape == (2000, 8) else 0.1) * np.mean(plain**2)


def test_a_noisy_condition_with_few_replicates_is_no_change():
    rng, time = np.random.default_rng(0), np.repeat(np.arange(5), [2, 4, 4, 3, 1])
    columns = rng.normal(size=(20_000, 14)) * np.where(time == 0, 3, 1)
    p = f_tests(fitted(columns * rng.lognormal(0, 0.4, (20_000, 1)), design_of(time))).change
    assert np.mean(p < 0.05) == pytest.approx(0.05, abs=0.01)
    assert np.mean(p < 0.001) < 0.002


def test_what_the_design_or_the_gaps_cannot_test_is_nan():
    columns, four = np.random.default_rng(0).normal(size=(50, 8)), np.arange(8) // 2
    over_time = f_tests(fitted(columns, design_of(four)))
    between = f_tests(fitted(columns, design_of(0 * four, four)))
    assert np.isnan([over_time.differs, over_time.interaction, between.interaction]).all()
    np.testing.assert_array_equal([between.change, between.differs], [over_time.change] * 2)
    columns[0, :2], columns[1] = np.nan, np.nan
    tests = np.array(f_tests(fitted(columns, design_of(four % 2, four // 2))))
    assert np.isnan(tests[:, :3]).T.tolist() == [[False] * 3 + [True], [True] * 4, [False] * 4]


def test_replicates_that_do_not_differ_give_no_errors():
    columns = np.random.default_rng(0).normal(size=(50, 4)).repeat(2, axis=1)
    assert not fitted(columns, design_of(np.arange(8) // 2)).has_errors


def test_a_library_is_one_listing_only_at_one_time_and_if_it_has_values():
    columns = np.array([[1, 1, 1, 2, np.nan, np.nan], [3, 3, 3, 3, np.nan, np.nan]])
    assert first_listings(columns, np.array([0, 0, 1, 0, 0, 0])).tolist() == [0, 0, 2, 3, 4, 5]


@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize("drift", ["line", "walk"])
def test_subjects_that_drift_give_true_p_values(drift, is_nested):
    rng, (sample, time, replicate) = np.random.default_rng(0), np.indices((2, 5, 4)).reshape(3, -1)
    subject = replicate + 4 * sample * is_nested
    moves = rng.normal(size=(6000, 8, 5 if drift == "walk" else 1)) * np.ones(5)
    columns = rng.normal(0, 2, (6000, 8))[:, subject] + rng.normal(size=(6000, 40))
    columns[:2000] += moves.cumsum(axis=2)[:2000, subject, time]
    design = replace(design_of(time, sample), subject=subject)
    assert design.is_nested == is_nested
    for p in f_tests(fitted(columns, design)):
        assert 0.025 < np.mean(p < 0.05) < 0.07
        assert np.mean(p < 0.001) < 0.0022
    as_batch = design_of(time, sample, {"subject": replicate})
    assert np.mean(f_tests(fitted(columns, as_batch)).overall < 0.001) > 0.004


def test_replicates_on_the_floor_do_not_make_a_gene_seem_precise():
    columns = (
        np.random.default_rng(0).normal(0, 1, (3000, 12)) * np.geomspace(0.3, 3, 3000)[:, None]
    )
    columns[::2, :9] = columns.min() - 1
    model = fitted(columns, design_of(np.arange(12) // 3))
    assert model.df[:2].tolist() == [2, 8]
    assert np.mean(model.variances[::2]) == pytest.approx(np.mean(model.variances[1::2]), rel=0.35)
