"""`gpulag inspect`, in Python and on the command line."""

import shlex

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import gpulag
from gpulag_cli.main import app

NAMES = [
    f"{sample}_{time}h_rep{r}" for sample in ("wt", "ko") for time in (0, 2, 6) for r in (1, 2)
]


def logs(names=NAMES):
    genes = pd.Index([f"g{row}" for row in range(30)], name="gene")
    values = np.random.default_rng(0).normal(0, 1, (30, len(names))).round(2)
    values[:2] = 0
    return pd.DataFrame(values, genes, names)


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)))


def test_it_shows_the_reading_and_the_steps(write):
    path = write("t.csv", logs().assign(symbol="Abc", Length=1500).to_csv())
    shown = run("inspect", path)
    assert shown.exit_code == 0
    for part in (
        "Genes: 30",
        "ko 6h 2 ko_6h_rep1, ko_6h_rep2",
        "Text columns kept: 'symbol'",
        "mark as annotation: 'Length'",
        "Scale: log values",
        "Set aside 2 genes: constant",
    ):
        assert part in " ".join(shown.output.split())


def test_the_plan_is_what_a_run_does():
    options = {"centre": True, "genes": [f"g{row}" for row in range(20)], "threads": 1}
    plan = gpulag.inspect(logs(), **options).plans["mine"]
    result = gpulag.mine(logs(), min_genes=5, min_samples=2, min_times=3, **options)
    assert plan.steps == result.run["preparation"]
    assert np.flatnonzero(plan.reasons == "").tolist() == list(range(2, 20))


def test_the_command_in_an_error_writes_a_sheet_that_reads_back(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = write("my table.csv", logs([*NAMES, "phase"]).to_csv())
    stopped = run("cluster", path, "--out", "result")
    assert stopped.exit_code == run("inspect", path).exit_code == 1
    command = shlex.split(stopped.output[stopped.output.index("gpulag inspect") :])
    written = run(*command[1:])
    assert written.exit_code == 0
    assert "'phase' may or may not be data" in written.output
    assert gpulag.read_cube(path, "design.tsv").column_names == NAMES


def test_a_file_is_replaced_only_by_force_and_the_data_never(write):
    path, sheet = write("t.csv", logs().to_csv()), write("design.tsv", "mine")
    refused = run("inspect", path, "--write-design", sheet)
    assert (refused.exit_code, sheet.read_text()) == (1, "mine")
    assert "--force" in refused.output
    assert run("inspect", path, "--write-design", path, "--force").exit_code == 2
    assert run("inspect", path, "--write-design", sheet, "--force").exit_code == 0
    assert gpulag.read_cube(path, sheet).shape == (30, 2, 3)


@pytest.mark.parametrize("ending", ["tsv", "csv"])
def test_names_stay_text_in_a_spreadsheet(write, tmp_path, ending):
    names = ["=1+1", "@cmd", "-Fe", "+Fe", "'quoted", 'a "b"', "#1", "007", "a,=b"]
    path, sheet = write("t.csv", logs(names).to_csv()), tmp_path / f"design.{ending}"
    gpulag.inspect(path, write_design=sheet)
    cells = pd.read_csv(sheet, sep="," if ending == "csv" else "\t", dtype=str)
    assert not any(cell[0] in "=+-@" for cell in cells.to_numpy().ravel())
    cube = gpulag.read_cube(path, sheet)
    assert cube.column_names == list(cube.samples) == names


def test_a_given_sheet_is_written_with_the_samples_it_made(tmp_path):
    parts = pd.DataFrame([name.split("_") for name in NAMES], NAMES, ["strain", "hours", "batch"])
    found = gpulag.inspect(logs(), parts, by="strain", time="hours", write_design=tmp_path / "d")
    again = gpulag.read_cube(logs(), tmp_path / "d")
    np.testing.assert_array_equal(again.values, found.cube.values)
    assert list(again.sheet["batch"]) == list(parts["batch"])


def test_a_doubt_about_the_scale_is_shown_with_the_reading():
    rng = np.random.default_rng(0)
    counts = logs().map(lambda _: 0) + rng.poisson(rng.lognormal(4, 1, (30, 1)) * np.arange(1, 13))
    found = gpulag.inspect(counts)
    assert "raw counts" in str(found.error)
    assert "Genes: 30" in found.summary()
    assert gpulag.inspect(counts, transform="counts").error is None


def test_an_array_has_no_sheet(tmp_path):
    np.savez(tmp_path / "c.npz", values=logs().to_numpy().reshape(30, 2, 6))
    assert "Samples: 2" in gpulag.inspect(tmp_path / "c.npz").summary()
    with pytest.raises(gpulag.ParameterError, match="own labels"):
        gpulag.inspect(tmp_path / "c.npz", write_design=tmp_path / "d")


def test_no_sheet_is_written_that_would_mislead(tmp_path):
    with pytest.raises(gpulag.ParameterError, match=r"\.tsv or \.csv"):
        gpulag.inspect(logs(), write_design=tmp_path / "design.xlsx")
    rows = logs().iloc[:, :3].set_axis([0, 2, 6], axis=1).rename_axis("gene")
    long = rows.melt(ignore_index=False, var_name="hour", value_name="y")
    with pytest.raises(gpulag.InputError, match="`value_column`"):
        gpulag.inspect(long, write_design=tmp_path / "design.tsv")
    assert not list(tmp_path.iterdir())
