"""`cluster`, from a table to a saved result."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import gpulag
from support.designs import loop_design
from support.fit_reference import fit_all, planted


@pytest.fixture
def read(tmp_path):
    def read_table(columns, genes=None, read_options=(), **sheet):
        names = [f"c{at}" for at in range(columns.shape[1])]
        pd.DataFrame(columns, genes, names).to_csv(
            tmp_path / "data.tsv", sep="\t", index_label="id"
        )
        pd.DataFrame({"name": names} | sheet).to_csv(tmp_path / "sheet.csv", index=False)
        return gpulag.read_cube(tmp_path / "data.tsv", tmp_path / "sheet.csv", **dict(read_options))

    return read_table


def test_replicates_beat_their_plain_means(backend):
    data = gpulag.simulate_profiles(genes=1500, samples=10, clusters=6, noise=1.2, unevenness=0.8)
    found = gpulag.cluster(data.cube, 6, keep_unchanged=True, tight=False, backend=backend)
    plain = gpulag.cluster(data.cube.values, 6, keep_unchanged=True, tight=False)
    assert (
        gpulag.compare(found, data.truth).ari
        > ari(plain.genes.cluster, data.truth.genes.cluster) + 0.08
    )
    assert (found.run["parameters"]["errors"], plain.run["parameters"]["errors"]) == (
        "moderated",
        "equal",
    )
    assert "weights are equal" in " ".join(plain.run["notes"])


def test_the_misfit_is_what_the_errors_leave_unexplained(read):
    rng, condition = np.random.default_rng(0), np.arange(36) // 3
    means, *_ = planted(1000, 12, noise=0)
    for share in (0, 0.1):
        strayed = means + rng.normal(0, share**0.5 * means.std(axis=1, keepdims=True), means.shape)
        cube = read(strayed[:, condition] + rng.normal(0, 0.1, (1000, 36)), condition=condition)
        assert gpulag.cluster(cube, 4, tight=False).run["misfit"] == pytest.approx(
            share / (1 + share), abs=0.015
        )


def test_core_reports_the_correlation_with_the_profile_that_it_returns():
    means, *_ = planted(200, 8, noise=0.1)
    means[::3] *= -3  # the strong minority seeds the profiles, which are then turned over
    found = gpulag.cluster(means, 4, method="core", keep_unchanged=True, tight=False)
    profiles = found.profiles.set_index("cluster").loc[found.genes.cluster].to_numpy()
    expected = [np.corrcoef(*pair)[0, 1] for pair in zip(means, profiles, strict=True)]
    np.testing.assert_allclose(found.genes.correlation, expected, atol=1e-9)


def test_margins_tell_firm_members_from_flat_genes():
    means, errors, labels = planted(2000, noise=0.5)
    means[:500] = np.random.default_rng(0).normal(0, errors[:500])
    genes = gpulag.cluster(means, 4, errors=errors, tight=False).genes
    firm = (genes.margin >= 6).to_numpy()
    assert firm[:500].mean() < 0.1 < 0.85 < firm[500:].mean()
    assert ari(labels[500:][firm[500:]], genes.cluster[500:][firm[500:]]) > 0.995
    assert (genes.cluster != genes.next_cluster).all()


def test_every_gene_is_accounted_for_and_survives_saving(read, tmp_path):
    rng = np.random.default_rng(0)
    counts = rng.poisson(2 ** (planted()[0].repeat(2, axis=1) + 7) * rng.uniform(0.5, 2, 16)) * 1.0
    counts[0], counts[1], counts[2, 4:], counts[3], counts[4] = 50, 0, np.nan, np.nan, np.eye(16)[0]
    genes = ["=x", "007", "NA", "a", "a", *map(str, range(295))]
    conditions = np.repeat(["cluster", "=b", "-1", "c", "d", "e", "f", "'g"], 2)
    found = gpulag.cluster(read(counts, genes, condition=conditions), max_k=5, transform="counts")
    assert found.genes.gene.tolist() == genes
    assert found.genes.note[:6].tolist() == [
        "constant",
        "constant, and below the minimum expression (1) everywhere",
        *["fewer than three observed conditions"] * 2,
        "below the minimum expression (1) everywhere",
        "",
    ]
    assert found.genes.cluster.isna().tolist() == [True] * 5 + [False] * 295
    assert found.clusters.n_genes.is_monotonic_decreasing

    found.save(tmp_path / "out")
    again = gpulag.load_result(tmp_path / "out")
    for table in ("genes", "profiles", "gap"):
        pd.testing.assert_frame_equal(
            getattr(again, table), getattr(found, table), check_exact=True
        )
    assert (again.run, again.summary()) == (found.run, found.summary())
    lines = (tmp_path / "out" / "genes.tsv").read_text().splitlines()
    assert lines[0].startswith("gene\trow\tcluster\tscale\tshift\tdistance\tnote\t")
    assert lines[1] == "'=x\t0\t\t\t\t\tconstant" + "\t" * 8
    assert lines[6].split("\t")[2].isdigit()


@pytest.mark.parametrize("headings", ["columns", "conditions"])
def test_given_errors_are_matched_by_name_and_used_as_they_are(read, tmp_path, headings):
    means, errors, _ = planted(60, noise=0.5)
    genes, conditions = [f"g{at}" for at in range(60)], list("hgfedcba")
    cube = read(means, genes, condition=conditions)
    names = conditions if headings == "conditions" else cube.sheet.index
    pd.DataFrame(errors, genes, names).iloc[::-1, ::-1].to_csv(
        tmp_path / "se.csv", sep=";", decimal=","
    )
    found = gpulag.cluster(cube, 4, errors=tmp_path / "se.csv")
    expected = fit_all(means, errors, found.profiles[conditions].to_numpy(), positive=True)
    own = expected[:, np.arange(60), found.genes.cluster.to_numpy(int) - 1]
    np.testing.assert_allclose(found.genes[["scale", "shift", "distance"]].T, own, rtol=1e-8)
    assert found.run["inputs"][-1]["name"] == "se.csv"


def test_data_in_memory_keeps_its_checksum_beside_a_file_of_errors(tmp_path):
    means, errors, _ = planted(60, noise=0.5)
    genes, conditions = [f"g{at}" for at in range(60)], list("abcdefgh")
    cube = gpulag.Cube.from_array(means[..., None], genes=genes, samples=conditions)
    pd.DataFrame(errors, genes, conditions).to_csv(tmp_path / "se.csv")
    inputs = gpulag.cluster(cube, 4, errors=tmp_path / "se.csv").run["inputs"]
    assert [each["name"] for each in inputs] == ["array", "se.csv"]
    assert inputs[0] == gpulag.cluster(cube, 4).run["inputs"][0]


def test_given_errors_follow_the_transform_and_weigh_replicates(read, tmp_path):
    means, errors, _ = planted(60)
    linear = 2 ** (means + 10) - 1
    spread = errors * np.log(2) * (linear + 1)
    cube = read(linear.repeat(2, axis=1), condition=np.arange(16) // 2)
    table = pd.DataFrame(
        spread.repeat(2, axis=1) * np.tile([5 / 3, 5 / 4], 8), columns=cube.sheet.index
    )
    table.to_csv(tmp_path / "se.csv", index_label="id")
    expected = gpulag.cluster(means, 4, errors=errors).genes.distance
    for given in (tmp_path / "se.csv", spread):
        found = gpulag.cluster(cube, 4, errors=given, transform="log2")
        np.testing.assert_allclose(found.genes.distance, expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,c0,c1,c2\na,1,1,1\n", "no errors for these genes of the data: 'b'"),
        ("id,c0,c1,c2\nb,1,1,1\na,1,1,1\nb,2,2,2\n", "names repeat: 'b'"),
        ("id,c0,c1,c2\na,1,1,1\nb,1,-1,1\n", "'b' has a negative one in column 'c1'"),
        ("id,c0,c1\na,1,1\nb,1,1\n", "but lacks 'c2'"),
        ("id,p,q,r\na,1,1,1\nb,1,1,1\n", "or one for each condition"),
    ],
)
def test_errors_that_do_not_match(read, write, text, message):
    cube = read(np.array([[1.0, 2, 4], [2, 1, 0]]), ["a", "b"], condition=list("xyz"))
    with pytest.raises(gpulag.InputError, match=message):
        gpulag.cluster(cube, 1, errors=write("se.csv", text))


def test_adjust_recovers_clusters_under_array_and_dye_effects(read):
    rng, (condition, factors) = np.random.default_rng(0), loop_design()
    means, _, labels = planted(300, 4, noise=0)
    columns = means[:, condition] + rng.normal(0, 4, (300, 12)).repeat(2, axis=1)
    columns += np.tile(rng.normal(0, 4, (300, 2)), 12) + rng.normal(0, 0.1, columns.shape)
    cube = read(columns, condition=condition, **factors, gaps=["", *"x" * 23])
    assert ari(labels, gpulag.cluster(cube, 4, keep_unchanged=True).genes.cluster) < 0.7
    assert ari(labels, gpulag.cluster(cube, 4, adjust=["Array", "dye"]).genes.cluster) == 1
    for name, message in {"batch": "no column 'batch'", "gaps": "no 'gaps' for 'c0'"}.items():
        with pytest.raises(gpulag.InputError, match=message):
            gpulag.cluster(cube, 4, adjust=name)


def test_conditions_need_not_form_a_grid(read):
    means = planted(conditions=5)[0]
    sheet = {"condition": ["control", *["drug"] * 2, *["heat"] * 2], "time": [0, 1, 4, 2, 8]}
    found = gpulag.cluster(read(means, read_options={"aligned": False}, **sheet), 4)
    assert list(found.profiles)[1:] == ["control_0", "drug_1", "drug_4", "heat_2", "heat_8"]
    assert not any("lag" in note or "missing" in note for note in found.run["notes"])


def test_one_time_course_needs_no_condition(read):
    for options in ({}, {"by": "time"}):
        cube = read(
            planted()[0], read_options=options, time=[8, 4, 2, 0] * 2, replicate=[1] * 4 + [2] * 4
        )
        assert cube.conditions == ("0", "2", "4", "8")
    with pytest.raises(gpulag.InputError, match="no column 'condition'"):
        read(planted()[0], time=[8, 4, 2, 0] * 2, tissue=[1] * 4 + [2] * 4)


def test_galactose_classes_for_ten_seeds(real_data):
    folder = real_data / "galactose"
    cube = gpulag.read_cube(folder / "expression.tsv.gz", folder / "design.tsv")
    for seed in range(10):
        found = gpulag.cluster(cube, 4, tight=False, seed=seed)
        assert gpulag.compare(found, folder / "classes.tsv").ari >= 0.93


def test_dye_swap_runs_on_centred_channels(real_data):
    folder = real_data / "dye_swap"
    cube = gpulag.read_cube(folder / "expression.tsv.gz", folder / "design.tsv", by="Sample")
    found = gpulag.cluster(cube, 4, adjust=["Array", "Dye"], keep_unchanged=True, tight=False)
    assert found.run["parameters"]["median_centred"]
    assert found.clusters.n_genes.sum() == 5776


def test_a_data_frame_of_errors_is_matched_to_a_cube_by_label(read):
    means, errors, _ = planted(60)
    genes, conditions = [f"g{at}" for at in range(60)], list("hgfedcba")
    cube = read(means, genes, condition=conditions)
    table = pd.DataFrame(errors, genes, conditions).iloc[::-1, ::-1]
    ours, expected = (gpulag.cluster(cube, 4, errors=each) for each in (table, errors))
    assert ours.genes.equals(expected.genes)


def test_a_condition_without_values_has_no_profile(read):
    means = planted()[0]
    means[:, 2] = np.nan
    found = gpulag.cluster(read(means, condition=list("abcdefgh")), 4)
    assert "".join(found.profiles.columns[1:]) == "abdefgh"
    assert "Left out the conditions 'c'" in " ".join(found.run["notes"])


def test_noise_is_rarely_firm_with_few_conditions(read):
    columns = np.random.default_rng(0).normal(size=(2000, 12))
    found = gpulag.cluster(read(columns, condition=np.arange(12) // 3), 9)
    assert (found.genes.margin >= 6).mean() < 0.02


@pytest.mark.parametrize("replicates", [(2, 2, 6), (2, 2, 8, 8), (1, 3, 9)])
def test_unequal_replicates_make_no_clusters_of_noise(read, replicates):
    condition = np.repeat(range(len(replicates)), replicates)
    columns = np.random.default_rng(0).normal(size=(1000, len(condition)))
    found = gpulag.cluster(read(columns, condition=condition), max_k=10)
    assert found.run["choice_of_k"]["verdict"] == "none"


@pytest.mark.parametrize("flaw", ["one fraction", "all fractions", "empty library", "gaps"])
def test_depth_makes_no_clusters_of_noise(read, flaw):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(3, 2, (800, 1)) * rng.lognormal(0, 0.4, 15)) * 1.0
    if flaw == "one fraction":
        counts[0, 0] = 0.5
    if flaw == "all fractions":
        counts *= rng.uniform(0.97, 1.03, counts.shape)
    if flaw == "empty library":
        counts[:, 0] = 0
    if flaw == "gaps":
        counts[rng.random(counts.shape) < 0.2] = np.nan
    found = gpulag.cluster(read(counts, condition=np.arange(15) // 3), max_k=6)
    assert found.run["choice_of_k"]["verdict"] == "none"
    assert "median of ratios" in " ".join(found.run["notes"])


def test_centring_leaves_what_most_of_a_gene_list_shares(read):
    rng, labels = np.random.default_rng(0), np.arange(600) % 3
    rising = np.array([[0, 2, 2, 2, 2], [0, 0, 1, 2, 2], [0, 1, 3, 1, 0.0]])
    columns = rising[labels].repeat(3, axis=1) * rng.uniform(0.5, 2, (600, 1))
    columns += rng.normal(8, 1, (600, 1)) + rng.normal(0, 0.1, columns.shape)
    found = gpulag.cluster(read(columns, condition=np.arange(15) // 3), 3)
    assert ari(labels, found.genes.cluster) == 1
    assert np.corrcoef(found.profiles.iloc[:, 1:], rising)[:3, 3:].max(axis=0).min() > 0.99
