"""The call in the methods repeats the run, and names no folder."""

import shlex
from dataclasses import replace

import pandas as pd
import pytest
from typer.testing import CliRunner

import gpulag
from gpulag_cli.main import app


@pytest.fixture
def files(tmp_path, monkeypatch):
    folder = tmp_path / "private folder"
    simulation = gpulag.simulate(genes=120)
    simulation.save(folder)
    (folder / "my sets.gmt").write_text("\t".join(["some", "", *simulation.cube.genes[:30]]))
    monkeypatch.chdir(folder)
    return [folder / name for name in ("expression.tsv", "design.tsv", "my sets.gmt")]


@pytest.mark.parametrize(
    ("analyse", "own"),
    [
        (gpulag.mine, {"epsilon": 0.2, "min_genes": 12}),
        (gpulag.cluster, {"max_k": 4, "method": "core", "errors": 0.3}),
        (gpulag.find_modules, {"min_genes": 15, "sign": "positive"}),
    ],
)
def test_the_python_call_gives_the_same_result(files, analyse, own):
    data, design, sets = files
    cube = gpulag.read_cube(data, str(design))
    result = analyse(cube, gene_sets=sets, seed=3, transform="none", centre=True, **own)
    assert "private" not in str(result.run)
    names = {"gpulag": gpulag, "errors": 0.3}
    exec(result.run["python_call"], names)
    assert names["result"].run["parameters"] == result.run["parameters"]
    for name, table in result.tables().items():
        pd.testing.assert_frame_equal(names["result"].tables()[name], table)


def test_the_command_line_is_recorded_without_folders(files, tmp_path):
    data, design, sets = files
    words = ["mine", data, f"--design={design}", "--by", "condition", "--no-log"]
    words += ["--gene-sets", sets, "--out", tmp_path / "out", "--quiet", "--all"]
    assert CliRunner().invoke(app, list(map(str, words))).exit_code == 0
    line = gpulag.load_result(tmp_path / "out").run["command_line"]
    assert line == (
        "gpulag mine expression.tsv --design design.tsv --by condition --no-log "
        "--gene-sets 'my sets.gmt' --out out --all"
    )
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "gpulag mine expression.tsv --design design.tsv" in page
    assert "private folder" not in page
    assert CliRunner().invoke(app, shlex.split(line)[1:]).exit_code == 0


def test_the_paragraph_tells_of_a_list_of_genes_and_leaves_names_as_they_are(experiment, tmp_path):
    genes, sets = experiment.genes[::3], {"some": experiment.genes[:99]}
    cube = replace(experiment, samples=("wt", "`no_rpos`"))
    gpulag.cluster(cube, 2, genes=genes, gene_sets=sets, tight=False).save(tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "limited to a list of genes" in page
    assert "against the expressed genes of that list" in page
    assert "Samples: wt and `no_rpos`." in page
