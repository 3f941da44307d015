"""What a timing result says, saves and exports, from tables whose answers are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

import gpulag
from gpulag.pipeline.enrichment import Enrichment
from gpulag.reading.gene_sets import read_gene_sets
from gpulag.results.timing import Timing

GENES, NAN = ["weak", "vague", "early", "falls", "flat"], np.nan


def with_interval(name, values, margins):
    values = np.array(values, dtype=float)
    return {name: values, f"{name}_low": values - margins, f"{name}_high": values + margins}


def result_of(columns, **parameters):
    """The input's row 0 was set aside."""
    keys = {"gene": GENES * 2, "row": [*range(1, 6)] * 2, "sample": ["wt"] * 5 + ["a/b"] * 5}
    run = {
        "format": 2,
        "command": "timing",
        "parameters": {"fdr": 0.05, "period": None, "reference": "wt", "control": None}
        | parameters,
        "samples": ["wt", "a/b"],
        "time_unit": "h",
        "times": ["0", "4", "6", "8"],
        "time_values": [[0, 4, 6, 8]] * 2,
        "noise": "replicates",
    }
    changes = pd.DataFrame(keys | {"time": 0.0, "change": 0.0})
    return Timing(pd.DataFrame(keys | columns), changes, run=run)


@pytest.fixture
def timed():
    margins = np.array([0.1, 5, 0.2, 0.3, 0] * 2)
    return result_of(
        {"q_change": [0.01, 0.05, 0.01, 0.01, 0.9, 0.2, 0.01, 0.01, 0.06, 0.9]}
        | with_interval("change", [1.1, 3, 2, -2, 0.1] * 2, 0.5)
        | with_interval("half_time", [1, 2, 3, 6, NAN, NAN, 3, 5, NAN, NAN], margins)
        | {"q_differs": [NAN] * 5 + [0.5, 0.01, 0.01, 0.01, 0.5]}
        | with_interval("delay", [NAN] * 6 + [1, 2, NAN, NAN], 1)
    )


@pytest.fixture
def rhythms():
    """Feeding at the other end of the day turns the clock by about half a period."""
    return result_of(
        {"q_rhythm": [0.01] * 9 + [0.5]}
        | with_interval("phase", [1, 2, 3, 4, 5, 12, 13, 14.5, 16.5, NAN], 1)
        | with_interval("amplitude", [1, 3, 2, 1, 1] * 2, np.array([0.1, 2, 0.1, 0.1, 0.1] * 2))
        | {"q_differs": [NAN] * 5 + [0.01] * 5}
        | with_interval("delay", [NAN] * 5 + [11.5, 11.5, -11.9, -11.5, NAN], 1)
        | {"versus_reference": [""] * 5 + ["shifted"] * 4 + ["lost"]},
        period=24,
    )


def test_the_findings_count_each_sample_and_compare_it_with_the_reference(timed):
    *lines, caveat = timed.findings()
    assert lines == [
        "4 of 5 genes respond (q ≤ 0.05).",
        "In wt, 3 genes go up and 1 goes down, with a median half-time of 2.5 h.",
        "In a/b, 2 genes go up and 0 go down, with a median half-time of 4 h.",
        "Between a/b and wt, 3 genes differ. Of the 2 genes with a difference and a delay, "
        "the median one responds 1.5 h later in a/b.",
    ]
    assert "half-life" in caveat
    assert "smooth" in " ".join(replace(timed, run=timed.run | {"noise": "smoothness"}).findings())


def test_a_weak_or_vaguely_timed_gene_does_not_head_the_summary(timed):
    listed = [line.split()[:2] for line in timed.summary().splitlines()[-5:]]
    assert listed[:3] == [["early", "wt"], ["early", "a/b"], ["vague", "wt"]]
    assert "weak" not in timed.summary()


def test_genes_that_are_half_done_by_the_same_measured_time_go_by_size(timed):
    sparse = replace(timed, run=timed.run | {"time_values": [[0, 10, 20, 30]] * 2})
    assert sparse.summary().splitlines()[-5].split()[0] == "vague"


def test_an_id_that_stands_in_for_a_missing_symbol_does_not_hide_the_symbols(timed):
    ids = [f"ENSMUSG0000002590{at}" for at in range(6)]
    versioned = replace(
        timed, timing=timed.timing.assign(gene=[f"{ids[at]}.7" for at in timed.timing.row])
    )
    symbols = pd.DataFrame({"symbol": [*ids[:3], "Dbp", *ids[4:]]})
    assert "Dbp" in versioned.with_annotations(symbols).summary()


def test_a_shift_of_half_a_period_is_not_averaged_to_none(rhythms):
    assert rhythms.findings()[0] == "5 of 5 genes have a rhythm of 24 h (q ≤ 0.05)."
    assert "4 shifted, 1 lost" in rhythms.summary()
    assert "peaks 11.8 h later in a/b" in rhythms.summary()
    assert rhythms.summary().splitlines()[-9].split()[0] == "early"


def test_a_result_without_responders_says_what_to_try_and_still_exports(timed, tmp_path):
    empty = replace(timed, timing=timed.timing.assign(q_change=1.0, half_time=NAN, delay=NAN))
    assert empty.findings()[0] == "None of 5 genes respond (q ≤ 0.05)."
    assert "`subject`" in empty.summary()
    assert "half-life" not in empty.summary()
    tested = empty.with_enrichment(Enrichment.of({"some": GENES[:2]}, GENES, []).test)
    assert tested.enrichment.empty
    gpulag.export(empty, tmp_path / "lists.gmt")
    with pytest.raises(gpulag.ParameterError, match="no responding genes"):
        empty.heat_map_figure()


def test_a_notebook_gets_names_as_text(timed):
    html = replace(timed, timing=timed.timing.replace({"early": "<i>"}))._repr_html_()
    assert "<td>&lt;i&gt;</td>" in html


def test_it_loads_whole_and_exports_its_tables_and_lists(timed, rhythms, tmp_path):
    timed.save(tmp_path / "out", report=False)
    loaded = gpulag.load_result(tmp_path / "out")
    pd.testing.assert_frame_equal(loaded.timing, timed.timing)
    assert loaded.summary() == timed.summary()
    gpulag.export(tmp_path / "out", tmp_path / "all.xlsx")
    assert load_workbook(tmp_path / "all.xlsx").sheetnames == ["timing", "changes", "run"]

    def lists(result):
        gpulag.export(result, tmp_path / "lists.gmt", force=True)
        return read_gene_sets("lists.gmt", (tmp_path / "lists.gmt").read_bytes())

    assert lists(tmp_path / "out") == {
        "wt_up": {"weak", "vague", "early"},
        "wt_down": {"falls"},
        "a/b_up": {"vague", "early"},
    }
    assert lists(rhythms) == {"wt_rhythmic": set(GENES), "a/b_rhythmic": set(GENES[:4])}


def test_enrichment_is_tested_in_each_sample_and_direction(timed):
    sets = {"rising": ["vague", "early"], "falling": ["falls"]}
    terms = timed.with_enrichment(Enrichment.of(sets, GENES, []).test).enrichment
    assert terms.iloc[:, :4].to_numpy().tolist() == [
        ["wt", "up", "rising", 2],
        ["wt", "down", "falling", 1],
        ["a/b", "up", "rising", 2],
    ]
    np.testing.assert_allclose(terms.p_value, [3 / 10, 1 / 5, 1 / 10])


def test_an_anndata_gets_each_sample_and_can_still_be_written(timed, rhythms, tmp_path):
    anndata = pytest.importorskip("anndata", reason="the anndata extra is not installed")
    adata = anndata.AnnData(np.zeros((2, 6)), var=pd.DataFrame(index=["aside", *GENES]))
    timed.annotate(adata)
    rhythms.annotate(adata, "clock")
    adata.write_h5ad(tmp_path / "data.h5ad")
    read = anndata.read_h5ad(tmp_path / "data.h5ad")
    assert read.var.gpulag_wt.dropna().to_dict() == dict.fromkeys(GENES[:3], "up") | {
        "falls": "down"
    }
    assert read.var.gpulag_a_b_half_time.dropna().to_dict() == {"vague": 3, "early": 5}
    assert read.varm["clock_a_b"].versus_reference["flat"] == "lost"
    with pytest.raises(gpulag.InputError, match="same order"):
        timed.annotate(adata[:, ::-1].copy())


def test_it_has_no_clusters_to_apply_or_compare(timed):
    with pytest.raises(gpulag.InputError, match="timing has single genes and no clusters"):
        gpulag.apply(timed, np.ones((6, 2, 3)))
    with pytest.raises(gpulag.InputError, match="timing has single genes and no clusters"):
        gpulag.compare(timed, timed)
