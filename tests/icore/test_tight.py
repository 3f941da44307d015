"""Tight clusters, and their place in the result."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score as ari

import gpulag
from gpulag.icore.tight import tuning
from gpulag.icore.tight.ensemble import merge_linked
from gpulag.icore.tight.find import find_tight_clusters
from gpulag.icore.tight.homogeneity import find_clouds
from gpulag.stats.shared_shapes import unit
from gpulag_backends import NumpyBackend
from support.planted import mostly_flat
from support.strict_backend import StrictBackend

HOST = NumpyBackend.open(threads=1)


def planted(genes=500, clusters=5, **options):
    return mostly_flat(genes, 0, clusters=clusters, **options)


def test_five_planted_clusters_come_out_as_five(backend):
    means, labels = planted(gaps=0.05)
    found = find_tight_clusters(backend, means)
    assert len(found.stability) == 5
    assert ari(labels, found.label) > 0.99
    assert min(found.stability.min(), found.correlation.min(), found.gene_stability.mean()) > 0.9


@pytest.mark.parametrize(
    "case",
    [
        {"conditions": 3, "noise": 0.05},
        {"conditions": 4, "noise": 0.15},
        {"conditions": 48, "noise": 0.7},
        {"conditions": 8, "gaps": 0.1, "noise": 0.2},
        {"conditions": 600, "genes": 150},
        {"noise": 0},
        {"unevenness": 0.5},
        {"clusters": 1},
        {"clusters": 20, "genes": 800},
        {"clusters": 3, "genes": 30},
    ],
    ids=str,
)
def test_the_number_follows_the_data(case):
    means, labels = planted(**case)
    found = find_tight_clusters(HOST, means)
    assert len(found.stability) == labels.max() + 1
    assert ari(labels, found.label) > 0.96


@pytest.mark.parametrize("conditions", [3, 4, 12, 40])
def test_noise_has_none(conditions):
    rng = np.random.default_rng(conditions)
    normal = rng.normal(size=(1500, conditions))
    uneven, smooth = normal * rng.lognormal(0, 0.5, conditions), normal.cumsum(axis=1)
    for noise in (normal, uneven, smooth, np.exp(normal), rng.standard_t(3, normal.shape)):
        assert (find_tight_clusters(HOST, noise).label == -1).all()


@pytest.mark.parametrize("conditions", [4, 6])
def test_a_continuum_of_rising_and_falling_genes_is_not_two_clouds(conditions):
    rng = np.random.default_rng(0)
    shapes = rng.normal(0, 0.9, (1500, conditions)) + np.linspace(-1, 1, conditions)
    means = shapes * rng.choice([-1, 1], (1500, 1)) * rng.lognormal(0, 0.5, (1500, 1))
    centred = means - means.mean(axis=1, keepdims=True)
    groups = KMeans(20, n_init=1, random_state=0).fit_predict(unit(centred))
    cloud = find_clouds(centred, groups, rng)[groups]
    assert np.bincount(cloud[cloud >= 0], minlength=1).max() < len(means) / 4


def test_a_lone_extreme_value_makes_a_cluster_only_with_replicates():
    means, labels = planted(conditions=60, noise=0.6)
    means[:50, 7] += 12 * means[:50].std(axis=1)
    found = find_tight_clusters(HOST, means)
    assert len(found.stability) == 5
    assert ari(labels, found.label) > 0.98
    assert len(find_tight_clusters(HOST, means, replicated=True).stability) > 5


def test_genes_beyond_the_sample_follow_their_neighbours(backend, monkeypatch):
    monkeypatch.setattr(tuning, "MOST_GENES_IN_GRAPH", 150)
    means, labels = planted()
    found = find_tight_clusters(backend, means)
    assert ari(labels, found.label) > 0.99
    assert np.nanmean(found.gene_stability) > 0.95


def test_neither_threads_nor_units_matter_and_the_means_are_not_changed():
    means = planted(1200, 12, noise=0.8, gaps=0.02)[0]
    means.flags.writeable = False
    expected = find_tight_clusters(HOST, means)
    for other in (
        find_tight_clusters(NumpyBackend.open(threads=3), means),
        find_tight_clusters(HOST, means * 2.0**200),
    ):
        np.testing.assert_equal(tuple(other), tuple(expected))


def test_the_host_seldom_waits():
    device = StrictBackend.open()
    find_tight_clusters(device, planted(200)[0])
    assert device.waits <= 20


def test_a_piece_joins_the_one_that_takes_its_links_but_not_for_size_alone():
    links = np.diag([400, 400, 40, 40, 6000, 0])
    links[0, 1], links[2, 0], links[3, 4] = 200, 30, 30
    assert merge_linked(links[None])[0, :5].tolist() == [0, 0, 0, 1, 2]


def test_a_bond_is_judged_against_the_links_that_leave_the_pieces():
    for to_each_other, is_merged in ((0, True), (9, False)):
        links = np.eye(100) * 1000 + to_each_other
        links[0, 1] += 100
        first, second = merge_linked(links[None])[0, :2]
        assert (first == second) == is_merged


@pytest.mark.parametrize("method", ["icore", "core"])
def test_the_result_covers_them(method, tmp_path):
    data = gpulag.simulate_profiles(genes=300, clusters=5, noise=0.2)
    found = gpulag.cluster(data.cube, 2, method=method)
    members = found.genes.groupby("tight_cluster")
    assert found.tight_clusters.n_genes.tolist() == members.size().tolist() == [60] * 5
    assert found.tight_clusters.cluster.tolist() == [each.mode()[0] for _, each in members.cluster]
    assert "5 tight clusters of 300 genes" in found.summary()
    agreement = gpulag.compare(found, data.truth)
    assert agreement.ari < 0.5
    assert (
        agreement.tight == gpulag.compare(found, data.truth, column="tight_cluster") == (1, 300, 0)
    )

    found.save(tmp_path / "out", report=False)
    again = gpulag.load_result(tmp_path / "out")
    pd.testing.assert_frame_equal(again.tight_clusters, found.tight_clusters, check_exact=True)
    var = pd.DataFrame(index=list(data.cube.genes))
    adata = SimpleNamespace(var=var, var_names=var.index, n_vars=300, varm={}, uns={})
    again.annotate(adata)
    assert var.gpulag_tight.astype(int).tolist() == found.genes.tight_cluster.tolist()

    without = gpulag.cluster(data.cube, 2, method=method, tight=False)
    assert without.tight_clusters is None
    assert without.genes.cluster.equals(found.genes.cluster)
    without.annotate(adata)
    assert list(var) == ["gpulag"]
