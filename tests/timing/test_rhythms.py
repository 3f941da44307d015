"""Time as a circle."""

import numpy as np
import pytest

import gpulag
import timing_accuracy
from timing_data import cube_of, sheet_of

HOURS = np.arange(0, 48, 2)


def wave(hours, phase, period=24):
    return np.cos(2 * np.pi * (hours - phase) / period)


def labelled(values, hours):
    return gpulag.Cube.from_array(values[:, None], times=[f"ZT{each}" for each in hours])


def test_phases_and_amplitudes_are_in_real_units_and_their_intervals_hold():
    rng, hours = np.random.default_rng(0), HOURS[5:]
    phases, values = rng.uniform(0, 24, 600), rng.normal(0, 0.3, (1500, len(hours)))
    values[:600] += 0.7 * wave(hours, phases[:, None])
    table = gpulag.time_genes(labelled(values, hours)).timing
    assert table.phase[600:].count() < 0.07 * table.phase.count()
    table = table[:600]
    assert table.phase.between(0, 24).all()
    error = (table.phase - phases + 12) % 24 - 12
    assert 0.92 < (error.abs() < table.phase_high - table.phase).mean() < 0.98
    assert 0.92 < ((table.amplitude_low < 0.7) & (table.amplitude_high > 0.7)).mean() < 0.98


def test_rhythms_are_classed_against_the_reference():
    rng, sheet = np.random.default_rng(0), sheet_of(HOURS[:12], ("a", "b"), 2)
    hours, other = sheet.time.to_numpy(), (sheet.condition == "b").to_numpy()
    same = wave(hours, 23)
    kinds = {
        "same": same,
        "shifted": wave(hours, 23 + 3 * other),
        "weaker": same * (1 - other / 2),
        "stronger": same * (1 + other),
        "lost": same * ~other,
        "gained": same * other,
        "": 0 * same,
    }
    values = np.repeat(list(kinds.values()), 40, axis=0) + rng.normal(0, 0.2, (280, len(sheet)))
    table = gpulag.time_genes(cube_of(values, sheet), period=24).timing[1::2]
    is_right = table.versus_reference == np.repeat(list(kinds), 40)
    assert is_right.to_numpy().reshape(7, 40).mean(axis=1).min() >= 0.85
    assert table.delay[40:80].median() == pytest.approx(3, abs=0.15)
    against = gpulag.time_genes(cube_of(values, sheet), period=24, control="a").timing
    assert against.phase.notna().to_numpy().reshape(7, 40).mean(axis=1).round().tolist() == [
        0,
        1,
        1,
        1,
        1,
        1,
        0,
    ]


def test_a_twelve_hour_rhythm_is_found_beside_a_daily_one():
    values = np.random.default_rng(0).normal(0, 0.2, (1000, len(HOURS))) + 0.4 * wave(HOURS, 3)
    values[:100] += 0.6 * wave(HOURS, 5, 12)
    values[100:200] += np.exp(wave(HOURS, 3))  # once a day, but with a sharp peak
    phases = gpulag.time_genes(labelled(values, HOURS), period=12).timing.phase
    assert phases[:100].count() > 95 > 8 * phases[100:].count()
    assert phases[:100].median() == pytest.approx(5, abs=0.1)


@pytest.mark.parametrize(
    ("hours", "course", "period"),
    [
        (HOURS, wave(HOURS, 3), 24),
        (HOURS, 0 * HOURS, 24),
        (np.arange(0, 24, 6), np.arange(4), 24),
        (np.arange(7), np.arange(7), None),
        (HOURS, HOURS / 20, None),
        (np.array([0, 6, 12, 18, 24, 48]), np.array([0, 3, 3, 3, 3, 3]), None),
        (HOURS, 2 * np.exp(-(((HOURS - 10) / 6) ** 2)), None),
    ],
)
def test_zt_labels_imply_a_circle_only_for_whole_days_that_agree(hours, course, period):
    values = np.random.default_rng(0).normal(0, 0.2, (100, len(hours)))
    values[:30] += course
    assert gpulag.time_genes(labelled(values, hours)).run["parameters"]["period"] == period


@pytest.mark.parametrize(("period", "message"), [(3, "too short"), (1e9, "half a cycle")])
def test_a_period_that_the_times_cannot_show_is_refused(period, message):
    values = np.random.default_rng(0).normal(size=(10, len(HOURS)))
    with pytest.raises(gpulag.ParameterError, match=message):
        gpulag.time_genes(labelled(values, HOURS), period=period)


def test_a_fat_diet_makes_the_clock_earlier(real_data):
    assert timing_accuracy.clock_shift(real_data) == pytest.approx(-1.2, abs=0.3)


def test_a_short_period_that_divides_the_day_needs_no_whole_day():
    sheet, rng = sheet_of(np.arange(0, 3.1, 0.25), replicates=1), np.random.default_rng(0)
    values = rng.normal(0, 0.2, (600, len(sheet)))
    values[:200] += np.cos(2 * np.pi * sheet.time.to_numpy() / 1.5 + rng.uniform(0, 7, (200, 1)))
    table = gpulag.time_genes(cube_of(values, sheet), period=1.5).timing
    assert (table.q_rhythm[:200] <= 0.05).all()
