"""How many modules there are, who is in them, and who leads."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gpulag
import modules_claims
from gpulag.simulation.curves import plant_curves
from timing_data import LOG_SPACED


@pytest.mark.parametrize("case", modules_claims.MEMBERS)
def test_one_module_is_found_as_one_with_few_strangers(case):
    count, found, strangers = modules_claims.MEMBERS[case](np.random.default_rng(0))
    assert count == 1
    assert found >= 0.8
    assert strangers <= 0.05 + 2 * (0.05 / 200) ** 0.5  # chance, among about 200 members


def test_genes_that_differ_only_in_fold_get_no_delays():
    count, misses, named = modules_claims.only_folds_differ(np.random.default_rng(0), LOG_SPACED)
    assert count == 1
    assert misses < 0.09
    assert named < 0.02


@pytest.mark.parametrize("hours", [4, 6])
def test_a_long_delay_on_uneven_times_is_not_clipped(hours):
    delay, low, high = modules_claims.late_mutant(np.random.default_rng(0), hours)
    assert delay == pytest.approx(hours, abs=0.25)
    assert low < delay < high < low + 1


@pytest.fixture(scope="module")
def planted():
    """Three pulses that peak at 9, 3 and 6. The second is silent in the reference."""
    peaks = {9: [[1], [1]], 3: [[0], [1]], 6: [[1], [-1]]}
    curves = [
        lambda at, peak=peak, sizes=sizes: sizes * modules_claims.pulse(at, peak, 1.5)
        for peak, sizes in peaks.items()
    ]
    cube = plant_curves(
        [np.arange(13)] * 2, curves=curves, genes=400, replicates=2, max_delay=0.8, both_signs=False
    ).cube
    return cube, gpulag.find_modules(cube)


def test_modules_are_numbered_by_half_time_and_repeat_between_replicates(planted):
    clusters = planted[1].clusters
    np.testing.assert_allclose(clusters.peak_time, [3, 6, 9])
    assert (clusters.half_time_low < clusters.half_time).all()
    assert clusters.timed_in.tolist() == ["1", "0", "0"]
    assert clusters.n_up.tolist() == clusters.n_genes.tolist()
    assert (clusters.reproducibility > 0.9).all()
    assert (clusters.q_differs <= 0.05).tolist() == [True, True, False]
    assert not planted[1].run["is_continuum"]


def test_each_empty_row_of_samples_has_a_reason(planted):
    samples = planted[1].samples
    assert samples.note.tolist() == [
        *("no response", "no response in the reference"),
        *("", "another shape", "", ""),
    ]
    assert samples.delay.isna().equals(samples.note != "")
    assert samples.amplitude.isna().equals(samples.note != "")


def test_leaders_are_early_by_their_own_half_times(planted):
    found = planted[1]
    members = found.members.query("cluster == 3").merge(
        found.timing.query("sample == '0'"), on="row"
    )
    half_times = members.groupby("timing").half_time
    assert half_times.size().min() >= 10
    assert half_times.max()["leads"] < half_times.min()["follows"]


def test_the_tables_of_timing_come_with_it(planted):
    pd.testing.assert_frame_equal(planted[1].timing, gpulag.time_genes(planted[0]).timing)


def test_the_order_of_genes_and_samples_changes_nothing(planted):
    (cube, found), order = planted, np.random.default_rng(0).permutation(400)
    other = replace(
        cube,
        columns=cube.columns[order],
        genes=tuple(cube.genes[at] for at in order),
        slots=(cube.slots + 13) % 26,
        samples=cube.samples[::-1],
    )
    ours, theirs = (
        each.members.set_index("gene")[["cluster", "delay"]].sort_index()
        for each in (found, gpulag.find_modules(other, reference="0"))
    )
    pd.testing.assert_frame_equal(ours, theirs, atol=0.05)


def test_a_saved_result_can_be_cut_elsewhere(planted, tmp_path):
    cube, found = planted
    found.save(tmp_path / "out", report=False)
    cut = gpulag.load_result(tmp_path / "out").cut(5)
    assert len(cut.clusters) == 5
    assert cut.members.row.nunique() >= 0.95 * len(found.members)
    assert len(gpulag.find_modules(cube, modules=2).clusters) == 2
