"""Controls, subjects, batches, covariates and bad libraries, in every analysis that takes them."""

import numpy as np
import pandas as pd
import pytest

import gpulag
from timing_data import cube_of, null_design, sheet_of

TIMES = np.arange(6)


def experiment(seed=0, genes=400, replicates=3):
    """Both samples drift, and the first 60 genes of "drug" also rise."""
    rng, sheet = np.random.default_rng(seed), sheet_of(TIMES, ("mock", "drug"), replicates)
    values = rng.normal(0, 0.2, (genes, len(sheet)))
    values[:60] += 3 * np.minimum(sheet.time / 3, 1).to_numpy() * (sheet.condition == "drug").values
    return values, sheet, rng


def notes_of(result):
    return " ".join(result.run["notes"])


def changing(result):
    table = result.timing
    return set(table.row[(table.q_change <= 0.05) & (table["sample"] == "drug")])


def assert_finds_the_rise(rows):
    assert len(set(rows) & set(range(60))) >= 58
    assert len(set(rows)) <= 68


def test_a_control_takes_out_the_drift_of_both_arms_in_every_analysis(tmp_path):
    values, sheet, rng = experiment()
    values[100:200] += rng.uniform(1, 2, (100, 1)) * np.sin(sheet.time.to_numpy())
    cube = cube_of(values, sheet)
    assert len(changing(gpulag.time_genes(cube))) > 150
    assert_finds_the_rise(changing(gpulag.time_genes(cube, control="mock")))
    clusters = gpulag.cluster(cube, 1, control="mock", tight=False)
    assert_finds_the_rise(clusters.genes.dropna(subset="cluster").row)
    modules = gpulag.find_modules(cube, control="mock", seeds=10)
    assert_finds_the_rise(modules.members.row)
    modules.save(tmp_path / "out", report=False)
    loaded = gpulag.load_result(tmp_path / "out")
    assert (loaded.run["samples"], loaded.values.shape) == (["drug"], values.shape)
    drawn = loaded.with_data(cube).measured.against_control().cube.values
    np.testing.assert_allclose(drawn[:60, 0].mean(axis=0), [0, 1, 2, 3, 3, 3], atol=0.1)


@pytest.mark.parametrize("layout", ["listed twice", "pasted", "for the control", "for the drug"])
def test_a_shared_start_counts_once_however_it_is_given(layout):
    values, sheet, _ = experiment()
    mock, drug = (
        np.flatnonzero((sheet.time == 0) & (sheet.condition == each)) for each in ("mock", "drug")
    )
    values[:, drug] = values[:, mock]
    twice = sheet.copy()
    twice.loc[drug, "column"] = sheet["column"][mock].to_numpy()
    expected = gpulag.time_genes(cube_of(values, twice), control="mock")
    dropped = {"for the control": drug, "for the drug": mock}.get(layout, [])
    given = (twice if layout == "listed twice" else sheet).drop(dropped)
    found = gpulag.time_genes(cube_of(values[:, given.index], given), control="mock")
    pd.testing.assert_frame_equal(found.timing, expected.timing, atol=1e-3)
    plain = values[:, sheet.time == 5].reshape(-1, 2, 3).mean(axis=2) @ [-1, 1]
    np.testing.assert_allclose(found.changes.query("time == 5").measured_change, plain, atol=1e-4)


def test_an_untreated_sample_with_only_the_first_time_is_the_start():
    values, sheet, _ = experiment()
    sheet = sheet[(sheet.time == 0) == (sheet.condition == "mock")]
    cube = cube_of(values[:, sheet.index], sheet)
    found = gpulag.time_genes(cube)
    assert found.with_data(cube).measured.cube.conditions == found.measured.cube.conditions
    assert (found.run["samples"], found.run["parameters"]["control"]) == (["drug"], None)
    assert found.timing.change[:60].median() == pytest.approx(3, abs=0.15)


def with_other_levels(samples=("mock", "drug")):
    """Nothing changes over time, but 60 genes are always higher in "drug"."""
    sheet = sheet_of(TIMES, samples)
    values = np.random.default_rng(0).normal(0, 0.2, (400, len(sheet)))
    values[:60] += 2.0 * (sheet.condition == "drug").to_numpy()
    return values, sheet


def test_one_pasted_column_does_not_join_two_conditions():
    values, sheet = with_other_levels()
    values[:, 28] = values[:, 10]
    found = gpulag.time_genes(cube_of(values, sheet))
    assert len(changing(found)) <= 1
    assert np.flatnonzero(found.measured.weights == 0).tolist() == [28]
    assert "'c28' are copies of 'c10'" in notes_of(found)


def test_a_control_without_a_start_does_not_join_the_starts_of_the_others():
    values, sheet = with_other_levels(("mock", "drug", "other"))
    found = gpulag.time_genes(cube_of(values[:, 3:], sheet[3:]), control="mock")
    assert len(changing(found)) <= 1
    assert "left out the times '0'" in notes_of(found)


@pytest.mark.parametrize("control", [None, "mock"])
def test_arms_can_share_several_times_before_the_treatment(control):
    values, sheet, _ = experiment()
    values[:, 18:24] = values[:, :6]
    found = gpulag.time_genes(cube_of(values, sheet), control=control)
    assert_finds_the_rise(changing(found))
    assert (found.changes.query("time == 1").measured_change == 0).all() == bool(control)


def test_a_control_on_another_clock_is_refused():
    values, sheet, _ = experiment()
    sheet["hours"] = sheet.time * np.where(sheet.condition == "mock", 1, 6)
    table = pd.DataFrame(values, [f"g{at}" for at in range(400)], sheet["column"].tolist())
    with pytest.raises(gpulag.InputError, match="it has 1 where 'drug' has 6"):
        gpulag.time_genes(gpulag.read_cube(table, sheet, time_label="hours"), control="mock")


@pytest.mark.parametrize("genes", [1, 3, 25, 400])
def test_one_wild_value_condemns_no_library(genes):
    values, sheet = with_other_levels()
    values[-1, 7] = -9
    assert gpulag.time_genes(cube_of(values[-genes:], sheet), centre=False).measured.weights.all()


def test_a_library_without_a_replicate_is_named():
    values, sheet = with_other_levels()
    found = gpulag.time_genes(cube_of(values[:, 2:], sheet[2:]))
    assert "'c2' have no replicate" in notes_of(found)


def test_a_flat_sample_is_pointed_out_and_one_that_responds_is_not():
    values, sheet, _ = experiment()
    assert "over time in 'mock' than in 'drug'" in notes_of(
        gpulag.time_genes(cube_of(values, sheet))
    )
    values[:60, :18] = values[:60, 18:] + values[60:120, :18]
    assert "`control`" not in notes_of(gpulag.time_genes(cube_of(values, sheet)))


def test_donors_that_drift_make_no_module():
    for seed in range(3):
        values, sheet, rng = experiment(seed, replicates=4)
        drift = rng.normal(size=(4, 6)).cumsum(axis=1)[sheet.replicate, sheet.time]
        values[100:200] += rng.uniform(0.5, 1, (100, 1)) * drift
        cube = cube_of(values, sheet.rename(columns={"replicate": "Donor"}))
        assert_finds_the_rise(gpulag.find_modules(cube, seeds=10).members.row)


def test_nested_subjects_do_not_make_genes_differ():
    values, sheet, rng = experiment()
    subject = sheet.replicate + 3 * (sheet.condition == "drug")
    values += rng.normal(0, 0.5, (len(values), 6))[:, subject]
    cube = cube_of(values, sheet.assign(patient=subject))
    found, ignored = (gpulag.cluster(cube, 1, subject=each, tight=False) for each in (None, "none"))
    assert "'patient', nested in" in notes_of(found)
    assert (found.genes.q_differs[60:] < 0.05).sum() <= 7
    assert (ignored.genes.q_differs[60:] < 0.05).sum() > 15
    assert "'patient' explains" in notes_of(ignored)


def test_a_batch_counts_by_default_where_the_design_allows():
    values, sheet, rng = experiment()
    sheet["batch"] = (sheet.replicate + (sheet.time > 2)) // 2
    values += rng.normal(0, 2, (len(values), 2))[:, sheet.batch]
    cube = cube_of(values, sheet)
    assert_finds_the_rise(changing(gpulag.time_genes(cube)))
    assert len(changing(gpulag.time_genes(cube, adjust="none"))) > 150
    confounded = gpulag.time_genes(cube_of(values, sheet.assign(batch=sheet.condition + "s")))
    assert confounded.run["parameters"]["adjust"] == []
    assert "may be one of batch" in notes_of(confounded)


def test_a_covariate_is_pointed_out_and_removed():
    values, sheet, rng = experiment()
    quality = rng.normal(size=len(sheet)) + sheet.time.to_numpy()
    values += rng.normal(0, 0.5, (len(values), 1)) * quality
    cube = cube_of(values, sheet.assign(RIN=[f"{each:.4f}".replace(".", ",") for each in quality]))
    assert "'RIN' explains" in notes_of(gpulag.time_genes(cube))
    found = gpulag.time_genes(cube, covariate="rin")
    assert_finds_the_rise(changing(found))
    assert "covariate='rin'" in found.run["python_call"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"adjust": ["replicate", "condition"]}, "^'condition' is confounded"),
        ({"adjust": "column"}, "^'column' is confounded"),
        ({"adjust": ["day", "lane"]}, "'day', 'lane' together are confounded"),
        ({"covariate": "time"}, "^'time' is confounded.*`covariate`"),
        ({"covariate": "condition"}, "needs numbers, but 'condition' is 'mock' for 'c0'"),
        ({"subject": "donor"}, "no column 'donor'.*`subject`"),
        ({"control": "none"}, "the samples are 'mock', 'drug'"),
        ({"control": "mock", "reference": "mock"}, "samples that are timed are 'drug'"),
    ],
)
def test_a_role_that_cannot_be_played_is_named(options, message):
    values, sheet, _ = experiment(genes=60)
    sheet = sheet.assign(day=sheet.index == 0, lane=sheet.index.isin([1, 2]))
    with pytest.raises(gpulag.GpulagError, match=message):
        gpulag.time_genes(cube_of(values, sheet), **options)


def test_a_swapped_pair_is_named_and_changes_nothing(tmp_path):
    values, sheet, _ = experiment(genes=3000)
    clean = gpulag.time_genes(cube_of(values, sheet))
    assert not any(clean.measured.notes)
    values[:, [21, 33]] = values[:, [33, 21]]
    found = gpulag.time_genes(cube_of(values, sheet))
    found.save(tmp_path / "out", report=False)
    columns = pd.read_csv(tmp_path / "out" / "columns.tsv", sep="\t").dropna(subset="note")
    assert (columns["column"].tolist(), columns.weight.tolist()) == (["c21", "c33"], [0, 0])
    assert columns.note.str.contains(r"resembles the condition drug_[345]").tolist() == [
        True,
        False,
    ]
    assert columns.note.iloc[1].endswith("drug_1")
    assert (found.timing.half_time - clean.timing.half_time).abs().median() < 0.1
    assert gpulag.load_result(tmp_path / "out").measured.notes == found.measured.notes


def test_the_wrong_library_of_dex_counts_is_named(real_data):
    folder = real_data / "dex_counts"
    found = gpulag.time_genes(gpulag.read_cube(folder / "expression.tsv.gz", folder / "design.tsv"))
    notes = dict(zip(found.values.columns, found.measured.notes, strict=True))
    assert notes["t1_rep1"][-2:] in ("4h", "5h", "6h")
    assert notes["t8_rep4"]
    assert sum(map(bool, notes.values())) <= 4


def test_a_wrong_library_is_left_out_beside_given_errors():
    values, sheet, _ = experiment(genes=1000)
    values[:, [21, 33]] = values[:, [33, 21]]
    errors = np.full((1000, 12), 0.1)
    found = gpulag.cluster(cube_of(values, sheet), k=2, errors=errors, tight=False)
    assert np.flatnonzero(found.measured.weights == 0).tolist() == [21, 33]


def test_a_donor_whose_arms_are_swapped_is_named():
    values, sheet, _ = experiment(genes=1000, replicates=4)
    sheet["donor"] = sheet.replicate
    mock, drug = np.flatnonzero((sheet.donor == 0) & (sheet.time > 1)).reshape(2, -1)
    values[:, [*mock, *drug]] = values[:, [*drug, *mock]]
    found = gpulag.time_genes(cube_of(values, sheet), control="mock")
    assert_finds_the_rise(changing(found))
    assert set(np.flatnonzero(found.measured.weights == 0)) >= {*mock[1:], *drug[1:]}


@pytest.mark.parametrize("options", [{"covariate": "age"}, {"adjust": "cage"}])
def test_an_effect_that_is_constant_in_each_nested_subject_hides_nothing(options):
    values, sheet, rng = experiment(replicates=4)
    mouse = (4 * sheet.time + sheet.replicate).to_numpy()
    sheet = sheet.assign(mouse=mouse, age=rng.integers(8, 30, 24)[mouse], cage=mouse % 2)
    found = gpulag.time_genes(cube_of(values, sheet), **options)
    assert_finds_the_rise(changing(found))
    half_times = found.timing.query("sample == 'drug' and row < 60").half_time
    assert half_times.median() == pytest.approx(2.1, abs=0.2)


def test_a_batch_that_is_the_donor_leaves_the_donors_drift_in_the_test():
    cube, options = null_design("crossed subjects that drift", np.random.default_rng(0))
    cube.sheet["batch"] = cube.sheet["donor"]
    assert (gpulag.time_genes(cube, **options).timing.q_change <= 0.05).sum() <= 3
