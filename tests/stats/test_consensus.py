"""The groups that recur over many clusterings."""

import numpy as np
import pytest

from gpulag.stats.consensus import consensus, refine

TRUTH = np.repeat([0, 1, 2, -1], [40, 30, 20, 10])


def renumbered(labels, rng):
    return np.array([np.append(rng.permutation(run.max() + 1), -1)[run] for run in labels])


def test_equal_runs_give_their_clusters_with_full_stability(backend):
    labels = renumbered(np.tile(TRUTH, (6, 1)), np.random.default_rng(0))
    found = consensus(backend, labels)
    np.testing.assert_array_equal(found.label, TRUTH)
    np.testing.assert_array_equal(found.stability, 1)
    np.testing.assert_array_equal(found.gene_stability, np.where(TRUTH < 0, np.nan, 1))
    np.testing.assert_array_equal(found.matches, labels[:, [0, 40, 70]].T)


def test_stabilities_count_the_runs(backend):
    labels = np.tile(TRUTH, (10, 1))
    labels[:3, 0] = 1
    labels[:5, TRUTH == 2] = -1
    labels[:2, TRUTH < 0] = 3
    found = consensus(backend, renumbered(labels, np.random.default_rng(0)))
    np.testing.assert_array_equal(found.label, TRUTH)
    assert found.membership[:, 0] == pytest.approx([0.7, 0.3, 0])
    assert found.stability == pytest.approx([0.7 + 0.3 * 39 / 40, 0.7 + 0.3 * 30 / 31, 0.5])
    assert consensus(backend, labels, least_membership=0.8).label[0] == -1


@pytest.mark.parametrize("lowest", [0, -1])
def test_unrelated_or_empty_runs_give_nothing(backend, lowest):
    labels = np.random.default_rng(0).integers(lowest, 20 * (lowest + 1), (20, 1000))
    found = consensus(backend, labels)
    assert (found.label == -1).all()
    assert found.membership.shape == (0, 1000)


def test_refining_mends_a_poor_start_and_leaves_out_what_seldom_recurs(backend):
    labels = np.tile(TRUTH, (10, 1))
    labels[:7, 0] = -1
    labels[:8, TRUTH == 2] = -1
    start = TRUTH.copy()
    start[5:10], start[40:45] = 3, 0
    found = refine(
        backend, renumbered(labels, np.random.default_rng(0)), start, least_stability=0.4
    )
    np.testing.assert_array_equal(found.label, np.r_[-1, np.where(TRUTH == 2, -1, TRUTH)[1:]])
    assert found.stability == pytest.approx([0.7 + 0.3 * 39 / 40, 1])
