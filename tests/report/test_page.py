"""The page's controls and exports, in a real browser."""

import io
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import gpulag
from gpulag.preparation.measured import Measured
from gpulag.report import page as page_module
from support.experiments import HOSTILE, MINUTES

CASES = Path(__file__).parents[1] / "cases"


def column(page, table, heading):
    headings = page.locator(f"#table-{table} th").all_text_contents()
    cells = f"#table-{table} td:nth-child({headings.index(heading) + 1})"
    return page.locator(cells).all_text_contents()


def press(page, within, name):
    page.locator(within).get_by_role("button", name=name, exact=True).click()


def downloaded(page, within, name):
    with page.expect_download() as download:
        press(page, within, name)
    return download.value.path().read_bytes()


def traces(page, figure):
    plot = page.wait_for_selector(f"#figure-{figure}[data-drawn] .plot")
    return plot.evaluate(
        "plot => plot.data.map(({x, y, z, name, fill}) => ({x, y, z, name, fill}))"
    )


def find(page, names):
    page.get_by_role("searchbox", name="Find a gene").fill(names)
    page.keyboard.press("Enter")
    page.wait_for_selector("#tally")


def texts_of(svg):
    return ["".join(each.itertext()) for each in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_a_cluster_opens_from_the_keyboard_and_draws_what_python_does(clustering, open_report):
    page = open_report(clustering)
    first = page.locator(".card").first
    assert all(text in first.inner_text() for text in ("Cluster 1", "250 genes", "heat shock"))
    assert first.locator("polyline").count() == 2
    overview = traces(page, "clusters-overview")[0]["z"]
    np.testing.assert_allclose(
        overview, clustering.overview_figure().axes[0].images[0].get_array(), atol=1e-5
    )
    assert page.locator("#figure-clusters-overview .colorbar").count() == 1

    first.focus()
    page.keyboard.press("Enter")
    drawn = traces(page, "cluster-1-curves")
    lines = [each for each in drawn if not each["fill"]]
    assert [(each["name"], each["x"]) for each in lines] == [("wt", MINUTES), ("mut", MINUTES)]
    assert len(drawn) == 4
    for ours, theirs in zip(lines, clustering.figure(1).axes[0].lines, strict=True):
        np.testing.assert_allclose(ours["y"], theirs.get_ydata(), atol=1e-5)
    cells = clustering.heat_map_figure(1).axes[0].images[0].get_array()
    np.testing.assert_allclose(traces(page, "cluster-1-heat-map")[0]["z"], cells, atol=0.02)
    assert column(page, "cluster-1-terms", "description") == ["heat shock"]

    page.get_by_label("mut").uncheck()
    press(page, "#group", "Side by side")
    page.wait_for_function("() => document.querySelector('#group .plot').data.length === 3")
    assert len(traces(page, "cluster-1-heat-map")[0]["z"][0]) == len(MINUTES)
    page.go_back()
    page.locator("#figure-clusters-overview .nsewdrag").click(position={"x": 20, "y": 140})
    page.wait_for_url("**#cluster-2")


def test_a_member_list_is_sorted_filtered_copied_saved_and_printed_whole(clustering, open_report):
    page, name = open_report(clustering, "#cluster-1"), "cluster-1-members"
    table, members = f"#table-{name}", clustering.genes.query("cluster == 1")
    assert "Showing 25 of 250 genes" in page.inner_text(table)
    for expected in (members.nsmallest(25, "scale"), members.nlargest(25, "scale")):
        press(page, table, "scale")
        assert column(page, name, "gene") == expected.gene.tolist()
    saved = pd.read_csv(io.BytesIO(downloaded(page, table, "Download")), sep="\t")
    np.testing.assert_allclose(saved["shift"], members.set_index("gene")["shift"][saved.gene], 1e-4)
    assert len(saved) == 250

    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert len(column(page, name, "gene")) == 250
    assert page.locator("#settings dd").first.is_visible()
    assert page.locator(f"{table} .meanings dd").first.is_visible()
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert len(column(page, name, "gene")) == 25
    press(page, table, "Show all")
    assert len(column(page, name, "gene")) == 250

    page.fill(f"{table} input[type=search]", "HSP24")
    press(page, table, "Copy genes")
    copied = page.evaluate("navigator.clipboard.readText()").split()
    assert sorted(copied) == ["G024", *(f"G{at}" for at in range(240, 250))]
    press(page, table, "G024")
    assert page.inner_text("dialog h3") == "Hsp24 (G024)"
    page.keyboard.press("Escape")
    page.wait_for_selector("dialog", state="detached")


def test_genes_are_found_by_id_or_symbol_and_drawn_in_their_own_units(
    clustering, experiment, open_report
):
    page = open_report(clustering)
    find(page, "G001, hsp300 Hsp310;nothing")
    assert column(page, "genes", "where it is") == [
        "in cluster 1",
        "in cluster 2",
        "set aside, because: constant",
        "not in the data",
    ]
    find(page, "hsp7")
    *behind, wild_type, mutant = traces(page, "gene-G007")
    np.testing.assert_allclose([wild_type["y"], mutant["y"]], experiment.values[7], atol=0.01)
    np.testing.assert_allclose([each["y"] for each in behind], experiment.values[7], atol=0.3)
    find(page, "sp30")
    assert "part of the name or text of 11 genes" in page.inner_text("#tally")

    press(page, "#methods", "Copy the methods")
    methods = page.evaluate("navigator.clipboard.readText()")
    assert all(each in methods for each in (gpulag.__version__, "An L, Riddle", "gpulag.cluster("))
    assert not re.search(r"True|False|None|\[", page.text_content("#settings"))


def test_tight_clusters_open_with_their_own_members_and_terms(clustering, open_report):
    page = open_report(clustering, "#cluster-2")
    page.locator("#group .card").first.click()
    number = clustering.tight_clusters.query("cluster == 2").tight_cluster.iloc[0]
    members = clustering.genes[clustering.genes.tight_cluster == number]
    saved = downloaded(page, f"#table-tight_cluster-{number}-members", "Download")
    assert sorted(pd.read_csv(io.BytesIO(saved), sep="\t").gene) == members.gene.tolist()
    assert column(page, f"tight_cluster-{number}-terms", "description") == ["growth"]
    title = clustering.profiles_figure(number, tight=True).axes[0].get_title("left")
    assert title == f"Tight cluster {number}: {len(members)} genes"


def test_a_clustering_in_which_nothing_changes_has_a_page(open_report):
    page = open_report(gpulag.cluster(np.random.default_rng(0).normal(size=(300, 8))))
    assert "--keep-unchanged" in page.inner_text("#advice")
    find(page, "7")
    assert column(page, "genes", "where it is")[0].startswith("set aside, because: no change")


def test_text_stays_text_in_the_page_its_figures_and_downloads(hostile_cube, open_report):
    members = gpulag.mine(hostile_cube).members
    result = gpulag.mine(hostile_cube, gene_sets={HOSTILE: members.gene[members.cluster == 3]})
    page = open_report(result, "#cluster-3")
    assert column(page, "cluster-3-terms", "term") == [HOSTILE]
    genes = column(page, "cluster-3-members", "gene")
    assert set(genes) == set(members.gene[members.cluster == 3])
    lines = downloaded(page, "#table-cluster-3-members", "Download").decode().splitlines()
    assert [line.split("\t")[0] for line in lines[1:]] == [f"'{each}" for each in genes]
    texts = texts_of(downloaded(page, "#figure-cluster-3-heat-map", "SVG"))
    assert sum(each.startswith("=</script><img") for each in texts) == len(genes)
    page.locator("#figure-cluster-3-heat-map .nsewdrag").first.hover(position={"x": 20, "y": 9})
    assert page.text_content("#figure-cluster-3-heat-map .hovertext").startswith(genes[0])
    assert "no gene is named as a leader" in page.inner_text("#group")

    press(page, "#group", "Aligned")
    page.wait_for_selector("#figure-cluster-3-curves figcaption:has-text('its own window')")
    aligned = np.reshape(traces(page, "cluster-3-curves")[0]["y"], (len(genes), -1))[:, :-1]
    assert np.ptp(aligned, axis=0).max() < 0.1 * np.ptp(aligned)
    find(page, next(each for each in hostile_cube.genes if each not in set(members.gene)))
    assert column(page, "genes", "where it is") == ["in no cluster"]
    assert page.locator("img, main b:not(.card b)").count() == 0


def test_delays_have_units_intervals_and_phases_and_figures_can_be_saved(rhythm, open_report):
    page, name = open_report(rhythm, "#cluster-1"), "cluster-1-members"
    assert "< 1e-300" in page.inner_text(".facts")
    assert "none leads" in page.inner_text("#group")
    assert column(page, name, "phase (h)")[:3] == ["2.00", "3.00", "4.00"]
    assert column(page, name, "from")[0] == "-7.00"
    press(page, f"#table-{name}", "Show all")
    assert column(page, name, "direction").count("opposite (uncertain)") == 1

    figure = "#figure-cluster-1-heat-map"
    texts = texts_of(downloaded(page, figure, "SVG"))
    assert {"Module 1: 40 genes", "delay (h)", "liver", "standardised expression"} <= set(texts)
    assert {"liver", "lung"} <= set(texts_of(downloaded(page, "#figure-cluster-1-curves", "SVG")))
    assert downloaded(page, "#figure-cluster-1-phases", "PNG").startswith(b"\x89PNG")
    page.evaluate("() => { window.print = () => {}; }")
    press(page, figure, "PDF")
    page.wait_for_selector("#sheet", state="attached")
    width = float(page.get_attribute("#sheet svg", "width"))
    pdf = page.pdf(prefer_css_page_size=True)
    assert len(re.findall(rb"/Type /Page\b", pdf)) == 1
    assert float(re.search(rb"/MediaBox \[0 0 ([\d.]+)", pdf)[1]) == pytest.approx(
        0.75 * width, abs=1
    )
    assert page.locator("#sheet").count() == 0


def test_leaders_are_named_where_time_is_a_line(rhythm, open_report):
    parameters = rhythm.run["parameters"] | {"period": None}
    page = open_report(replace(rhythm, run=rhythm.run | {"parameters": parameters}), "#cluster-1")
    assert page.locator(".leads button").all_text_contents() == ["0", "1", "2"]


def test_an_empty_report_says_why_and_what_to_try(hostile_cube, open_report):
    text = open_report(gpulag.mine(hostile_cube, min_genes=120)).inner_text("#advice")
    assert "Each rule in turn removed" in text
    assert "--min-genes" in text


@pytest.mark.parametrize("case", ["format_1", "format_1_cluster", "format_1_modules"])
def test_a_result_without_values_has_a_page_that_says_so(case, open_report):
    result = gpulag.load_result(CASES / case)
    page = open_report(result, "#cluster-1")
    assert len(column(page, "cluster-1-members", "gene")) == result.clusters.n_genes[0]
    assert "saved without its values" in page.text_content(".notice")
    assert page.locator("#group figure").count() == (case == "format_1_cluster")


def test_a_page_says_what_it_leaves_out(clustering, open_report, monkeypatch):
    monkeypatch.setattr(page_module, "_PAGE_BYTES", 0)
    monkeypatch.setattr(page_module, "_FEWEST_CURVE_BYTES", 5400)
    monkeypatch.setattr(page_module, "_MOST_GROUPS", 1)
    page = open_report(replace(clustering))
    notices = " ".join(page.locator(".notice").all_text_contents())
    assert "the first 1 of 2 clusters" in notices
    assert "the curves of 101 of the 311 genes" in notices
    find(page, "G300")
    assert "In cluster 2" in page.inner_text(".gene")
    assert "did not fit" in page.inner_text(".gene")


def test_a_page_of_45_000_genes_stays_under_15_mb(clustering, tmp_path):
    random = np.random.default_rng(0)
    cube = gpulag.Cube.from_array(random.normal(size=(45_000, 8, 24)))
    numbers = {name: random.random(45_000) for name in ("scale", "shift", "correlation", "margin")}
    genes = pd.DataFrame({"gene": cube.genes, "row": range(45_000)} | numbers)
    genes["cluster"] = genes.row % 1000 + 1
    genes["tight_cluster"] = genes.row % 2 + 1
    profiles = pd.DataFrame(np.eye(1000, 192)).assign(cluster=range(1, 1001))
    measured = Measured(cube, np.full(45_000, ""), "expression")
    large = replace(
        clustering,
        genes=genes.assign(note="", symbol=genes.gene),
        profiles=profiles.set_index("cluster").reset_index(),
        stored=replace(clustering.stored, measured=measured),
    )
    large._write_report(tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 15e6


@pytest.mark.parametrize(
    "simulate", [gpulag.simulate, gpulag.simulate_profiles, gpulag.simulate_experiment]
)
def test_the_truth_of_a_simulation_has_a_page_without_methods(simulate, tmp_path):
    truth = simulate().truth
    truth.save(tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert truth.findings()[0] in page
    assert '<section id="methods">' not in page


def test_a_list_is_found_with_the_quotes_that_other_programs_put_on_it(open_report, clustering):
    page, (a, b) = open_report(clustering), clustering.genes.gene[:2]
    for text in (f'c("{a}", "{b}")', f"['{a}', '{b}']", f'"{a}" "{b}"', f'"{a}"\n\'{b}'):
        assert page.evaluate("text => lookUp(text).found", text) == [[a, [0]], [b, [1]]]
