"""The scores and peers by which `cluster` is judged, and its lead on real data."""

import numpy as np
import pytest

import gpulag
from cluster_peers import Peers, groups_of
from cluster_real import DataSet
from known_sets import KnownSets, as_matrix, four_scores, stability
from support.planted import mostly_flat

GENES = [f"g{row}" for row in range(200)]


def test_the_four_scores_of_a_small_case():
    known, found = (
        np.array([[1, 1, 1, 1, 0, 0], [0, 0, 0, 0, 1, 1]]),
        np.array([[1, 1, 0, 0, 0, 0]]),
    )
    assert four_scores(known, known) == pytest.approx([1, 1, 1, 1])
    assert four_scores(found, known) == pytest.approx([1 / 4, 1 / 2, 1 / 12, 1 / 6])
    assert stability([known, found]) == pytest.approx(1 / 3)


def test_true_sets_score_far_above_chance_and_others_near_it(write):
    sets, others = np.split(np.array(GENES), 10), np.reshape(GENES, (20, 10)).T
    text = "\n".join("\t".join([f"set{at}", "", *each]) for at, each in enumerate(sets))
    known = KnownSets(write("known.gmt", text), GENES)
    assert known.regulon_score(as_matrix(sets, GENES)) > 8
    assert known.regulon_score(as_matrix(others, GENES)) < 1
    assert [known.terms_enriched(as_matrix(each, GENES)) for each in (sets, others)] == [10, 0]


def test_the_peers_find_plain_clusters():
    means, labels = mostly_flat(200, 0, noise=0.2)
    peers, truth = Peers(means), sorted(np.flatnonzero(labels == at).tolist() for at in range(4))
    for found in (peers.k_means(4, 0), peers.fuzzy_c_means(4, 0), peers.wgcna(), peers.wgcna(4)):
        assert sorted(each.tolist() for each in found) == truth


def test_tight_clusters_match_regulons_and_repeat(real_data):
    data = DataSet(real_data, "staph", [0, 1])
    found = (gpulag.cluster(data.cube, 2, n_init=1, seed=seed, threads=1) for seed in data.seeds)
    runs = [groups_of(data.labels(each, "tight_cluster")) for each in found]
    scores = data.score(lambda seed: runs[seed])
    assert scores.regulons > 6
    assert scores.stability > 0.85
