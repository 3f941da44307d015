"""`mine` around the search: options, permutations and empty results."""

import numpy as np
import pytest

import gpulag
from gpulag.lagminer import tuning
from gpulag.lagminer.permutations import p_values, shuffle
from gpulag.lagminer.rules.keys import Key
from gpulag.lagminer.rules.windows import Windows
from gpulag_backends import BackendError
from support.checks import assert_same_tables
from support.strict_backend import StrictBackend


@pytest.fixture(scope="module")
def planted():
    return gpulag.simulate(genes=300, samples=6, times=9, clusters=2, cluster_genes=20)


@pytest.mark.parametrize(
    "option",
    [
        {"epsilon": -0.1},
        {"epsilon": 1.5},
        {"epsilon": float("nan")},
        {"gamma": -1},
        {"min_diff": float("inf")},
        {"min_genes": 0},
        {"min_samples": 2.5},
        {"min_times": "4"},
        {"max_clusters": 0},
        {"permutations": -1},
        {"seed": -1},
        {"threads": 0},
        {"transform": "sqrt"},
        {"min_expression": -1},
    ],
)
def test_option_out_of_range(planted, option):
    with pytest.raises(gpulag.ParameterError, match=next(iter(option))):
        gpulag.mine(planted.cube, **option)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.ones((5, 4, 4)), "`min_genes` is 10, but the data has only 5 genes"),
        (np.ones((20, 4, 1)), "only 1 time point"),
        (np.ones((20, 4)), "three non-empty axes"),
        (np.ones((0, 4, 4)), "three non-empty axes"),
        (np.full((20, 4, 4), "a"), "real numbers"),
        (np.ones((20, 4, 4), complex), "complex"),
        ("data.tsv", "cannot read data.tsv"),
    ],
)
def test_unusable_data(values, message):
    with pytest.raises(gpulag.InputError, match=message):
        gpulag.mine(values)


def test_input_is_left_unchanged_and_masks_count_as_missing(planted):
    values = planted.cube.values.copy()
    values[planted.truth.members.row[0]] = np.inf
    values.flags.writeable = False
    masked = np.ma.masked_array(planted.cube.values, np.isinf(values))
    result = gpulag.mine(values)
    assert result.clusters.n_genes.tolist() == [20, 19]
    assert_same_tables(gpulag.mine(masked), result)


def test_rows_count_the_genes_that_were_set_aside(planted):
    flat = np.broadcast_to(2.0 ** np.arange(6)[:, None], (15, 6, 9))
    result = gpulag.mine(np.concatenate([flat, planted.cube.values]))
    assert sorted(result.members.row - 15) == sorted(planted.truth.members.row)
    assert "Set aside 15 genes: no change over time." in result.run["notes"]


def test_one_time_point_is_fitted_across_the_samples():
    values = np.array([[1.0, 2, 4], [12, 14, 18], [9, 8, 6]])[:, :, None]
    members = gpulag.mine(values, min_genes=3, min_times=1).members
    np.testing.assert_allclose(members.scale / members.scale[0], [1, 2, -1])
    np.testing.assert_allclose(members["shift"], values.mean(axis=(1, 2)))


def test_shuffle_only_permutes_samples_and_reverses_time():
    by_sample = np.arange(4 * 200 * 5.0).reshape(4, 200, 5)
    shuffled = shuffle(by_sample.swapaxes(0, 1), np.random.default_rng(0)).swapaxes(0, 1)
    steps = np.diff(shuffled)
    assert (np.abs(steps) == 1).all()
    assert (steps == steps[:1, :, :1]).all()
    assert 70 < (steps[0, :, 0] < 0).sum() < 130
    assert (np.sort(np.sort(shuffled), axis=0) == by_sample).all()
    assert np.unique(shuffled[:, :, 0] // 1000, axis=1).shape[1] == 24


def test_p_values_count_ties_and_the_data_itself():
    assert p_values([100, 60, 10], np.array([0, 60, 30])).tolist() == [1 / 4, 2 / 4, 3 / 4]


def test_planted_clusters_are_significant_and_chance_ones_are_not(planted):
    options = {"min_genes": 2, "min_times": 2, "epsilon": 0.02, "permutations": 19}
    result = gpulag.mine(planted.cube, **options)
    assert result.clusters.p_value[:2].tolist() == [0.05, 0.05]
    assert result.clusters.p_value.iloc[-1] > 0.5
    assert_same_tables(gpulag.mine(planted.cube, threads=1, **options), result)


def test_p_values_are_calibrated_on_noise():
    best = [
        gpulag.mine(
            np.random.default_rng(seed).normal(size=(150, 3, 4)),
            min_genes=2,
            min_times=2,
            permutations=9,
            seed=seed,
        ).clusters.p_value[0]
        for seed in range(60)
    ]
    assert 1 <= np.sum(np.array(best) <= 0.2) <= 18


def removed_by(result):
    return [each["windows"] for each in result.run["diagnosis"]["removed"]]


def test_empty_result_counts_what_each_rule_removed():
    good = np.outer([1.0, 2, 4], [1, 2, 3, 4])
    gap, alike, incoherent = good.copy(), good.copy(), good.copy()
    gap[0, 0], alike[1], incoherent[1, 2] = np.nan, 1.01 * good[0], 10
    rules = [[np.ones((3, 4))], [gap] * 2, [alike] * 3, [incoherent] * 4, [good[:, [1, 0, 2, 3]]]]
    rules.append([good, np.outer([1, 3.5, 4], [1, 2, 3, 4])])
    result = gpulag.mine(np.concatenate(rules), min_genes=2, permutations=5)

    assert removed_by(result) == [1, 2, 3, 4, 1, 2, 0, 0]
    assert result.run["diagnosis"]["windows"] == 13
    assert result.members.empty
    assert "p_value" in result.clusters


@pytest.mark.parametrize("fill", [1.0, np.nan])
def test_data_with_no_usable_gene_gives_an_explained_empty_result(fill):
    result = gpulag.mine(np.full((20, 4, 5), fill))
    assert removed_by(result) == [40, 0, 0, 0, 0, 0, 0, 0]
    assert "found nothing either" in result.summary()


@pytest.mark.parametrize(
    ("too_tight", "nearest"),
    [
        ({"min_genes": 25}, {"min_genes": 20}),
        ({"min_samples": 6}, {"min_samples": 5}),
        ({"min_times": 7}, {"min_times": 5}),
        ({"min_diff": 50}, {"min_diff": 0}),
    ],
)
def test_suggestions_find_something_and_include_the_nearest(planted, too_tight, nearest):
    result = gpulag.mine(planted.cube, **too_tight)
    suggestions = result.run["diagnosis"]["suggestions"]
    assert nearest in suggestions
    for changes in suggestions:
        assert len(gpulag.mine(planted.cube, **too_tight | changes).clusters) > 0


def test_threads_do_not_change_suggestions_when_the_work_runs_out(planted, monkeypatch):
    def suggested(threads):
        result = gpulag.mine(planted.cube, min_genes=25, threads=threads)
        return result.run["diagnosis"]["suggestions"]

    with_enough_work = suggested(1)
    monkeypatch.setattr(tuning, "STEPS_FOR_ALL_TRIALS", 10_000)
    assert suggested(1) == suggested(3) != with_enough_work


def test_the_papers_thresholds_on_the_papers_data(real_data):
    folder = real_data / "elutriation"
    cube = gpulag.read_cube(folder / "expression.tsv.gz", folder / "design.tsv")
    asked = {"min_genes": 20, "min_samples": 5, "epsilon": 0.02}
    result = gpulag.mine(cube, **asked)
    assert sum(removed_by(result)) == 7744 * 11
    assert len(gpulag.mine(cube, **asked | result.run["diagnosis"]["suggestions"][0]).clusters) > 0


@pytest.mark.parametrize("members", [12, 60])
def test_pilots_lead_to_the_nearest_setting(members, monkeypatch):
    """A pilot shows where a large cluster is. It misses a small one, so the whole is searched."""
    monkeypatch.setattr(tuning, "TRIPLET_CELLS_IN_PILOT", 1e4)
    cube = gpulag.simulate(genes=600, samples=7, clusters=1, cluster_genes=members).cube
    result = gpulag.mine(cube, min_genes=members, min_samples=6)
    assert result.run["diagnosis"]["suggestions"][0] == {"min_samples": 5}


def test_a_pilots_cluster_is_no_proof(monkeypatch):
    monkeypatch.setattr(tuning, "TRIPLET_CELLS_IN_PILOT", 1e4)
    cube = gpulag.simulate(genes=600, samples=7, clusters=1, cluster_genes=59).cube
    suggestions = gpulag.mine(cube, min_genes=60).run["diagnosis"]["suggestions"]
    assert suggestions
    for changes in suggestions:
        assert len(gpulag.mine(cube, **{"min_genes": 60} | changes).clusters) > 0


@pytest.mark.parametrize("all", [False, True])
def test_a_devices_wrong_cluster_is_an_error(all, monkeypatch):
    """Here the device takes every window to have the same time order."""
    values = np.outer([1.0, 2, 4], [1, 2, 3, 4]) * np.arange(1, 13)[:, None, None]
    values[0] = values[0][:, [1, 0, 2, 3]]
    device = StrictBackend.open()
    assert gpulag.mine(values, all=all, backend=device).clusters.n_genes.tolist() == [11]

    def all_alike(self, samples, windows):
        return [Key(windows * 0, 1) for _ in samples]

    monkeypatch.setattr(Windows, "tords_of", all_alike)
    with pytest.raises(BackendError, match="fails its check on the CPU"):
        gpulag.mine(values, all=all, backend=device)
