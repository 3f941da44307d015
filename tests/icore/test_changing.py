"""Which genes change, with and without replicates."""

import numpy as np
import pandas as pd
import pytest

import gpulag
from gpulag.icore.changing import Q_COLUMNS, TOO_FEW_CHANGE, UNCHANGED
from gpulag.stats.counting import depths_of_scaled_counts
from gpulag.stats.shared_shapes import relative_weights
from support.planted import mostly_flat, with_replicates

BROAD = {"k": 4, "tight": False, "n_init": 2}


def assert_true_genes_are_kept(found, labels):
    kept = found.genes.cluster.notna().to_numpy()
    assert kept[labels >= 0].mean() >= 0.95
    assert kept[labels < 0].mean() <= 0.02
    assert set(found.genes.note[~kept]) == {UNCHANGED}


def test_replicates_set_flat_genes_aside_but_leave_them_in_the_background():
    means, labels = mostly_flat(noise=0)
    sets = {f"term {at}": [f"g{row}" for row in np.flatnonzero(labels == at)] for at in range(4)}
    found = gpulag.cluster(with_replicates(means, 0.5, n_times=6), 4, gene_sets=sets)
    assert_true_genes_are_kept(found, labels)
    for table in (found.enrichment, found.tight_enrichment):
        best = table[table.q_value < 1e-50]
        assert sorted(best.term) == list(sets)
        assert best.fold.between(30, 40).all()  # of 6,000 genes, not of those that change
    assert found.tight_clusters.n_genes.between(148, 170).tolist() == [True] * 4
    assert not (found.genes[list(Q_COLUMNS)].min(axis=1)[found.genes.note != ""] < 0.05).any()


@pytest.mark.parametrize(
    "flaws", [{}, {"gaps": 0.1}, {"unevenness": 0.5}, {"conditions": 6, "noise": 0.15}]
)
def test_without_replicates_profiles_tell_true_genes_from_flat_ones(flaws):
    means, labels = mostly_flat(**flaws)
    found = gpulag.cluster(means, **BROAD)
    assert_true_genes_are_kept(found, labels)
    assert found.genes[list(Q_COLUMNS)].isna().all(axis=None)


def test_one_rising_profile_does_not_bring_the_flat_genes_along():
    means, labels = mostly_flat(clusters=1)
    assert_true_genes_are_kept(gpulag.cluster(means, **BROAD), labels)


def test_given_errors_also_keep_a_gene_with_a_shape_of_its_own():
    means, labels = mostly_flat()
    means[-1], labels[-1] = np.random.default_rng(5).normal(0, 0.6, 12), 4
    found = gpulag.cluster(means, errors=np.full(means.shape, 0.3), **BROAD)
    assert_true_genes_are_kept(found, labels)
    assert found.genes.note.iloc[-1] == ""


def test_a_few_genes_among_very_many_flat_ones_are_found():
    means, labels = mostly_flat(100, 5900)
    means[-1], labels[-1] = np.random.default_rng(5).normal(0, 2, 12), 4
    found = gpulag.cluster(means, **BROAD)
    assert_true_genes_are_kept(found, labels)
    assert found.genes.note.iloc[-1] == ""


def test_shared_profiles_keep_weak_genes_that_the_f_test_misses():
    genes = gpulag.cluster(gpulag.simulate_profiles(clusters=4).cube, **BROAD).genes
    assert (genes.q_change < 0.05).mean() < 0.97 < 0.99 < genes.cluster.notna().mean()


def test_where_all_genes_change_nearly_none_is_lost():
    means, _ = mostly_flat(flat=0, conditions=6, noise=0.4)
    assert gpulag.cluster(means, **BROAD).genes.cluster.notna().mean() > 0.99


def test_marker_genes_change_although_shuffling_keeps_them_markers():
    rng = np.random.default_rng(0)
    means = np.eye(6)[rng.integers(6, size=400)] + rng.normal(0, 0.1, (400, 6))
    found = gpulag.cluster(means, 6)
    assert (found.genes.cluster.count(), len(found.tight_clusters)) == (400, 6)


def test_the_false_discovery_rate_holds_on_counts():
    rng, false, found = np.random.default_rng(0), np.zeros(3), np.zeros(3)
    for _ in range(3):
        means = rng.lognormal(4, 1.8, (3000, 1)) * rng.lognormal(0, 0.3, 24)
        means[:300] *= rng.lognormal(0, 0.7, (300, 8)).repeat(3, axis=1)
        shape = 1 / (
            (0.02 + 1 / means.mean(axis=1, keepdims=True)) * rng.lognormal(0, 0.5, (3000, 1))
        )
        counts = rng.poisson(means * rng.gamma(shape, 1 / shape, means.shape))
        cube = with_replicates(counts[:, ::3] * 1.0, 0, n_times=4, columns=counts * 1.0)
        genes = gpulag.cluster(cube, transform="counts", **BROAD).genes
        called = genes[list(Q_COLUMNS)].to_numpy() < 0.05
        false, found = false + called[300:].sum(axis=0), found + called.sum(axis=0)
    assert (found > 450).all()
    assert (false / found < 0.065).all()


@pytest.mark.parametrize("kind", ["normal", "heavy tails", "replicates", "errors"])
@pytest.mark.parametrize("k", [None, 3])
def test_noise_gives_an_empty_result(kind, k):
    rng, shape = np.random.default_rng(1), (1000, 8)
    data = rng.standard_t(3, shape) if kind == "heavy tails" else rng.normal(size=shape)
    data = with_replicates(0 * data, 1) if kind == "replicates" else data
    found = gpulag.cluster(data, k, errors=np.ones(shape) if kind == "errors" else None)
    assert (len(found.clusters), len(found.tight_clusters), found.gap) == (0, 0, None)
    assert set(found.genes.note) <= {UNCHANGED, TOO_FEW_CHANGE}


def test_an_empty_result_prints_saves_and_loads(tmp_path):
    cube = with_replicates(np.zeros((200, 6)), 1)
    found = gpulag.cluster(cube, gene_sets={"a": cube.genes[:20]})
    assert found.summary().startswith("No clusters: too few genes change")
    assert "`keep_unchanged`" in found.summary()
    assert found.run["choice_of_k"]["verdict"] == "none"
    found.save(tmp_path / "out")
    again = gpulag.load_result(tmp_path / "out")
    assert again.summary() == found.summary()
    for name, table in found.tables().items():
        pd.testing.assert_frame_equal(again.tables()[name], table)
    assert gpulag.cluster(cube, 3, keep_unchanged=True).genes.cluster.count() == 200


def test_fewer_changing_genes_than_clusters_are_named_and_no_error():
    means = np.zeros((300, 6))
    means[:3] = np.random.default_rng(0).normal(0, 20, (3, 6))
    found = gpulag.cluster(with_replicates(means, 1), 5)
    assert found.clusters.empty
    assert found.genes.note[:3].tolist() == [TOO_FEW_CHANGE] * 3
    assert (found.genes.q_change[:3] < 1e-6).all()


@pytest.mark.parametrize("shape", [(30, 8), (150, 4), (1000, 3)])
def test_all_genes_stay_where_too_little_was_measured_to_judge(shape):
    found = gpulag.cluster(np.random.default_rng(0).normal(size=shape), 2)
    assert found.genes.cluster.notna().all()
    assert "cannot show which genes change" in " ".join(found.run["notes"])


def test_only_listed_genes_are_tested():
    means, _ = mostly_flat(flat=600, noise=0)
    cube = with_replicates(means, 0.3)
    genes = gpulag.cluster(cube, genes=cube.genes[550:650], **BROAD).genes
    assert genes.q_change.notna().to_numpy().nonzero()[0].tolist() == list(range(550, 650))
    assert genes.cluster[550:600].notna().all()


def test_the_strains_of_e_coli_differ_in_the_published_genes(real_data):
    folder = real_data / "ecoli"
    cube = gpulag.read_cube(folder / "expression.tsv.gz", folder / "design.tsv")
    genes = gpulag.cluster(cube, **BROAD).genes
    published = (real_data / "truth" / "ecoli_rpos_genes.txt").read_text().split()
    assert np.isin(published, genes.gene[genes.q_differs < 0.05]).mean() >= 0.9


@pytest.mark.parametrize("conditions", [6, 12])
def test_shallow_libraries_make_no_clusters_without_replicates(conditions):
    rng = np.random.default_rng(0)
    expected = rng.lognormal(3, 1.8, (4000, 1)) * np.geomspace(0.4, 2.5, conditions)

    def cluster():
        counts = rng.poisson(expected * rng.gamma(30, 1 / 30, expected.shape))
        return gpulag.cluster(counts, transform="counts", **BROAD).genes.cluster.notna()

    assert not cluster().any()
    expected[:300, ::2] *= 8
    expected[:, 1] = 0  # a library that failed
    kept = cluster()
    assert kept[:300].mean() > 0.9
    assert kept[300:].mean() < 0.02


def test_scaled_counts_show_their_depths():
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(3, 1.8, (4000, 1)) * np.geomspace(0.4, 2.5, 12))
    depths = counts.sum(axis=0) / 1e6
    cpm = np.round(counts / depths, 2)
    np.testing.assert_allclose(depths_of_scaled_counts(np.log2(cpm + 1)), depths, rtol=0.01)
    assert depths_of_scaled_counts(np.log2(cpm / rng.uniform(1, 5, (4000, 1)) + 1)) is None
    assert depths_of_scaled_counts(counts * 1.0) is None
    assert gpulag.cluster(cpm, transform="log2", **BROAD).profiles.empty


def test_an_empty_result_says_why_it_has_no_gap_curve():
    found = gpulag.cluster(np.random.default_rng(0).normal(size=(300, 8)))
    with pytest.raises(gpulag.ParameterError, match="there are no clusters"):
        found.gap_figure()


@pytest.mark.filterwarnings("error")
def test_a_missing_mean_has_no_weight_whatever_its_error():
    weights = relative_weights(np.array([[1, np.nan, 2]]), np.array([[1.0, 0, 2]]), np.ones(1))
    assert weights.tolist() == [[1, 0, 0.25]]
