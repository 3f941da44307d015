"""`all=True` against the model's definition."""

import json
from pathlib import Path

import numpy as np
import pytest

import gpulag
from gpulag.lagminer import tuning
from gpulag.lagminer.work_limits import Budget, WorkLimits
from support.checks import as_tuples
from support.cubes import one_cluster, small_case
from support.reference import Reference, without_near_copies

LINES = (Path(__file__).parents[1] / "cases" / "optimal_clusters.jsonl").read_text().splitlines()
CASES = {case["name"]: case for case in map(json.loads, LINES)}


def mine_case(name, **options):
    case = CASES[name]
    return gpulag.mine(np.array(case["values"], dtype=float), **case["parameters"], **options)


@pytest.mark.parametrize("name", CASES)
def test_stored_cases(name, backend):
    found = [cluster[:3] for cluster in as_tuples(mine_case(name, all=True, backend=backend))]
    expected = [
        (tuple(c["genes"]), tuple(c["samples"]), c["length"]) for c in CASES[name]["optimal"]
    ]
    assert sorted(found) == sorted(expected)


def test_figure_4_has_the_papers_lags_and_scales():
    result = mine_case("figure 4")
    assert result.clusters.s2score.tolist() == [0]
    assert result.members.lag.tolist() == [0, 1, 2]
    np.testing.assert_allclose(result.members.scale / result.members.scale[0], [1, 2, -1])
    np.testing.assert_allclose(result.members["shift"], np.array([145, 380, 125]) / 9)


@pytest.mark.parametrize("seed", range(320))
def test_both_outputs_equal_brute_force(seed):
    values, thresholds = small_case(seed)
    reference = Reference(values, **thresholds)
    optimal = reference.optimal()

    result = gpulag.mine(values, all=True, **thresholds)
    assert as_tuples(result) == optimal
    scores = [reference.s2score(*cluster) for cluster in optimal]
    np.testing.assert_allclose(result.clusters.s2score, scores, atol=1e-11)
    if optimal:
        default = gpulag.mine(values, **thresholds)
        assert default.run["exhaustive"]
        assert as_tuples(default) == without_near_copies(optimal)


@pytest.mark.parametrize("seed", range(1000, 1040))
def test_order_of_genes_and_samples_does_not_matter(seed):
    values, thresholds = small_case(seed)
    rng = np.random.default_rng(seed)
    genes, samples = rng.permutation(values.shape[0]), rng.permutation(values.shape[1])
    before = as_tuples(gpulag.mine(values, all=True, **thresholds))
    after = as_tuples(gpulag.mine(values[genes][:, samples], all=True, **thresholds))
    assert {(frozenset(g), frozenset(s), length) for g, s, length, _ in before} == {
        (frozenset(genes[list(g)]), frozenset(samples[list(s)]), length)
        for g, s, length, _ in after
    }


@pytest.mark.parametrize("factor", [1e-300, 1e-42, 1e42, 1e300])
def test_magnitudes_beyond_float32(factor):
    values = one_cluster(15, 4, noise=0.01).cube.values
    plain, scaled = gpulag.mine(values, all=True), gpulag.mine(values * factor, all=True)
    assert len(plain.clusters) > 0
    assert as_tuples(scaled) == as_tuples(plain)
    np.testing.assert_allclose(scaled.members.scale / factor, plain.members.scale)


def test_long_windows():
    rise = np.linspace(1, 2, 70)
    values = np.array([1, 2, 3])[:, None, None] * np.outer([1, 2, 4], rise)
    values[2, :, 67] = values[2, :, 3]
    for min_times in (2, 65):
        found = as_tuples(gpulag.mine(values, min_genes=3, min_times=min_times, all=True))
        assert found == [((0, 1, 2), (0, 1, 2), 67, (0, 0, 0))]


def test_a_cluster_on_many_samples_is_found_without_visiting_their_subsets():
    planted = one_cluster(40, 24)
    result = gpulag.mine(planted.cube, min_genes=20, min_samples=5, epsilon=0.01, all=True)
    assert result.clusters[["n_genes", "n_samples", "length"]].to_numpy().tolist() == [[40, 24, 5]]
    assert result.members.start.tolist() == planted.truth.members.start.tolist()


def test_two_samples_that_exclude_each_other_do_not_stop_the_jump():
    values = one_cluster(30, 20, spare_samples=0).cube.values
    values = np.concatenate([values, values[:, -1:]], axis=1)
    found = as_tuples(gpulag.mine(values, min_genes=20, min_samples=5, epsilon=0.01, all=True))
    assert [samples for _, samples, *_ in found] == [tuple(range(20)), (*range(19), 20)]


@pytest.mark.parametrize("seed", range(6))
def test_jumping_and_batching_change_nothing(seed, monkeypatch):
    values = one_cluster(14, 8, noise=0.004 * (seed % 3), seed=seed).cube.values.copy()
    values[np.random.default_rng(seed).random(values.shape) < 0.004] = np.nan
    jumped = as_tuples(gpulag.mine(values, min_genes=5, all=True))
    monkeypatch.setattr(tuning, "FEWEST_SIBLINGS_TO_JUMP", 99)
    monkeypatch.setattr(tuning, "JOINS_AT_ONCE", 200)
    assert jumped
    assert jumped == as_tuples(gpulag.mine(values, min_genes=5, all=True))


def test_too_many_clusters_is_an_error_and_never_a_shorter_list():
    assert len(mine_case("table IV", all=True, max_clusters=4).clusters) == 4
    with pytest.raises(gpulag.SearchLimitError, match=r"max_clusters.*epsilon"):
        mine_case("table IV", all=True, max_clusters=3)


@pytest.mark.parametrize("limits", [(100, 1e9, 1e9), (1e9, 100, 1e9), (1e9, 1e9, 100)])
def test_too_much_work_is_an_error(limits, monkeypatch):
    extension, cliques, rows = limits
    work_limits = WorkLimits(Budget(extension), Budget(cliques), held_rows=rows, greedy_steps=0)
    monkeypatch.setattr(WorkLimits, "for_all", lambda _: work_limits)
    with pytest.raises(gpulag.SearchLimitError, match=r"too much work.*epsilon"):
        gpulag.mine(one_cluster(60, 6, noise=0.02).cube, all=True)
