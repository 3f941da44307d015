"""The figures, page and methods of a timing result."""

import io
from dataclasses import replace
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import gpulag
from gpulag.report import methods
from gpulag.report import page as page_module
from support.experiments import HOSTILE, MINUTES

HOURS = np.arange(0, 24, 4)


def cube_of(samples, course):
    """Three replicates of `course(sample, hour)`, which gives a value for each gene."""
    design = pd.DataFrame(product(samples, HOURS, range(3)), columns=["condition", "hours", "n"])
    design.insert(0, "column", [f"lib{at}" for at in range(len(design))])
    values = np.column_stack([course(row.condition, row.hours) for row in design.itertuples()])
    values += np.random.default_rng(0).normal(8, 0.1, values.shape)
    table = pd.DataFrame(values, columns=design.column.tolist())
    table.insert(0, "gene", [f"g{at}" for at in range(len(table))])
    return gpulag.read_cube(table, design.drop(columns="n"), time="hours")


@pytest.fixture(scope="module")
def timed(experiment):
    sets = {"heat shock": experiment.genes[:150], "growth": experiment.genes[250:290]}
    return gpulag.time_genes(experiment, gene_sets=sets)


@pytest.fixture(scope="module")
def controlled():
    """Both arms drift. The drug raises 20 of 60 genes, and names are as awkward as can be."""

    def course(sample, hour):
        return hour / 5 + 2 * (np.arange(60) < 20) * (sample != "mock" and hour > 4)

    cube = cube_of(["mock", "drug"], course)
    cube = replace(cube, genes=(HOSTILE, *cube.genes[1:]), samples=("mock", HOSTILE))
    return gpulag.time_genes(cube, control="mock", transform="none")


@pytest.fixture(scope="module")
def rhythms():
    """Gene 21 peaks at 22.5 h, after the last time that was measured."""

    def course(sample, hour):
        return np.cos(2 * np.pi * (hour - 1.5 - np.arange(40) - (sample == "fat")) / 24)

    return gpulag.time_genes(cube_of(["chow", "fat"], course), period=24, transform="none")


def row_of(result, gene, sample):
    return result.timing.set_index(["gene", "sample"]).loc[gene, sample]


def marks_in(axes):
    return [line.get_xdata() for line in axes.lines if line.get_gid()]


def texts_of(svg):
    return {"".join(each.itertext()) for each in ElementTree.fromstring(svg).findall(".//{*}text")}


def traces(page, within):
    plot = page.wait_for_selector(f"{within} figure[data-drawn] .plot")
    return plot.evaluate("plot => plot.data.map(({x, y, z, name}) => ({x, y, z, name}))")


def test_a_gene_is_drawn_with_its_libraries_curve_and_half_time(timed, experiment):
    figure = timed.gene_figure(["Hsp3", "G260"])
    assert [axes.get_title("left") for axes in figure.axes] == ["Hsp3", "Hsp260"]
    axes = figure.axes[0]
    points, curve = axes.lines[:2]
    np.testing.assert_allclose(points.get_xdata(), np.repeat(MINUTES, 3))
    np.testing.assert_allclose(
        points.get_ydata(), experiment.columns[3, :18], atol=0.06
    )  # less the batch
    changes = timed.changes.query("gene == 'G003' and sample == 'wt'").change
    np.testing.assert_allclose(np.diff(curve.get_ydata()), np.diff(changes))
    assert curve.get_ydata().mean() == pytest.approx(points.get_ydata().mean(), abs=0.05)
    bounds = ["half_time_low", "half_time", "half_time_high"]
    expected = [row_of(timed, "G003", sample)[bounds].tolist() for sample in ("wt", "mut")]
    np.testing.assert_allclose(marks_in(axes), expected)
    assert axes.get_xlabel() == "time (min)"


@pytest.mark.parametrize(
    ("genes", "message"),
    [
        (["G001", "G999"], "no gene named 'G999'"),
        ("G310", "set aside: no change"),
        ([], "one gene"),
    ],
)
def test_a_gene_that_cannot_be_drawn_is_not_passed_over(timed, genes, message):
    with pytest.raises(gpulag.ParameterError, match=message):
        timed.gene_figure(genes)


@pytest.mark.filterwarnings("ignore:Glyph .* missing")
def test_the_control_is_drawn_as_measured_and_then_subtracted(controlled):
    figure = controlled.gene_figure([HOSTILE, "g59"])
    figure.savefig(io.BytesIO())
    measured, subtracted = figure.axes[2:]
    assert [np.ptp(line.get_ydata()) > 3.5 for line in measured.lines] == [True] * 4
    assert [np.ptp(line.get_ydata()) < 1 for line in subtracted.lines] == [True] * 2
    assert "control: mock" in [each.get_text() for each in figure.legends[0].get_texts()]


def test_a_cosine_is_drawn_round_the_whole_cycle_and_peaks_at_its_phase(rhythms):
    axes = rhythms.gene_figure("g21").axes[0]
    x, y = axes.lines[1].get_data()
    assert x[y.argmax()] == 22.5 < axes.get_xlim()[1]
    assert row_of(rhythms, "g21", "chow").phase in np.concatenate(marks_in(axes))


def test_a_heat_map_holds_every_responder_in_order_on_the_real_clock(timed):
    axes = timed.heat_map_figure("wt").axes[0]
    cells, (marks, _) = axes.collections[0], axes.lines
    np.testing.assert_allclose(cells.get_coordinates()[0, :, 0], [0, 7.5, 22.5, 45, 90, 150, 180])
    assert axes.get_title("left") == "wt\n250 up, 60 down"
    assert "a mean of up to 2" in axes.get_ylabel()
    assert (cells.get_array().sum(axis=1) > 0).tolist() == [True] * 125 + [False] * 30
    assert all((np.diff(part) >= 0).all() for part in np.split(marks.get_xdata(), [125]))
    assert len(replace(timed, stored=None).heat_map_figure().axes) == 3
    with pytest.raises(gpulag.ParameterError, match="'wt', 'mut'"):
        timed.heat_map_figure("WT")


def test_the_page_draws_what_python_does(timed, open_report):
    page = open_report(timed)
    assert page.inner_text("h1") == timed.findings()[0]
    page.get_by_label("Sample").select_option("mut")
    page.wait_for_selector("#figure-waves .annotation-text:has-text('mut')")
    expected = timed.heat_map_figure("mut").axes[0].collections[0].get_array()
    np.testing.assert_allclose(traces(page, "#waves")[0]["z"], expected, atol=1e-5)
    assert "heat shock" in page.inner_text("#table-terms")
    assert "of 36 rows" in page.inner_text("#table-libraries")

    page.get_by_label("Filter the rows").first.fill("hsp260")
    page.locator("#table-timing").get_by_role("button", name="G260").first.click()
    drawn, axes = traces(page, "dialog"), timed.gene_figure("G260").axes[0]
    for ours, theirs in zip(drawn[1:3], axes.lines, strict=False):
        np.testing.assert_allclose(np.c_[ours["x"], ours["y"]], theirs.get_xydata(), atol=0.02)
    assert drawn[6]["x"] == [pytest.approx(row_of(timed, "G260", "wt").half_time, rel=1e-5)]
    with page.expect_download() as saved:
        page.locator("dialog").get_by_role("button", name="SVG").click()
    key = {
        "Hsp260 (G260)",
        "wt",
        "mut",
        "library, adjusted",
        "half-time, 95% interval",
        "time (min)",
    }
    assert key <= texts_of(saved.value.path().read_bytes())

    page.keyboard.press("Escape")
    page.get_by_role("searchbox", name="Find a gene").fill("Hsp1 G310 nothing")
    page.keyboard.press("Enter")
    assert page.inner_text("#tally") == (
        "1 gene is responding; 1 gene is set aside; 1 gene is not in the data."
    )


def test_the_page_keeps_names_as_text_and_can_show_the_control(controlled, open_report):
    page = open_report(controlled)
    page.locator("#table-timing").get_by_role("button", name="Show all").click()
    page.locator("#table-timing").get_by_role("button", name=HOSTILE).click()
    traces(page, "dialog")
    page.get_by_role("button", name="Beside the control").click()
    page.wait_for_selector("dialog figcaption:has-text('control, mock')")
    np.testing.assert_allclose(traces(page, "dialog")[1]["y"], 8 + HOURS / 5, atol=0.3)
    assert page.locator("img, b").count() == 0
    assert "difference from the control, mock," in page.inner_text("#methods-text")


def test_the_page_of_rhythms_draws_cosines_and_says_what_it_leaves_out(
    rhythms, open_report, monkeypatch
):
    monkeypatch.setattr(page_module, "_PAGE_BYTES", 0)
    monkeypatch.setattr(page_module, "_FEWEST_CURVE_BYTES", 3000)
    page = open_report(rhythms)
    assert "the curves of 25 of the 40 genes" in page.inner_text(".notice")
    page.evaluate("geneDialog(21)")
    expected = rhythms.gene_figure("g21").axes[0].lines[1].get_ydata()
    np.testing.assert_allclose(traces(page, "dialog")[2]["y"], expected, atol=0.02)
    assert "harmonic regression" in page.inner_text("#methods-text")


def test_a_page_without_values_or_responders_says_so(timed, open_report):
    page = open_report(replace(timed, stored=None, timing=timed.timing.assign(q_change=1.0)))
    assert "--subject" in page.inner_text("#advice")
    assert "saved without its values" in page.inner_text(".notice")
    page.locator("#table-timing .link").first.click()
    assert "there is no curve" in page.inner_text("dialog")


def test_a_sample_with_too_few_times_is_in_no_finding_or_figure():
    cube = cube_of(["short", "whole"], lambda sample, hour: hour / 10 * np.ones(30))
    cube = cube.take(np.flatnonzero((cube.slots < 2) | (cube.slots >= len(HOURS))))
    result = gpulag.time_genes(cube, transform="none")
    assert "short" not in result.summary()
    points, curve, _ = result.gene_figure("g0").axes[0].lines
    np.testing.assert_allclose(curve.get_ydata(), 8 + HOURS / 10, atol=0.25)
    assert len(points.get_xdata()) == 3 * len(HOURS)


def test_without_replicates_the_methods_claim_no_f_test(experiment):
    result = gpulag.time_genes(experiment.values)
    paragraph = methods.describe_timing(result.run, 2, has_enrichment=False).paragraph
    assert "smooth curve" in paragraph
    assert "F-test" not in paragraph


def test_clusters_are_drawn_less_the_control():
    def course(sample, hour):
        return hour / 2 + (sample == "drug" and hour == 8) * np.repeat([2, -2], 20)

    cube = cube_of(["mock", "drug"], course)
    result = gpulag.cluster(cube, 2, control="mock", transform="none", tight=False)
    (line,) = result.profiles_figure(1).axes[0].lines
    assert HOURS[np.abs(line.get_ydata()).argmax()] == 8


def test_the_methods_describe_the_design_from_the_record(clustering):
    design = {"control": "mock", "subject": "donor", "adjust": ["lane"], "covariate": ["RIN"]}
    run = clustering.run | {"parameters": clustering.run["parameters"] | design, "notes": []}
    weighted, plain = (
        methods.describe(run | {"library_weights": each}, clustering._families())
        for each in (True, False)
    )
    assert all(word in plain.paragraph for word in ("mock", "donor", "lane", "RIN", "Smyth"))
    assert {each.split()[0] for each in {*weighted.references} - {*plain.references}} == {
        "Ritchie",
        "Law",
    }
