"""Saving and loading results."""

import json
from pathlib import Path

import pandas as pd
import pytest

import gpulag
from gpulag.results import tsv
from support.checks import assert_same_tables

AWKWARD = [
    "=1+1",
    "+a",
    "-b",
    "@c",
    "'d",
    " =e",
    "f\tg",
    "h\ni",
    "j\rk",
    '"l"',
    "007",
    "NA",
    "",
    "é",
]


@pytest.fixture(scope="module")
def values():
    return gpulag.simulate(genes=14, samples=5, clusters=1, cluster_genes=14).cube.values


@pytest.fixture(scope="module")
def result(values):
    samples = ["=a", "b;c", "d\\", "1", "e\tf"]
    return gpulag.mine(
        gpulag.Cube.from_array(values, genes=AWKWARD, samples=samples), permutations=1
    )


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_round_trip_keeps_awkward_names(result, tmp_path):
    result.save(tmp_path / "new" / "out")
    loaded = gpulag.load_result(tmp_path / "new" / "out")
    assert_same_tables(loaded, result)
    assert loaded.run == result.run
    assert loaded.members.gene.tolist() == AWKWARD
    assert loaded.clusters.samples[0] == "=a;b\\;c;d\\\\;1;e\tf"


@pytest.mark.parametrize("times", [range(12), [t / 2 for t in range(12)], list("abcdefghijkl")])
@pytest.mark.parametrize("min_times", [4, 12])
def test_round_trip_keeps_types_also_when_empty(values, times, min_times, tmp_path):
    result = gpulag.mine(gpulag.Cube.from_array(values, times=times), min_times=min_times)
    result.save(tmp_path / "out", report=False)
    loaded = gpulag.load_result(tmp_path / "out")
    assert_same_tables(loaded, result)
    assert loaded.summary() == result.summary()
    assert loaded.members.start_time.tolist() == [times[at] for at in result.members.start]


def test_formulas_stay_text_in_a_spreadsheet(result, tmp_path):
    result.save(tmp_path / "out", report=False)
    text = (tmp_path / "out" / "members.tsv").read_text(encoding="utf-8")
    assert all(f"\t'{name}\t" in text for name in AWKWARD[:6])


def test_format_1_opens():
    loaded = gpulag.load_result(Path(__file__).parents[1] / "cases" / "format_1")
    assert loaded.clusters.iloc[0].tolist() == [1, 3, 3, 3, "s1;s2;s3", 0.0, 0.25]
    assert loaded.members.gene.tolist() == ["=g1", "007", "NA"]
    assert loaded.members.start_time.tolist() == [0, 30, 60]
    assert loaded.run["parameters"]["epsilon"] == 0


def test_newer_format_and_other_folders_are_refused(tmp_path):
    with pytest.raises(gpulag.InputError, match="not a readable gpulag result"):
        gpulag.load_result(tmp_path)
    (tmp_path / "run.json").write_text(json.dumps({"format": 4}))
    with pytest.raises(gpulag.InputError, match="format 4, newer"):
        gpulag.load_result(tmp_path)


def test_a_result_is_replaced_only_by_force_and_other_files_stay(result, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    gpulag.mine(gpulag.simulate(genes=120).cube).save(out)
    (out / "plots").mkdir()
    (out / "plots" / "mine.png").write_text("mine")
    (out / ".notes").write_text("mine")
    with pytest.raises(gpulag.OutputError, match="force"):
        result.save(out)
    result.save(out, force=True)
    assert set(contents(tmp_path)) == {
        "activity.tsv",
        ".notes",
        "mine.png",
        "clusters.tsv",
        "members.tsv",
        "report.html",
        "values.tsv",
        "columns.tsv",
        "rows.tsv",
        "run.json",
    }
    assert_same_tables(gpulag.load_result(out), result)


def test_simulated_data_is_replaced_only_by_another_simulation(result, tmp_path):
    simulation = gpulag.simulate(genes=120)
    simulation.save(tmp_path / "out")
    with pytest.raises(gpulag.OutputError, match="simulated data"):
        result.save(tmp_path / "out", force=True)
    simulation.save(tmp_path / "out", npz=True, force=True)
    assert set(contents(tmp_path)) == {"cube.npz", "clusters.tsv", "members.tsv", "run.json"}


def test_force_does_not_touch_what_is_not_a_result(result, tmp_path, write, monkeypatch):
    file = write("clusters.tsv", "mine")
    for destination in (tmp_path, file, file / "below"):
        with pytest.raises(gpulag.OutputError):
            result.save(destination, force=True)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(gpulag.OutputError, match="working directory"):
        result.save(".", force=True)
    assert contents(tmp_path) == {"clusters.tsv": b"mine"}


@pytest.mark.parametrize(
    ("failure", "raised"),
    [
        (OSError(28, "No space left on device"), gpulag.OutputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failed_write_leaves_everything_as_it_was(result, tmp_path, monkeypatch, failure, raised):
    result.save(tmp_path / "old", report=False)
    before = contents(tmp_path)

    def fail(table, path):
        path.write_text("half")
        raise failure

    monkeypatch.setattr(tsv, "write_tsv", fail)
    for name in ("old", "new"):
        with pytest.raises(raised):
            result.save(tmp_path / name, force=True)
    assert contents(tmp_path) == before
    assert [path.name for path in tmp_path.iterdir()] == ["old"]


def test_format_1_of_cluster_and_modules_opens():
    clustering, modules = (
        gpulag.load_result(Path(__file__).parents[1] / "cases" / f"format_1_{name}")
        for name in ("cluster", "modules")
    )
    assert clustering.genes.note[0] == "constant"
    assert clustering.genes.cluster.value_counts().tolist() == [10, 9]
    assert (clustering.profiles.shape, clustering.gap.k.tolist()) == ((2, 6), [1, 2, 3])
    assert clustering.enrichment.term[0] == "=some"
    assert modules.clusters[["n_genes", "samples", "length"]].to_numpy().tolist() == [
        [13, "s0;s1;s2", 6]
    ]
    assert (modules.members.sign_unclear.dtype, len(modules.profiles)) == (bool, 18)


@pytest.mark.parametrize("cells_at_once", [1, 4, 100])
def test_the_bytes_of_a_table(tmp_path, monkeypatch, cells_at_once):
    monkeypatch.setattr(tsv, "_CELLS_AT_ONCE", cells_at_once)
    columns = {
        "gene": ["a-1", " =b", 'c"'],
        "cluster": pd.array([1, None, 3]),
        "scale": [0.1 + 0.2, None, 1e-5],
        "-sure": [True, False, True],
    }
    tsv.write_tsv(pd.DataFrame(columns), tmp_path / "genes.tsv")
    assert (tmp_path / "genes.tsv").read_bytes() == (
        b"gene\tcluster\tscale\t'-sure\n"
        b"a-1\t1\t0.30000000000000004\tTrue\n"
        b"' =b\t\t\tFalse\n"
        b'"c"""\t3\t0.00001\tTrue\n'
    )


@pytest.mark.parametrize("command", ["modules", "cluster"])
def test_format_2_opens_whole_and_draws(command):
    folder = Path(__file__).parents[1] / "cases" / f"format_2_{command}"
    loaded = gpulag.load_result(folder)
    saved = {path.stem: len(path.read_text().splitlines()) - 1 for path in folder.glob("*.tsv")}
    assert (saved.pop("rows"), saved.pop("values"), saved.pop("columns")) == (44, 44, 24)
    assert {name: len(table) for name, table in loaded.tables().items()} == saved
    assert loaded.clusters.n_genes.tolist() == [20, 20]
    assert "=s0" in loaded.by_gene.symbol.tolist()
    assert len(loaded.values) == 44
    assert loaded.heat_map_figure(1).axes


def test_format_3_opens_whole_and_draws():
    loaded = gpulag.load_result(Path(__file__).parents[1] / "cases" / "format_3_timing")
    assert (len(loaded.timing), len(loaded.changes), loaded.values.shape) == (24, 72, (24, 18))
    assert sorted(loaded.gene_lists()["drug", "up"]) == [f"g{at}" for at in range(8)]
    roles = loaded.measured.roles
    assert (roles.control, roles.subject, len(loaded.measured.weights)) == ("mock", "donor", 18)
    assert loaded.gene_figure(["g0"]).axes
