"""The default list's promises, above all where the search is not exhaustive."""

from itertools import combinations

import numpy as np
import pytest

import gpulag
from gpulag.lagminer.work_limits import Budget, WorkLimits
from support.checks import as_tuples, assert_default_promises, genes_of
from support.cubes import one_cluster, small_case
from support.reference import Reference, size, without_near_copies


@pytest.fixture
def limit_effort(monkeypatch):
    """Leave small inputs to the greedy search, where they can be checked against the exact one."""

    def limit(extension=1e6, cliques=2e6, held_rows=1e7):
        def work_limits():
            return WorkLimits(
                Budget(1e7, extension), Budget(1e7, cliques), held_rows, greedy_steps=1e7
            )

        monkeypatch.setattr(WorkLimits, "for_default_list", work_limits)

    return limit


@pytest.mark.parametrize("seed", range(2000, 2120))
def test_greedy_entries_are_valid_maximal_and_distinct(seed, limit_effort):
    limit_effort(extension=0, cliques=0, held_rows=[1e7, 300][seed // 8 % 2])
    values, thresholds = small_case(seed)
    found = as_tuples(gpulag.mine(values, **thresholds))
    assert_default_promises(found, values, thresholds)
    assert bool(found) == bool(Reference(values, **thresholds).optimal())


@pytest.mark.parametrize("seed", range(6))
def test_greedy_list_is_close_to_the_exact_one(seed, limit_effort):
    cube = one_cluster(150, 6, length=4 + seed % 3, noise=0.022, seed=seed).cube
    thresholds = {"min_genes": 20, "min_samples": 5, "epsilon": 0.12}
    exact = without_near_copies(as_tuples(gpulag.mine(cube, all=True, **thresholds)))
    limit_effort(cliques=2000)
    result = gpulag.mine(cube, **thresholds)
    found = as_tuples(result)

    assert not result.run["exhaustive"]
    assert "not exhaustive" in result.summary()
    assert size(found[0]) == pytest.approx(size(exact[0]), rel=0.05)
    assert len(genes_of(found) & genes_of(exact)) >= 0.9 * len(genes_of(exact))
    assert_default_promises(found, cube.values, thresholds, maximal=slice(1))


@pytest.mark.parametrize(("genes", "samples", "noise"), [(2000, 5, 0.03), (100, 20, 0.003)])
def test_default_finishes_where_listing_cannot(genes, samples, noise):
    planted = one_cluster(genes, samples, noise=noise)
    thresholds = {"min_genes": genes // 5, "min_samples": 5, "epsilon": 0.12}
    result = gpulag.mine(planted.cube, **thresholds)
    found = as_tuples(result)

    assert not result.run["exhaustive"]
    assert len(found[0][0]) > genes / 2
    assert len(found[0][1]) > 0.8 * samples
    assert genes_of(found) <= set(planted.truth.members.row)
    assert_default_promises(found, planted.cube.values, thresholds, maximal=slice(0))


@pytest.mark.parametrize("seed", range(4))
def test_greedy_search_finds_the_best_sample_set(seed, limit_effort):
    """Each gene follows the pattern on its own random share of the samples."""
    rng = np.random.default_rng(seed)
    follows = rng.random((200, 14)) >= 0.15
    pattern = np.outer(1.3 ** rng.permutation(14), [3, 5, 4, 6]) * rng.uniform(1, 3, (200, 1, 1))
    values = np.where(follows[:, :, None], pattern, np.nan)
    subsets = (subset for count in range(5, 10) for subset in combinations(range(14), count))
    largest = max(4 * len(subset) * follows[:, subset].all(axis=1).sum() for subset in subsets)
    limit_effort(extension=0)
    found = as_tuples(gpulag.mine(values, min_samples=5, epsilon=0.01))
    assert 0.95 * largest <= size(found[0]) <= largest
    assert_default_promises(found, values, {"min_samples": 5, "epsilon": 0.01}, maximal=slice(1))


def test_a_long_monotone_run_is_one_cluster():
    values = np.arange(1.0, 41)[:, None, None] * np.outer(1.5 ** np.arange(8), np.arange(1, 151))
    assert as_tuples(gpulag.mine(values)) == [(tuple(range(40)), tuple(range(8)), 150, (0,) * 40)]


def test_real_data(real_data):
    folder = real_data / "elutriation"
    cube = gpulag.read_cube(folder / "expression.tsv.gz", folder / "design.tsv")
    thresholds = {"min_genes": 20, "min_samples": 5, "epsilon": 0.3}
    optimal = as_tuples(gpulag.mine(cube, all=True, **thresholds))
    found = as_tuples(gpulag.mine(cube, **thresholds))

    assert (len(optimal), len(optimal[0][0])) == (349, 52)
    assert found == without_near_copies(optimal)
    assert_default_promises(found, cube.values, thresholds, maximal=slice(1))


@pytest.mark.parametrize("seed", range(3))
def test_planted_clusters_are_recovered(seed):
    planted = gpulag.simulate(seed=seed, cluster_samples=4 + seed)
    found = gpulag.mine(planted.cube, epsilon=0).members.sort_values("row", ignore_index=True)
    truth = planted.truth.members.sort_values("row", ignore_index=True)
    assert found[["gene", "start", "lag"]].equals(truth[["gene", "start", "lag"]])
    assert found.groupby(truth.cluster).cluster.nunique().tolist() == [1, 1, 1]
    np.testing.assert_allclose(found.scale.abs(), truth.scale.abs())
    np.testing.assert_allclose(found["shift"], truth["shift"], atol=1e-12)
