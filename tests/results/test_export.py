"""A result as a workbook, and as gene lists."""

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

import gpulag
from gpulag.reading.gene_sets import read_gene_sets
from gpulag.results import export

ODD_NAMES = ["=1+1", "SEPT2", "007", "1e5", "http://example.org", "{=A1}", "a\x07b", "é\tz"]


@pytest.fixture(scope="module")
def found():
    values = gpulag.simulate_profiles(genes=120, clusters=3, noise=0.1).cube.values
    genes = [*ODD_NAMES, *(f"g{at}" for at in range(len(ODD_NAMES), 120))]
    values[-1] = np.nan
    return gpulag.cluster(gpulag.Cube.from_array(values, genes=genes), 3)


def test_a_workbook_has_every_table_and_text_stays_text(found, tmp_path):
    found.save(tmp_path / "out", report=False)
    gpulag.export(tmp_path / "out", tmp_path / "result.XLSX")
    book = load_workbook(tmp_path / "result.XLSX")
    saved = {path.name.split(".")[0] for path in (tmp_path / "out").glob("*.tsv*")}
    assert set(book.sheetnames) == saved - {"rows", "columns"} | {"clusters", "run"}
    names = book["genes"]["A"][1 : 1 + len(ODD_NAMES)]
    assert {(cell.data_type, cell.hyperlink) for cell in names} == {("s", None)}
    assert [cell.value.replace("_x0007_", "\x07") for cell in names] == ODD_NAMES
    genes = pd.read_excel(tmp_path / "result.XLSX", "genes", engine="openpyxl")
    np.testing.assert_allclose(genes.scale, found.genes.scale, rtol=1e-14)
    assert genes.cluster.isna().tolist() == [False] * 119 + [True]
    assert ("parameters: k", 3) in book["run"].values


def test_a_long_table_goes_on_in_further_sheets(found, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "_MOST_ROWS", 51)
    gpulag.export(found, tmp_path / "result.xlsx")
    parts = pd.read_excel(
        tmp_path / "result.xlsx", ["genes", "genes 2", "genes 3"], engine="openpyxl"
    )
    assert pd.concat(parts).row.tolist() == list(range(120))


def test_gene_lists_read_back_as_gene_sets(found, tmp_path):
    gpulag.export(found, tmp_path / "lists.gmt")
    sets = read_gene_sets("lists.gmt", (tmp_path / "lists.gmt").read_bytes())
    for number, genes in found.genes.groupby("cluster").gene:
        assert sets[f"cluster_{number}"] == set(genes)


def test_no_file_is_replaced_unasked_or_left_half_written(found, write, tmp_path, monkeypatch):
    mine = write("result.xlsx", "mine")
    with pytest.raises(gpulag.OutputError, match="already exists"):
        gpulag.export(found, mine)
    with monkeypatch.context() as patch:
        patch.setattr(export, "_MOST_CHARACTERS", 4)
        with pytest.raises(gpulag.OutputError, match="longer than"):
            gpulag.export(found, mine, force=True)
    assert (list(tmp_path.iterdir()), mine.read_text()) == ([mine], "mine")
    gpulag.export(found, mine, force=True)
    assert "genes" in load_workbook(mine).sheetnames
