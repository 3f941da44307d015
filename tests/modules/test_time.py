"""Delays in real time, periods, and one sample against another."""

import numpy as np
import pytest

import gpulag
from gpulag.preparation.clock import read_clock
from gpulag.simulation.curves import plant_curves

EVEN = np.tile(np.arange(12), (3, 1))
UNEVEN = [[0, 0.5, 1, 2, 3, 4, 6, 8, 10, 12]] * 2


def find(cube, **options):
    return gpulag.find_modules(cube, seeds=10, **options)


@pytest.mark.parametrize(
    ("times", "options"),
    [
        (EVEN, {"max_delay": 2}),
        (EVEN, {"max_delay": 0}),
        (UNEVEN, {"replicates": 3, "noise": 0.5}),
        (EVEN * [[1], [1.3], [0.8]], {}),
    ],
    ids=["wide delays", "none", "uneven with replicates", "own times"],
)
def test_each_curve_is_one_module_and_its_intervals_hold(times, options):
    planted = plant_curves(times, genes=500, curves=2, module_genes=150, **options)
    members = find(planted.cube).members
    assert members.cluster.nunique() == 2
    held = []
    for _, own in members.groupby("cluster"):
        assert np.bincount(planted.module[own.row] + 1)[1:].max() >= 0.97 * max(150, len(own))
        true = planted.delay[own.row]
        assert (own.delay - true).abs().median() < 0.15
        held += list((own.delay_low <= true) & (true <= own.delay_high))
    assert 0.9 <= np.mean(held) <= 0.99


def test_a_steady_rise_is_found_whole_and_gets_no_lags():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(1000, 1, 12))
    values[:200] = (
        np.linspace(-1.7, 1.7, 12) * rng.uniform(0.5, 2, (200, 1, 1)) + 0.3 * values[:200]
    )
    members = find(values).members
    assert (members.row < 200).sum() >= 185 > len(members) - 20
    assert members.delay.abs().quantile(0.95) < 0.3
    assert (members.timing == "").all()


def test_no_stray_gene_leads_a_module_without_lags():
    planted = gpulag.simulate(
        genes=600, clusters=1, cluster_genes=168, max_lag=0, noise=0.5, pattern="random"
    )
    members = find(planted.cube).members
    assert (members.lag[members.row.isin(planted.truth.members.row)] == 0).sum() >= 165


def test_zt_labels_make_a_rhythm_one_module_with_phases():
    hours, wave = np.arange(0, 24, 2), [lambda at: np.cos(2 * np.pi * at / 24)]
    planted = plant_curves([hours] * 3, curves=wave, genes=400, max_delay=12, both_signs=False)
    cube = gpulag.Cube.from_array(planted.cube.values, times=[f"ZT{each}" for each in hours])
    found = find(cube)
    assert (found.run["parameters"]["period"], found.run["time_unit"]) == (24, "h")
    assert any("circle of 24 h" in note for note in found.run["notes"])
    assert found.clusters.n_genes.tolist() == [pytest.approx(80, abs=3)]
    off = np.exp(2j * np.pi * (found.members.delay - planted.delay[found.members.row]) / 24)
    assert abs(off.mean()) > 0.97
    assert (found.members.timing == "").all()
    assert read_clock(cube, 0, []).period is None


def test_samples_are_later_weaker_silent_or_different():
    def curve(at):
        pulse = np.exp(-(((at - np.array([[5], [6.5], [5], [5], [5]])) / 2) ** 2))
        return np.where(np.arange(5)[:, None] == 4, np.sin(at * 1.5) / 2, pulse) * [
            [1],
            [1],
            [0.5],
            [0],
            [1],
        ]

    cube = plant_curves([np.arange(14)] * 5, curves=[curve], genes=300, replicates=2).cube
    table = find(cube).samples.set_index("sample")
    np.testing.assert_allclose(table.delay, [0, 1.5, 0, np.nan, np.nan], atol=0.1)
    np.testing.assert_allclose(table.amplitude, [1, 1, 0.5, 0, np.nan], atol=0.04)
    assert 1.2 < table.delay_low["1"] < table.delay["1"] < table.delay_high["1"] < 1.8
    other = find(cube, reference="1")
    assert other.run["parameters"]["reference"] == "1"
    assert other.samples.delay[0] == pytest.approx(-1.5, abs=0.1)


@pytest.mark.parametrize(
    ("labels", "values", "unit"),
    [
        (["0", "30min", "1h", "2h"], [0, 30, 60, 120], "min"),
        (["day1", "day2", "day4", "day8"], [1, 2, 4, 8], "d"),
        (["egg", "larva", "pupa", "adult"], [0, 1, 2, 3], "steps"),
    ],
)
def test_times_become_numbers_with_a_unit(labels, values, unit):
    timeline = read_clock(gpulag.Cube.from_array(np.zeros((1, 1, 4)), times=labels), None, [])
    assert (timeline.times[0].tolist(), timeline.unit) == (values, unit)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"period": 1}, "too short"), ({"period": -1}, "period"), ({"reference": "x"}, "samples")],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(gpulag.ParameterError, match=message):
        find(np.random.default_rng(0).normal(size=(20, 2, 6)), **options)
