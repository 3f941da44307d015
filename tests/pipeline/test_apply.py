"""Activity, in the data that a result came from and in other data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gpulag


@pytest.fixture(scope="module")
def cube():
    return gpulag.simulate_profiles(genes=200, clusters=3, noise=0.1).cube


@pytest.fixture(scope="module")
def found(cube):
    return gpulag.cluster(cube, 3)


def by_cluster(activity):
    return activity.activity.to_numpy().reshape(activity.cluster.nunique(), -1)


def test_activity_is_the_members_mean_with_opposite_ones_upside_down():
    cube = gpulag.simulate(genes=200, max_lag=0).cube
    found = gpulag.mine(cube)
    centred = cube.columns - cube.columns.mean(axis=1, keepdims=True)
    expected = [
        np.mean(np.sign(members.scale.to_numpy())[:, None] * centred[members.row], axis=0)
        for _, members in found.members.groupby("cluster")
    ]
    assert (found.members.scale < 0).any()
    np.testing.assert_allclose(by_cluster(found.activity), expected, atol=1e-12)
    assert found.activity.column[:2].tolist() == ["s0_0", "s0_1"]


def test_genes_are_matched_by_name_whatever_their_order_case_or_repeats(cube, found, tmp_path):
    rows = np.r_[199:-1:-1, 5, 5, 5]
    other = replace(cube, columns=cube.columns[rows], genes=[cube.genes[at].upper() for at in rows])
    applied = gpulag.apply(found, other)
    np.testing.assert_allclose(applied.activity.activity, found.activity.activity, atol=1e-12)
    assert applied.clusters.n_matched.tolist() == found.clusters.n_genes.tolist()
    applied.save(tmp_path / "out")
    again = gpulag.load_result(tmp_path / "out")
    pd.testing.assert_frame_equal(again.activity, applied.activity)
    assert again.summary() == applied.summary()


def test_a_cluster_that_the_data_lacks_is_empty_and_gaps_are_skipped(cube, found):
    kept = np.flatnonzero(found.genes.cluster != 2)
    columns = cube.columns[kept]
    columns[::7, 3] = np.nan
    other = replace(cube, columns=columns, genes=[cube.genes[at] for at in kept])
    applied = gpulag.apply(found, other)
    assert applied.clusters.n_matched[1] == 0
    ours, expected = by_cluster(applied.activity), by_cluster(found.activity)
    assert np.isnan(ours[1]).all()
    np.testing.assert_allclose(ours[[0, 2]], expected[[0, 2]], atol=0.1)


def test_other_counts_are_normalised_and_show_the_dose():
    experiment = gpulag.simulate_experiment()
    doses = gpulag.read_cube(experiment.dose_counts.set_index("gene"), experiment.dose_design)
    activity = gpulag.apply(experiment.truth, doses).activity
    means = activity.groupby(["cluster", "sample"], sort=False).activity.mean().unstack(sort=False)
    assert means.loc[1].is_monotonic_decreasing
    assert means.loc[2].is_monotonic_increasing
    assert np.ptp(means.loc[3]) < 0.1 < 1.5 < np.ptp(means.loc[2])


def test_other_names_and_a_single_column_are_refused(cube, found):
    with pytest.raises(gpulag.InputError, match="same kind of ID"):
        gpulag.apply(found, replace(cube, genes=[f"x{at}" for at in range(200)]))
    with pytest.raises(gpulag.InputError, match="only one"):
        gpulag.apply(found, cube.values[:, :1])
