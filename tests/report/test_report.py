"""Figures, and the report in a real browser."""

import shutil
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import gpulag

HOSTILE = "</script><img src=x onerror=alert(1)> $\\frac{$ 基因 & {{ 7 * 7 }}"


@pytest.fixture(scope="module")
def cube():
    planted = gpulag.simulate(genes=150, cluster_genes=[12, 100, 30]).cube
    samples = tuple(f"{HOSTILE} {at}" for at in range(8))
    return replace(planted, genes=tuple(f"{HOSTILE}{at}" for at in range(150)), samples=samples)


@pytest.fixture(scope="module")
def browser():
    if (program := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=["--disable-background-networking"]
        )


@pytest.fixture
def open_report(browser, tmp_path):
    page, trouble = browser.new_page(), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(what))
    page.on(
        "request",
        lambda sent: sent.url.startswith(("data:", tmp_path.as_uri())) or trouble.append(sent),
    )

    def save_and_open(result):
        result.save(tmp_path / "out")
        page.goto((tmp_path / "out" / "report.html").as_uri())
        return page

    yield save_and_open
    assert not trouble


def column(page, table, number):
    return page.locator(f"#{table} tbody td:nth-child({number})").all_text_contents()


def image_widths(page):
    return page.evaluate("[...document.images].map(image => image.naturalWidth > 0)")


def test_a_lagged_report_sorts_searches_and_keeps_text_as_text(cube, open_report):
    members = gpulag.mine(cube).members
    result = gpulag.mine(cube, gene_sets={HOSTILE: members.gene[members.cluster == 2]})
    page = open_report(result)
    assert image_widths(page) == [True] * 3
    for expected in (["12", "30", "100"], ["100", "30", "12"]):
        page.click("#clusters th:nth-child(2)")
        assert column(page, "clusters", 2) == expected
    assert column(page, "terms", 2) == [HOSTILE]
    member = result.members.iloc[-1]
    page.fill("#search", member.gene.upper())
    assert (column(page, "genes", 1)[0], column(page, "genes", 3)[0]) == (
        member.gene,
        str(member.lag),
    )
    page.fill("#search", "absent")
    assert page.inner_text("#count") == "No cluster has such a gene."
    assert "not proof of regulation" in page.inner_text("body")


def test_a_clustering_report_has_profiles_and_the_gap_curve(cube, open_report):
    page = open_report(gpulag.cluster(cube, max_k=4))
    assert image_widths(page) == [True] * 2
    page.fill("#search", "149")
    assert column(page, "genes", 1) == [f"{HOSTILE}149"]


def test_an_empty_report_says_why_and_what_to_try(cube, open_report):
    text = open_report(gpulag.mine(cube, min_genes=120)).inner_text("pre")
    assert "Each rule in turn removed" in text
    assert "--min-genes" in text


def test_a_large_report_stays_small_and_says_what_it_leaves_out(tmp_path):
    noise = np.random.default_rng(0).normal(size=(45_000, 12))
    gpulag.cluster(noise, 30, n_init=1, keep_unchanged=True).save(tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_bytes()
    assert len(page) < 5e6
    assert b"The first 24 of 30 are drawn" in page


@pytest.mark.parametrize(
    "options",
    [{"min_times": 1}, {"min_samples": 1, "min_genes": 25}, {"min_genes": 1, "min_samples": 5}],
)
def test_two_dimensional_clusters_can_be_drawn(options, tmp_path):
    values = gpulag.simulate(genes=40, clusters=1, cluster_genes=30).cube.values
    values = values[:, :, 3:4] if "min_times" in options else values
    result = gpulag.mine(values, **{"min_genes": 3} | options)
    result.figure(len(result.clusters)).savefig(tmp_path / "figure.png", dpi=30)
    assert (tmp_path / "figure.png").stat().st_size > 5000


def test_aligned_curves_coincide_and_a_loaded_result_draws_the_same(tmp_path):
    cube = gpulag.simulate(genes=150).cube
    result = gpulag.mine(cube)
    result.save(tmp_path / "out", report=False)
    loaded = gpulag.load_result(tmp_path / "out")
    with pytest.raises(gpulag.InputError, match="with_data"):
        loaded.figure()
    curves = [
        np.array(each.figure(2).axes[1].collections[-1].get_segments())
        for each in (result, loaded.with_data(cube))
    ]
    np.testing.assert_array_equal(*curves)
    assert np.ptp(curves[0].reshape(40, -1), axis=0).max() < 1e-9
    for kind in ("svg", "pdf", "png"):
        result.figure().savefig(tmp_path / f"figure.{kind}")
    clustered = gpulag.cluster(cube, 2)
    np.testing.assert_array_equal(
        clustered.with_data(cube).measured.values, clustered.measured.values
    )


def test_long_names_do_not_overlap():
    cube = gpulag.simulate(genes=150, cluster_samples=7).cube
    names = tuple(f"Wild type, mock treatment, medium {at}" for at in range(8))
    cube = replace(cube, samples=names, times=tuple(f"{60 * at} minutes" for at in range(12)))
    figure = gpulag.mine(cube).figure()
    figure.draw_without_rendering()
    for axes in figure.axes[:5]:
        for texts in (axes.texts, axes.get_xticklabels() * axes.axison):
            boxes = [text.get_window_extent() for text in texts if text.get_text()]
            assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_a_notebook_gets_an_escaped_table(cube):
    for result in (gpulag.mine(cube), gpulag.cluster(cube, 2)):
        assert "<table" in result._repr_html_()
        assert "<img" not in result._repr_html_()
