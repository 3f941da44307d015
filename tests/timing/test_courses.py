"""Time as a line: planted responses, null designs, and real data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gpulag
import inputs
import timing_accuracy
from timing_data import EVEN, LOG_SPACED, NULL_DESIGNS, SHAPES, cube_of, null_design, sheet_of


def rise(times, middle, fold):
    """Log2 values, whose linear change is half done at `middle`."""
    return np.log2(1 + (fold - 1) / (1 + np.exp(-1.5 * (times - middle))))


def two_strains(times=EVEN, replicates=3, seed=0):
    """The mutant's first 50 genes are 2 h later and weaker, and its next 50 only weaker."""
    sheet, rng = sheet_of(times, ("wt", "mutant"), replicates), np.random.default_rng(seed)
    time, is_mutant = sheet.time.to_numpy(), (sheet.condition == "mutant").to_numpy()
    values = rng.normal(0, 0.15, (500, len(sheet)))
    values[:50] += rise(time, 5 + 2 * is_mutant, np.where(is_mutant, 6, 30))
    values[50:100] += rise(time, 5, np.where(is_mutant, 6, 30))
    return values, sheet


@pytest.mark.parametrize("times", [EVEN, LOG_SPACED])
@pytest.mark.parametrize("shape", SHAPES)
def test_intervals_hold_and_half_times_do_not_follow_the_fold(shape, times):
    scores = timing_accuracy.planted_scores(shape, times, np.random.default_rng(0))
    assert scores["timed"] > 0.98
    assert 0.9 <= scores["half-time holds"] <= 0.99
    assert 0.9 <= scores["change holds"] <= 0.99
    assert abs(scores["r of half-time with fold"]) < 0.2


@pytest.mark.parametrize("replicates", [3, 1])
def test_a_later_and_weaker_response_is_said_to_be_so(replicates):
    found = gpulag.time_genes(cube_of(*two_strains(replicates=replicates)))
    assert found.run["noise"] == ("replicates" if replicates > 1 else "smoothness")
    wt, mutant = (found.timing.iloc[at::2].set_index("row") for at in (0, 1))
    assert wt[["q_differs", "delay"]].isna().all(axis=None)
    assert wt.half_time[:100].median() == pytest.approx(5, abs=0.3)
    assert mutant.change[:100].median() == pytest.approx(np.log2(6), abs=0.15)
    assert mutant.delay[:50].median() == pytest.approx(2, abs=0.25)
    assert (mutant.delay_low[50:100] * mutant.delay_high[50:100] < 0).mean() > 0.9
    assert (mutant.q_differs[:100] <= 0.05).mean() > 0.95
    assert (mutant.q_differs[100:] <= 0.05).sum() <= 12
    assert mutant.half_time.notna().equals(mutant.q_change <= 0.05)


def test_a_pulse_has_its_peak_and_does_not_last():
    sheet = sheet_of(EVEN + 10)
    values = np.random.default_rng(0).normal(0, 0.1, (100, len(sheet)))
    values[:20] -= np.interp(sheet.time, [10, 16, 20], [0, 2, 0.5])
    found = gpulag.time_genes(cube_of(values, sheet))
    typical = found.timing[:20].median(numeric_only=True)
    expected = {"change": -2, "peak_time": 16, "lasting": 0.25, "half_time": 12.05}
    assert typical[list(expected)].to_dict() == pytest.approx(expected, abs=0.12)
    curve = found.changes[found.changes.row < 20].groupby("time").change.mean()
    np.testing.assert_allclose(curve, -np.interp(curve.index, [10, 16, 20], [0, 2, 0.5]), atol=0.1)


@pytest.mark.parametrize("design", NULL_DESIGNS)
def test_nothing_responds_in_a_null_design(design):
    cube, options = null_design(design, np.random.default_rng(0))
    table = gpulag.time_genes(cube, **options).timing
    assert (table.filter(like="q_") <= 0.05).sum().max() <= 3


@pytest.mark.parametrize("replicates", [3, 1])
def test_gaps_leave_empty_only_what_they_hide(replicates):
    values, sheet = two_strains(replicates=replicates)
    values[0, sheet.time == 0] = values[1, sheet.time == 8] = np.nan
    values[2, sheet.condition == "mutant"] = np.nan
    kept = sheet[(sheet.time != 12) | (sheet.condition == "wt")]
    found = gpulag.time_genes(cube_of(values[:, kept.index], kept))
    table = found.timing
    assert "g0" not in found.gene_lists()["wt", "up"]
    assert "first time: 1 gene" in found.summary()
    assert (table.q_change[:5] < 0.05).all()
    assert table.half_time[:6].notna().tolist() == [False, False, True, True, True, False]
    assert table.half_time_low[2] < 5 < table.half_time_high[2]
    assert table.iloc[5, 3:].isna().all()


def test_three_times_are_enough_and_two_are_not():
    values, sheet = two_strains(np.array([0, 5, 12]))
    table = gpulag.time_genes(cube_of(values, sheet)).timing
    assert table.half_time[:200:2].median() == pytest.approx(5, abs=0.5)
    with pytest.raises(gpulag.InputError, match="needs three times, but the data has 2"):
        gpulag.time_genes(np.zeros((5, 1, 2)))


def test_the_order_of_genes_and_columns_and_the_threads_change_nothing():
    values, sheet = two_strains()
    rng = np.random.default_rng(1)
    genes, columns = rng.permutation(len(values)), rng.permutation(len(sheet))
    first = gpulag.time_genes(cube_of(values, sheet), threads=1).timing
    cube = cube_of(values[genes][:, columns], sheet.iloc[columns])
    second = gpulag.time_genes(cube, reference="wt", threads=2).timing
    second["row"] = genes[second.row]
    first, second = (each.set_index(["row", "sample"]).sort_index() for each in (first, second))
    pd.testing.assert_frame_equal(first.iloc[:, 1:], second.iloc[:, 1:], atol=1e-3)


@pytest.mark.parametrize("design", ["gaps", "no replicates", "nested subjects", "rhythm"])
def test_every_back_end_agrees_with_numpy(backend, design):
    cube, options = null_design(design, np.random.default_rng(0), genes=200)
    folds = np.where(np.arange(200) < 60, 1.5, 1)[:, None] ** (cube.slots % len(cube.times))
    cube = replace(cube, columns=cube.columns * folds)
    ours, expected = (
        gpulag.time_genes(cube, **options, backend=each) for each in (backend, "numpy")
    )
    pd.testing.assert_frame_equal(ours.changes, expected.changes, atol=1e-4)
    close = np.isclose(
        *(each.timing.select_dtypes("number") for each in (ours, expected)),
        atol=1e-3,
        equal_nan=True,
    )
    assert close.mean() > 0.999  # a draw can lie on a tie


def test_immediate_early_genes_lead_in_jurkat(real_data):
    hours = gpulag.time_genes(inputs.real(real_data, "jurkat").read()).timing.set_index("gene")
    assert (hours.half_time[["EGR1", "JUND", "CD69"]] < 2.5).all()
    assert (hours.half_time[["CDC2", "PCNA", "MPO"]] > 8).all()


def test_sigma_factors_come_in_their_order(real_data):
    assert timing_accuracy.sigma_order(real_data)[0] > 0.9


def test_one_strain_dealt_into_two_shows_no_delay(real_data):
    cube, rng = inputs.real(real_data, "ecoli").read(), np.random.default_rng(0)
    deals = [timing_accuracy.split_scores(cube, "wt", rng) for _ in range(10)]
    missed, n_differ = np.mean(deals, axis=0)
    assert missed <= 0.07
    assert n_differ <= 5


def test_a_sample_that_ends_sooner_is_not_earlier():
    sheet = sheet_of([0, 1, 2, 4, 8, 12, 24], ("wt", "mutant")).query(
        "condition == 'wt' or time < 9"
    )
    values = np.random.default_rng(0).normal(0, 0.15, (600, len(sheet)))
    values[:200] += np.log2(8 - 7 * np.exp(-sheet.time.to_numpy() / 10))
    delays = gpulag.time_genes(cube_of(values, sheet)).timing.dropna(subset="delay")
    assert len(delays) >= 195
    assert ((delays.delay_low > 0) | (delays.delay_high < 0)).mean() < 0.08
