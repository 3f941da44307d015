"""`find_modules`, on planted modules and on genes that are independent."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom

import gpulag
from modules_accuracy import NULLS

SMALL = {"genes": 600, "samples": 6, "times": 10, "clusters": 2, "cluster_samples": 4}


def plant(**options):
    return gpulag.simulate(
        **SMALL | {"pattern": "random", "noise": 0.3, "cluster_times": 6} | options
    )


def find(cube, **options):
    """These cubes are small, so a tenth of the seeds is enough."""
    return gpulag.find_modules(cube, **{"seeds": 150} | options)


def least_score(found, planted):
    return min(gpulag.compare(found, planted.truth)[:4])


def test_every_back_end_recovers_members_lags_scales_and_extent(backend):
    planted = plant()
    found = find(planted.cube, backend=backend)
    assert least_score(found, planted) > 0.95
    pairs = planted.truth.members.merge(found.members, on="row")
    assert pairs.start_x.equals(pairs.start_y)
    np.testing.assert_allclose(pairs.shift_y, pairs.shift_x, atol=0.5)
    for _, module in pairs.groupby("cluster_x"):
        assert abs(np.median(module.scale_y / module.scale_x)) == pytest.approx(1, abs=0.05)
        assert abs(np.corrcoef(module.scale_x, module.scale_y)[0, 1]) > 0.99
    assert (found.members.q_value <= 0.05).all()
    assert found.clusters.half_time.is_monotonic_increasing
    np.testing.assert_allclose((found.profiles.value**2).groupby(found.profiles.cluster).sum(), 1)


def test_half_as_much_noise_as_pattern():
    sizes = {"genes": 4000, "samples": 10, "times": 14, "clusters": 8, "cluster_genes": 60}
    planted = plant(**sizes, cluster_samples=5, cluster_times=5, noise=0.5, seed=100)
    found = find(planted.cube, seeds=500)
    assert least_score(found, planted) >= 0.95
    assert len(found.clusters) == 8
    assert (~found.members.row.isin(planted.truth.members.row)).mean() <= 0.05


@pytest.mark.parametrize(
    "options",
    [
        {"noise": 0},
        {"missing": 0.1},
        {"pattern": "smooth", "autocorrelation": 0.8},
        {"autocorrelation": 1},
        {"pattern": "exact", "noise": 0.1, "autocorrelation": 0},
        {"times": 20, "max_lag": 12},
        {"cluster_genes": [15, 300], "cluster_samples": [5, 3], "cluster_times": [7, 6]},
        {"genes": 60, "clusters": 1, "cluster_genes": 60},
        {"samples": 2, "cluster_samples": 2, "times": 12, "cluster_times": 8},
        *(
            {
                "samples": 1,
                "cluster_samples": 1,
                "times": 24,
                "cluster_times": 12,
                "noise": 0.2,
                "seed": seed,
            }
            for seed in range(3)
        ),
    ],
    ids=str,
)
def test_kinds_of_data(options):
    planted = plant(**options)
    scores = gpulag.compare(find(planted.cube), planted.truth)
    assert min(scores[:2]) > 0.9
    assert min(scores[2:4]) > 0.8


def test_one_trend_in_all_of_a_few_samples_is_a_module():
    values = np.random.default_rng(0).normal(size=(1000, 3, 8))
    values[:80] = np.linspace(-1.5, 1.5, 8) + 0.2 * values[:80]
    members = find(values).members
    assert (members.row < 80).sum() > 75 > len(members) - 15


def test_a_gene_can_be_in_two_modules():
    halves = [plant(clusters=1, times=9, seed=seed) for seed in (0, 1)]
    members_first = (
        each.cube.values[np.argsort(~np.isin(np.arange(600), each.truth.members.row))]
        for each in halves
    )
    members = find(np.concatenate([*members_first], axis=2)).members
    assert (members.row.value_counts() == 2).sum() >= 38


def test_a_sample_that_responds_less_on_a_quiet_background():
    rng = np.random.default_rng(0)
    values, pattern = 0.2 * rng.normal(size=(1000, 4, 12)), rng.normal(size=(2, 8)) * [[1], [0.3]]
    for gene in range(80):
        values[gene, :2, gene % 4 : gene % 4 + 8] += pattern - pattern.mean(axis=1, keepdims=True)
    found = find(values)
    assert found.clusters[["samples", "length"]].to_numpy().tolist() == [["0;1", 8]]
    assert (found.members.row < 80).sum() == 80


def test_a_long_module_in_one_sample_among_empty_ones():
    planted = plant(genes=300, samples=1, cluster_samples=1, clusters=1, times=40, cluster_times=30)
    values = np.pad(planted.cube.values, ((0, 0), (1, 1), (0, 0)), constant_values=np.nan)
    found = find(gpulag.Cube.from_array(values, genes=planted.cube.genes, samples=["a", "s0", "b"]))
    assert least_score(found, planted) > 0.95
    assert "Set aside the samples 'a', 'b'" in found.run["notes"][0]


def test_positive_keeps_opposite_genes_apart():
    planted = plant(clusters=1, cluster_genes=80)
    members = find(planted.cube, sign="positive").members
    assert (members.scale > 0).all()
    pairs = planted.truth.members.merge(members, on="row")
    assert gpulag.compare(pairs.scale_x.to_numpy() > 0, pairs.cluster_y.to_numpy()) == (1, 80, 0)


def test_repeated_names_join_a_module_and_each_sign_has_its_own_enrichment():
    planted = plant(clusters=1, cluster_genes=60)
    truth, cube = planted.truth.members, planted.cube
    rows = np.r_[: len(cube.genes), truth.row[:5]]
    cube = gpulag.Cube.from_array(cube.values[rows], genes=np.array(cube.genes)[rows])
    found = find(
        cube, gene_sets={"up": truth.gene[truth.scale > 0], "down": truth.gene[truth.scale < 0]}
    )
    assert (found.members.row >= 600).sum() == 5
    clear = found.enrichment[found.enrichment.q_value < 1e-20]
    assert (sorted(clear.sign), sorted(clear.term)) == ([-1, 1], ["down", "up"])


def test_a_half_period_lag_is_flagged_as_an_unclear_sign():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(500, 4, 16))
    phases = rng.uniform(0, 6, (4, 1)) + np.pi / 3 * rng.integers(6, size=(60, 1, 1))
    values[:60] = np.sin(np.pi / 3 * np.arange(16) + phases) + 0.15 * values[:60]
    members = find(values).members
    assert members.sign_unclear[members.row < 60].mean() > 0.5
    assert find(plant().cube).members.sign_unclear.mean() < 0.05


def test_replicates_weigh_down_noisy_cells():
    planted, rng = plant(noise=0), np.random.default_rng(0)
    clean = planted.cube.columns
    spread = np.where(rng.random(clean.shape) < 0.2, 5, 0.2).repeat(3, axis=1)
    cube = replace(
        planted.cube, columns=rng.normal(clean.repeat(3, axis=1), spread), slots=np.arange(180) // 3
    )
    plain = find(gpulag.Cube.from_array(cube.values, genes=cube.genes))
    weighted = gpulag.compare(find(cube), planted.truth).gene_recovery
    assert weighted > 0.9 > gpulag.compare(plain, planted.truth).gene_recovery + 0.1


@pytest.mark.parametrize("name", NULLS)
def test_independent_genes_have_no_modules(name):
    assert gpulag.find_modules(NULLS[name](np.random.default_rng(0))).clusters.empty


def test_threads_levels_and_units_change_nothing():
    values = plant(noise=0.6).cube.values
    one, two = (find(values, threads=n) for n in (1, 3))
    assert one.members.equals(two.members)
    moved = find(1e-100 * (values + 1e6 * np.arange(6)[:, None]))
    assert min(gpulag.compare(moved, one)[:4]) > 0.97


@pytest.mark.parametrize("clusters", [0, 2])
def test_a_result_survives_saving_with_odd_genes_set_aside(tmp_path, clusters):
    values = plant(clusters=clusters).cube.values.copy()
    values[0], values[1], values[2, 1:], values[3, :, 1:] = 1, np.nan, np.nan, 0
    found = find(gpulag.Cube.from_array(values, samples=["=a", *"bcdef"]))
    assert (len(found.clusters), found.run["genes_searched"]) == (clusters, 598)
    found.save(tmp_path / "out")
    again = gpulag.load_result(tmp_path / "out")
    for table in ("clusters", "members", "profiles", "samples"):
        pd.testing.assert_frame_equal(
            getattr(again, table), getattr(found, table), check_exact=True
        )


@pytest.mark.parametrize("shape", [(10, 1, 4), (12, 2, 5), (65, 3, 4), (30, 40, 4)])
def test_tiny_cubes_run(shape):
    assert find(np.random.default_rng(0).normal(size=shape)).clusters.empty


def read_real(folder):
    return gpulag.read_cube(folder / "expression.tsv.gz", folder / "design.tsv")


def test_stress_has_distinct_modules_and_one_makes_ribosomes(real_data):
    cube = read_real(real_data / "stress")
    modules = [set(each.gene) for _, each in find(cube).members.groupby("cluster")]
    assert len(modules) >= 3
    assert max(map(len, modules)) <= len(cube.genes) / 4
    assert max(len(a & b) / len(a | b) for a, b in combinations(modules, 2)) < 0.3
    lines = (real_data / "yeast_go_slim.gmt").read_text().splitlines()
    term = next(
        set(line.split("\t")) for line in lines if line.startswith("rRNA processing")
    ) & set(cube.genes)
    assert (
        min(
            hypergeom.sf(len(each & term) - 1, len(cube.genes), len(term), len(each))
            for each in modules
        )
        < 1e-50
    )


def test_g1_genes_share_a_module_over_the_alpha_factor_series(real_data):
    found = find(read_real(real_data / "cell_cycle"), sign="positive")
    members = found.members.set_index("gene").cluster
    number = members[["YBR088C", "YER070W", "YLR103C", "YNL102W", "YAR007C", "YPL256C"]].mode()[0]
    assert {"alpha", "pramila_alpha_A"} <= set(found.clusters.samples[number - 1].split(";"))
    assert {"YBR088C", "YER070W", "YLR103C", "YNL102W"} <= set(members.index[members == number])


def test_large_windows_that_curves_cut_in_pieces_are_still_sought():
    sizes = {"genes": 2500, "samples": 4, "times": 16, "clusters": 3, "cluster_samples": 3}
    planted = plant(**sizes, cluster_genes=[350, 250, 20], cluster_times=[10, 6, 8], max_lag=3)
    assert gpulag.compare(find(planted.cube), planted.truth).gene_recovery > 0.95
