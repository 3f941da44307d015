"""The score, the curves and the statistics, against plain references."""

from dataclasses import replace

import numpy as np
import pytest

from gpulag.modules import tuning
from gpulag.modules.penalised import normal_equations
from gpulag.modules.scoring import Scorer, Template
from gpulag.modules.series import Series, floats
from gpulag.modules.significance import N_BINS, admit, bin_of, log_likelihood_ratio, log_p_values
from gpulag.modules.splines import Spline
from gpulag.modules.timeline import Timeline
from support import modules_reference as reference

UNEVEN = np.array([[0, 1, 2, 4, 8, 12, 24], [0, 2, 3, 5, 7, 14, 20]], dtype=float)


@pytest.mark.parametrize(("weighted", "positive"), [(False, False), (True, False), (True, True)])
@pytest.mark.parametrize("tile_bytes", [4000, 1 << 28], ids=["one by one", "in one batch"])
def test_the_score_equals_a_fit_at_each_delay(backend, weighted, positive, tile_bytes):
    rng, backend = np.random.default_rng(0), replace(backend, tile_bytes=tile_bytes)
    values, weights = rng.normal(size=(15, 4, 9)), np.ones((15, 4, 9))
    if weighted:
        weights = rng.lognormal(size=values.shape) * (rng.random(values.shape) > 0.1)
    steps = np.arange(9) - np.arange(4)[:, None]
    templates = [
        Template(
            samples, np.arange(n), rng.normal(size=(len(samples), n, 9)), covered, -rng.random(n)
        )
        for samples, n, covered in [
            (np.array([0, 2, 3]), 4, (steps >= 0) & (steps < 6)),
            (np.array([1, 2]), 6, np.ones((1, 9), dtype=bool)),
        ]
    ]
    arrays = values, weights if weighted else weights[:1]
    series = Series(backend, *(floats(backend, each.transpose(1, 2, 0)) for each in arrays))
    found = Scorer(series, templates, positive=positive).match(series)
    expected = [
        [
            reference.best_match(*gene, template, positive=positive)
            for gene in zip(values, weights, strict=True)
        ]
        for template in templates
    ]
    np.testing.assert_allclose(
        np.stack(list(map(backend.to_host, found)), axis=2), expected, atol=2e-3
    )


def test_splines_equal_scipys_and_a_line_is_not_rough():
    rng, spline = np.random.default_rng(0), Spline.over(Timeline(UNEVEN), UNEVEN)
    coefficients, times = rng.normal(size=(2, spline.size)), rng.uniform(-3, 25, (2, 50))
    expected = list(map(reference.curve_at, spline.knots, coefficients, times))
    np.testing.assert_allclose(spline.evaluate(coefficients, times), expected)
    np.testing.assert_allclose((spline.basis(times) @ coefficients[..., None])[..., 0], expected)
    line = np.convolve(spline.knots[0, 1:-1], np.ones(3) / 3, "valid")
    assert line @ spline.roughness[0] @ line == pytest.approx(0, abs=1e-8)


def test_a_periodic_spline_closes_smoothly():
    clock = np.arange(0.0, 48, 2)[None]
    spline = Spline.over(Timeline(clock, period=24), clock)
    coefficients = np.random.default_rng(0).normal(size=(1, spline.size))
    curve = spline.evaluate(coefficients, np.arange(-24, 24, 0.01)[None])[0]
    np.testing.assert_allclose(curve[:2400], curve[2400:], atol=1e-9)
    assert np.abs(np.diff(curve, 2)).max() < 1e-4


def test_pooling_genes_by_delay_gives_the_least_squares_curve():
    rng, clock = np.random.default_rng(0), UNEVEN[:1]
    timeline, grid, which = Timeline(clock), np.array([-0.7, 0, 0.4, 1.5]), rng.integers(4, size=30)
    spline, values, scales = (
        Spline.over(timeline, clock),
        rng.normal(size=(30, 7)),
        rng.normal(size=30),
    )
    centred = (values - values.mean(axis=1, keepdims=True)).T[None]
    normal, target = normal_equations(
        centred,
        np.ones((1, 7, 1)),
        spline.basis(clock[:, None] - grid[:, None]),
        which == np.arange(4)[:, None],
        scales,
    )
    penalty = 0.1 * spline.roughness[0] + 1e-3 * np.eye(spline.size)
    expected = reference.fit_curve(spline.knots[0], clock[0], values, grid[which], scales, penalty)
    np.testing.assert_allclose(
        np.linalg.solve(normal[0] + penalty, target[0, :, 0]), expected, atol=1e-7
    )


def counts_of(scores):
    return np.bincount(bin_of(np, scores).astype(int), minlength=N_BINS)


def test_binned_p_values_equal_counted_ones():
    null = np.random.default_rng(0).gamma(2, size=tuning.SURROGATES)
    scores = np.linspace(0, 8, 50)
    counted = np.log((null >= scores[:, None]).mean(axis=1))
    np.testing.assert_allclose(log_p_values(scores, counts_of(null)), counted, atol=0.05)


def test_the_statistics_hold_their_rates():
    rng = np.random.default_rng(0)
    false, ratios = [], []
    for _ in range(200):
        scores, null = rng.exponential(size=2000), counts_of(rng.exponential(size=20_000))
        ratios.append(log_likelihood_ratio(log_p_values(scores, null)))
        scores[:100] += 3 + rng.exponential(2, 100)
        false.append(np.mean(admit(log_p_values(scores, null), 0.1)[0] >= 100))
    assert 0.05 < np.mean(false) <= 0.105
    assert np.mean(np.array(ratios) > np.log(20)) <= 0.05
